//! The breaker's documented rules, as plainly as they can be put: it keeps every call and counts
//! them afresh each time. Times are in milliseconds.

use resilience_core::{Mode, State};

use crate::caller::Ending;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    Calls(usize),
    Seconds(u64),
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub failure_rate: usize,
    pub window: Window,
    pub min_calls: usize,
    pub slow_call: Option<u64>,
    pub slow_call_rate: usize,
    pub consecutive_failures: Option<usize>,
    pub cooldown: u64,
    pub max_cooldown: u64,
    pub probes: usize,
    pub probe_lease: u64,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub successes: u64,
    pub failures: u64,
    pub ignored: u64,
    pub dropped: u64,
    pub rejected: u64,
}

#[derive(Clone, Copy)]
pub struct Record {
    second: u64,
    pub failed: bool,
    pub slow: bool,
}

/// A call that was admitted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Admission {
    id: u64,
    at: u64,
    state: State,
    period: u64,
    /// A call that began while `slow_call` was off is never slow.
    is_timed: bool,
    rides: bool,
}

pub struct Model {
    pub settings: Settings,
    pub state: State,
    pub by_hand: Option<Mode>,
    pub counters: Counters,
    pub transitions: Vec<(State, State)>,
    now: u64,
    /// Rises whenever a state is entered.
    period: u64,
    admissions: u64,
    /// The calls of this period; when half-open, the probes' results.
    records: Vec<Record>,
    slots: Vec<Admission>,
    failures_in_a_row: usize,
    failed_trials: u32,
    open_until: u64,
}

impl Model {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            state: State::Closed,
            by_hand: None,
            counters: Counters::default(),
            transitions: Vec::new(),
            now: 0,
            period: 0,
            admissions: 0,
            records: Vec::new(),
            slots: Vec::new(),
            failures_in_a_row: 0,
            failed_trials: 0,
            open_until: 0,
        }
    }

    pub fn pass(&mut self, time: u64) {
        self.now += time;
        self.end_leases();
        if self.cooldown_left() == Some(0) {
            self.enter(State::HalfOpen);
        }
    }

    fn end_leases(&mut self) {
        self.slots.retain(|probe| self.now < probe.at + self.settings.probe_lease);
    }

    pub fn cooldown_left(&self) -> Option<u64> {
        (self.state == State::Open).then(|| self.open_until.saturating_sub(self.now))
    }

    /// Admits a call, made from inside `outer` if that is given, or refuses it with the wait.
    pub fn admit(&mut self, outer: Option<Admission>) -> Result<Admission, Option<u64>> {
        self.admissions += 1;
        self.end_leases();
        let is_trial = self.state == State::HalfOpen;
        let call = Admission {
            id: self.admissions,
            at: self.now,
            state: self.state,
            period: self.period,
            is_timed: self.settings.slow_call.is_some(),
            rides: is_trial && outer.is_some_and(|outer| outer.period == self.period),
        };
        let mut is_refused = matches!(self.state, State::Open | State::ForcedOpen);
        if is_trial && !call.rides {
            is_refused = self.slots.len() + self.records.len() >= self.settings.probes;
            self.slots.extend((!is_refused).then_some(call));
        }
        self.counters.rejected += u64::from(is_refused);
        if is_refused { Err(self.cooldown_left()) } else { Ok(call) }
    }

    pub fn end(&mut self, call: Admission, ending: Ending) {
        if call.state == State::Disabled {
            return;
        }
        let is_over = |limit| self.now - call.at > limit;
        let slow = call.is_timed && self.settings.slow_call.is_some_and(is_over);
        let failed = matches!(ending, Ending::Failure | Ending::Panic);
        let (counter, is_recorded) = match ending {
            Ending::Success => (&mut self.counters.successes, true),
            Ending::Failure | Ending::Panic => (&mut self.counters.failures, true),
            Ending::Ignored => (&mut self.counters.ignored, false),
            Ending::Cancelled => (&mut self.counters.dropped, slow),
        };
        *counter += 1;
        self.slots.retain(|&probe| probe != call);
        if !is_recorded || call.rides || call.period != self.period {
            return;
        }

        self.records.push(Record { second: self.now / 1000, failed, slow });
        if ending != Ending::Cancelled {
            self.failures_in_a_row = if failed { self.failures_in_a_row + 1 } else { 0 };
        }
        match self.state {
            State::Closed => self.judge_window(),
            State::HalfOpen => self.judge_probes(),
            _ => {}
        }
    }

    pub fn window(&self) -> Vec<Record> {
        let newest_first = self.records.iter().rev().copied();
        match self.settings.window {
            Window::Calls(calls) => newest_first.take(calls).collect(),
            Window::Seconds(seconds) => {
                newest_first.filter(|call| self.now / 1000 - call.second < seconds).collect()
            }
        }
    }

    /// `None` is `reset()`.
    pub fn set_by_hand(&mut self, mode: Option<Mode>) {
        self.by_hand = mode;
        if mode.is_none() || self.held_state() != self.state {
            self.enter(self.held_state());
        }
    }

    pub fn configure(&mut self, settings: Settings) {
        self.end_leases();
        let held_state = self.held_state();
        if settings.window != self.settings.window && self.state != State::HalfOpen {
            self.records.clear();
        }
        self.settings = settings;
        if self.held_state() != held_state {
            self.enter(self.held_state());
        } else if self.state == State::HalfOpen {
            self.judge_probes();
        }
    }

    fn held_state(&self) -> State {
        match self.by_hand.unwrap_or(self.settings.mode) {
            Mode::Auto => State::Closed,
            Mode::ForcedOpen => State::ForcedOpen,
            Mode::Disabled => State::Disabled,
            Mode::MetricsOnly => State::MetricsOnly,
            other => unreachable!("the model has no {other:?}"),
        }
    }

    fn judge_window(&mut self) {
        let window = self.window();
        let run = self.settings.consecutive_failures;
        if (window.len() >= self.settings.min_calls && self.reach_a_rate(&window))
            || run.is_some_and(|run| self.failures_in_a_row >= run)
        {
            self.open(0);
        }
    }

    fn judge_probes(&mut self) {
        if self.records.len() >= self.settings.probes {
            if self.reach_a_rate(&self.records) {
                self.open(self.failed_trials + 1);
            } else {
                self.enter(State::Closed);
            }
        }
    }

    fn reach_a_rate(&self, calls: &[Record]) -> bool {
        let Settings { failure_rate, slow_call, slow_call_rate, .. } = self.settings;
        let percent =
            |is: fn(&&Record) -> bool| 100 * calls.iter().filter(is).count() / calls.len();
        percent(|call| call.failed) >= failure_rate
            || (slow_call.is_some() && percent(|call| call.slow) >= slow_call_rate)
    }

    fn open(&mut self, failed_trials: u32) {
        let Settings { cooldown, max_cooldown, .. } = self.settings;
        let doubled = (0..failed_trials).fold(cooldown, |time, _| max_cooldown.min(2 * time));
        (self.failed_trials, self.open_until) = (failed_trials, self.now + doubled);
        self.enter(State::Open);
    }

    fn enter(&mut self, state: State) {
        if state != self.state {
            self.transitions.push((self.state, state));
        }
        (self.state, self.period, self.failures_in_a_row) = (state, self.period + 1, 0);
        self.records.clear();
        self.slots.clear();
    }
}
