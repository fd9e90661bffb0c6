//! The breaker's rules, with no lock, atomic or clock of their own.
//!
//! ```text
//!            a rate is reached            the cooldown ends
//!   Closed ─────────────────────▶ Open ─────────────────────▶ HalfOpen
//!     ▲                            ▲     the probes fail        │ │
//!     │                            └────────────────────────────┘ │
//!     └───────────────────────────────────────────────────────────┘
//!                              the probes pass
//! ```
//!
//! Time is passed as a function where a healthy call gets by without reading it.

use super::trial::Trial;
use super::window::{SlidingWindow, Tally};
use super::{CircuitBreakerSettings, Ticket};
use crate::clock::{Nanos, SECOND, nanos};
use crate::event::EventKind;
use crate::state::{Mode, Reason, State};

#[derive(Debug)]
pub(super) struct Machine {
    pub(super) settings: CircuitBreakerSettings,
    pub(super) state: State,
    pub(super) history: History,
    /// State changes that the caller has yet to announce.
    pub(super) changes: Vec<EventKind>,
    pub(super) is_critical: bool,
    /// False where an opening would be forgotten at once, or would shut out calls of any key.
    pub(super) may_trip: bool,
    /// The control on the name, and that on this key alone, which outranks it.
    by_hand: Option<Mode>,
    pub(super) key_by_hand: Option<Mode>,
    /// A keyed breaker's windows grow with use, as most keys make few calls.
    is_keyed: bool,
    serial: u64,
    /// The serial drawn at the last state change.
    generation: u64,
    window: SlidingWindow,
    failures_in_a_row: u32,
    failed_trials: u32,
    open_until: Nanos,
    trial: Trial,
}

/// How the breaker came to be in its state.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct History {
    /// When it last left `Closed`, or returned to it. Failed trials do not move this.
    pub(super) since: Nanos,
    /// Why it did so.
    pub(super) reason: Option<Reason>,
    /// Why the latest trial since then failed.
    pub(super) failed_trial: Option<Reason>,
}

impl Machine {
    pub(super) fn new(settings: &CircuitBreakerSettings, is_keyed: bool) -> Self {
        Self {
            settings: *settings,
            state: held_state(settings.mode),
            history: History {
                since: 0,
                reason: (settings.mode != Mode::Auto).then_some(Reason::Configured),
                failed_trial: None,
            },
            changes: Vec::new(),
            is_critical: false,
            may_trip: !is_keyed,
            by_hand: None,
            key_by_hand: None,
            is_keyed,
            serial: Ticket::FIRST_SERIAL,
            generation: Ticket::FIRST_SERIAL,
            window: SlidingWindow::new(settings.window, !is_keyed),
            failures_in_a_row: 0,
            failed_trials: 0,
            open_until: 0,
            trial: Trial::default(),
        }
    }

    /// A machine for a new key, under the same settings and control.
    pub(super) fn for_key(&self) -> Self {
        Self {
            state: held_state(self.mode()),
            is_critical: self.is_critical,
            may_trip: true,
            by_hand: self.by_hand,
            ..Self::new(&self.settings, true)
        }
    }

    /// The ticket that every call gets in this state, or a void one if each must be considered.
    pub(super) fn free_ticket(&self) -> Ticket {
        self.mark(match self.state {
            State::Closed | State::MetricsOnly => Ticket::of_generation(self.generation),
            State::Disabled => Ticket::UNCOUNTED,
            State::Open | State::HalfOpen | State::ForcedOpen => Ticket::NONE,
        })
    }

    fn mark(&self, ticket: Ticket) -> Ticket {
        ticket.marked(self.is_critical, self.settings.slow_call.is_some())
    }

    pub(super) fn open_until(&self) -> Option<Nanos> {
        (self.state == State::Open).then_some(self.open_until)
    }

    /// Whether it is half-open and has had no probe for a long time.
    pub(super) fn is_abandoned(&self, now: Nanos) -> bool {
        const LONG: Nanos = 600 * SECOND;
        let last_sign = self.open_until.max(self.trial.last_start);
        self.state == State::HalfOpen && now.saturating_sub(last_sign) >= LONG
    }

    /// Whether it is open or half-open.
    pub(super) fn has_tripped(&self) -> bool {
        matches!(self.state, State::Open | State::HalfOpen)
    }

    pub(super) fn is_ailing(&self) -> bool {
        self.has_tripped() || !self.tally().is_clean()
    }

    pub(super) fn tally(&self) -> Tally {
        self.window.tally()
    }

    /// The moment before which successes can only lower the rates, just after a call was recorded.
    /// That takes a window which was judged, and which loses no call but to a newer one.
    pub(super) fn harmless_until(&self) -> Option<Nanos> {
        (self.tally().calls >= self.settings.min_calls.into()).then(|| self.window.next_expiry())
    }

    /// Brings the state up to `now`. While open, the window keeps the calls that opened it.
    pub(super) fn advance(&mut self, now: Nanos) {
        match self.state {
            State::Open if now >= self.open_until => {
                self.enter(State::HalfOpen, Reason::CooldownOver, now);
            }
            State::Closed | State::MetricsOnly => self.window.expire(|| now),
            _ => {}
        }
    }

    /// Admits a call, or refuses it with the wait that is left. `within` is the probe, if any,
    /// from inside which the call is made.
    pub(super) fn admit(&mut self, now: Nanos, within: Ticket) -> Result<Ticket, Option<Nanos>> {
        self.advance(now);
        match self.state {
            State::Open => Err(Some(self.open_until - now)),
            State::ForcedOpen => Err(None),
            State::HalfOpen if self.is_current_probe(within) => Ok(self.mark(Ticket::RIDER)),
            State::HalfOpen => {
                self.serial += 1;
                let admitted = self.trial.take_slot(self.serial, now, &self.settings);
                admitted.then(|| self.mark(Ticket::of_probe(self.serial))).ok_or(None)
            }
            State::Closed | State::Disabled | State::MetricsOnly => Ok(self.free_ticket()),
        }
    }

    /// Ends a call that leaves no record.
    pub(super) fn release(&mut self, ticket: Ticket) {
        if self.is_current_probe(ticket) {
            self.trial.free_slot(ticket.serial());
        }
    }

    /// Records a call, unless it was admitted in an earlier state. `ended` is false for one that
    /// was dropped, which neither extends nor breaks a run of failures.
    pub(super) fn record(
        &mut self,
        ticket: Ticket,
        call: Tally,
        ended: bool,
        now: impl Fn() -> Nanos,
    ) {
        if self.is_current_probe(ticket) {
            self.trial.free_slot(ticket.serial());
            self.trial.results.add(call);
            self.judge_trial(now);
        } else if ticket.serial() == self.generation {
            self.window.record(call, &now);
            if call.failures > 0 {
                self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
            } else if ended {
                self.failures_in_a_row = 0;
            }
            self.judge_window(now);
        }
    }

    pub(super) fn judge_window(&mut self, now: impl Fn() -> Nanos) {
        if self.state == State::Closed
            && self.may_trip
            && let Some(reason) = self.reason_to_trip()
        {
            self.open(reason, now());
        }
    }

    /// Records successes that ended before a moment that [`Self::harmless_until`] gave.
    pub(super) fn record_harmless(&mut self, successes: u64, until: Nanos) {
        self.window.record_earlier(successes, until);
        self.failures_in_a_row = 0;
    }

    /// Holds the breaker in a mode, or with `None` resets it to the configured one.
    pub(super) fn set_by_hand(&mut self, mode: Option<Mode>, now: Nanos) {
        self.by_hand = mode;
        self.key_by_hand = None;
        self.obey(mode.is_none(), now);
    }

    /// Holds this key alone in a mode, or with `None` resets it to its name's.
    pub(super) fn set_key_by_hand(&mut self, mode: Option<Mode>, now: Nanos) {
        self.key_by_hand = mode;
        self.obey(mode.is_none(), now);
    }

    fn obey(&mut self, is_reset: bool, now: Nanos) {
        self.advance(now);
        let state = held_state(self.mode());
        if is_reset || state != self.state {
            self.enter(state, Reason::ByHand, now);
        }
    }

    pub(super) fn reconfigure(&mut self, settings: &CircuitBreakerSettings, now: Nanos) {
        self.advance(now);
        let mode = self.mode();
        if settings.window != self.settings.window {
            self.window = SlidingWindow::new(settings.window, !self.is_keyed);
        }
        self.settings = *settings;
        if self.mode() != mode {
            self.enter(held_state(self.mode()), Reason::Configured, now);
        } else if self.state == State::HalfOpen {
            // With fewer `probes`, the results that are in may be all that will come.
            self.judge_trial(|| now);
        }
    }

    fn mode(&self) -> Mode {
        self.key_by_hand.or(self.by_hand).unwrap_or(self.settings.mode)
    }

    fn is_current_probe(&self, ticket: Ticket) -> bool {
        ticket.is_probe() && ticket.serial() > self.generation
    }

    fn reason_to_trip(&self) -> Option<Reason> {
        let tally = self.tally();
        if tally.calls >= self.settings.min_calls.into()
            && let Some(reason) = tally.breach(&self.settings)
        {
            return Some(reason);
        }
        let limit = self.settings.consecutive_failures?;
        (self.failures_in_a_row >= limit)
            .then_some(Reason::ConsecutiveFailures(self.failures_in_a_row))
    }

    fn judge_trial(&mut self, now: impl Fn() -> Nanos) {
        if !self.trial.is_complete(&self.settings) {
            return;
        }
        if let Some(reason) = self.trial.results.breach(&self.settings) {
            self.failed_trials = self.failed_trials.saturating_add(1);
            self.open(reason, now());
        } else {
            self.enter(State::Closed, Reason::ProbesPassed, now());
        }
    }

    fn open(&mut self, reason: Reason, now: Nanos) {
        let doubled =
            nanos(self.settings.cooldown).saturating_mul(2u64.saturating_pow(self.failed_trials));
        self.open_until = now.saturating_add(doubled.min(nanos(self.settings.max_cooldown)));
        self.enter(State::Open, reason, now);
    }

    fn enter(&mut self, to: State, reason: Reason, now: Nanos) {
        let from = std::mem::replace(&mut self.state, to);
        self.serial += 1;
        self.generation = self.serial;
        self.trial = Trial::default();
        self.failures_in_a_row = 0;

        let is_recovering = |state| matches!(state, State::Open | State::HalfOpen);
        if !is_recovering(to) {
            self.window.clear();
            self.failed_trials = 0;
        }
        if !(is_recovering(from) && is_recovering(to)) {
            self.history = History { since: now, reason: Some(reason), failed_trial: None };
        } else if to == State::Open {
            self.history.failed_trial = Some(reason);
        }
        if from != to {
            self.changes.push(EventKind::StateChanged { from, to, reason });
        }
    }
}

/// The state in which a mode starts.
fn held_state(mode: Mode) -> State {
    match mode {
        Mode::Auto => State::Closed,
        Mode::ForcedOpen => State::ForcedOpen,
        Mode::Disabled => State::Disabled,
        Mode::MetricsOnly => State::MetricsOnly,
    }
}
