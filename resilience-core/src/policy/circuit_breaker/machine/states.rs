//! The machine's data, and its moves between states.
//!
//! Every move goes through `enter_quietly`, which starts a new generation and clears what the old state had
//! gathered. Events are only queued here, because they must be sent after the lock is released.

use std::ops::Range;
use std::sync::Arc;

use super::history::StateHistory;
use super::last_failures::LastFailures;
use super::probing::Probing;
use crate::algorithm::latency::Latency;
use crate::observe::event::EventKind;
use crate::policy::circuit_breaker::automatic::hang::{HangDetector, HangThreshold};
use crate::policy::circuit_breaker::automatic::latency_stats::LatencyStats;
use crate::policy::circuit_breaker::automatic::open_streams::OpenStreams;
use crate::policy::circuit_breaker::automatic::outage::Outage;
use crate::policy::circuit_breaker::automatic::slow_start::SlowStart;
use crate::policy::circuit_breaker::automatic::success_rate::SuccessRate;
use crate::policy::circuit_breaker::automatic::tuning;
use crate::policy::circuit_breaker::control::Control;
use crate::policy::circuit_breaker::controls::{Controls, held_state};
use crate::policy::circuit_breaker::follower::{Follower, Untold};
use crate::policy::circuit_breaker::permit::Permit;
use crate::policy::circuit_breaker::settings::CircuitBreakerSettings;
use crate::policy::circuit_breaker::state::{Mode, Reason, State, Trouble};
use crate::policy::circuit_breaker::window::{SlidingWindow, Tally};
use crate::settings::Timing;
use crate::util::clock::{Nanos, SECOND, nanos};

/// The alert for a long outage waits a little longer than this, so that one opening cannot fire it.
pub(super) const WANTED_AFTER_CALL: Nanos = 600 * SECOND;
/// Shorter, as the refusals that follow one opening say nothing new of the dependency.
const WANTED_AFTER_REFUSAL: Nanos = 300 * SECOND;

#[derive(Debug)]
pub(crate) struct Machine {
    pub(crate) settings: Arc<CircuitBreakerSettings>,
    pub(crate) state: State,
    pub(crate) history: StateHistory,
    /// State changes that the caller has yet to announce.
    pub(crate) changes: Vec<Change>,
    pub(crate) is_critical: bool,
    /// False where an opening would be forgotten at once, or would shut out calls of any key.
    pub(crate) may_trip: bool,
    pub(crate) controls: Controls,
    pub(super) is_keyed: bool,
    pub(super) serial: u64,
    /// The serial drawn at the last state change.
    pub(super) generation: u64,
    pub(super) window: SlidingWindow,
    /// From when the automatic window reached a rate, until it has stayed below for a while.
    pub(super) breached: Range<Nanos>,
    pub(super) failures_in_a_row: u32,
    pub(super) open_streams: OpenStreams,
    pub(super) last_failures: LastFailures,
    pub(super) latency_stats: LatencyStats,
    pub(super) successes: SuccessRate,
    pub(super) hangs: HangDetector,
    pub(super) outage: Outage,
    pub(super) open_until: Nanos,
    /// What has just happened to a shared breaker that has no follower to tell.
    pub(crate) untold: Option<Untold>,
    /// These three are boxed, as most keys never need them.
    pub(super) follower: Option<Box<dyn Follower>>,
    pub(super) probing: Option<Box<Probing>>,
    pub(super) slow_start: Option<Box<SlowStart>>,
}

/// An event that has yet to be announced.
#[derive(Debug)]
pub(crate) enum Change {
    Own(EventKind),
    /// The end of this control on a keyed name, which each of its breakers finds out by itself.
    OfName(Arc<Control>, EventKind),
}

impl Machine {
    pub(crate) fn new(settings: &Arc<CircuitBreakerSettings>, is_keyed: bool) -> Self {
        let reason = (settings.mode != Mode::Auto).then_some(Reason::Configured);
        Self {
            settings: Arc::clone(settings),
            state: held_state(settings.mode),
            history: StateHistory { reason, ..StateHistory::default() },
            changes: Vec::new(),
            is_critical: false,
            may_trip: !is_keyed,
            controls: Controls::default(),
            is_keyed,
            serial: Permit::FIRST_SERIAL,
            generation: Permit::FIRST_SERIAL,
            window: SlidingWindow::new(settings, is_keyed),
            breached: 0..0,
            failures_in_a_row: 0,
            open_streams: OpenStreams::default(),
            last_failures: LastFailures::default(),
            latency_stats: LatencyStats::default(),
            successes: SuccessRate::default(),
            hangs: HangDetector::default(),
            outage: Outage::default(),
            open_until: 0,
            untold: None,
            follower: None,
            probing: None,
            slow_start: None,
        }
    }

    /// A machine for a new key, under the same settings and control. Its clock starts at `start`.
    pub(crate) fn for_key(&self, start: Nanos) -> Self {
        Self {
            state: held_state(self.mode()),
            is_critical: self.is_critical,
            may_trip: true,
            controls: self.controls.for_key(start),
            ..Self::new(&self.settings, true)
        }
    }

    #[inline]
    pub(crate) fn open_until(&self) -> Option<Nanos> {
        (self.state == State::Open).then(|| self.end_of_cooldown())
    }

    fn end_of_cooldown(&self) -> Nanos {
        self.open_until.max(self.follower.as_ref().map_or(0, |follower| follower.held_until()))
    }

    /// A call was kept out, or waits to be let in.
    pub(super) fn note_demand(&mut self) {
        if self.has_tripped() {
            self.follower.iter_mut().for_each(|follower| follower.note_demand());
        }
    }

    /// The calls that may run at once, during slow start.
    pub(crate) fn ramp_limit(&self) -> Option<u64> {
        self.slow_start.as_ref().map(|slow_start| slow_start.slots)
    }

    /// Whether nobody has been seen to want it for a long time, though it has tripped.
    pub(crate) fn is_unused(&self, now: Nanos) -> bool {
        self.history.trip.as_ref().is_some_and(|trip| now >= trip.wanted_until)
    }

    pub(super) fn note_wanted(&mut self, until: Nanos) {
        if let Some(trip) = &mut self.history.trip {
            trip.wanted_until = trip.wanted_until.max(until);
        }
    }

    /// Whether it is open or half-open.
    pub(crate) fn has_tripped(&self) -> bool {
        matches!(self.state, State::Open | State::HalfOpen)
    }

    /// Whether forgetting it would lose sight of some trouble.
    pub(crate) fn is_ailing(&self) -> bool {
        self.has_tripped()
            || self.slow_start.is_some()
            || !self.tally().is_clean()
            || self.hangs.is_ailing()
    }

    pub(crate) fn tally(&self) -> Tally {
        self.window.tally()
    }

    /// Learns of calls that were refused without asking it.
    pub(crate) fn count_refusals(&mut self, calls: u32, now: Nanos) {
        self.note_wanted(now.saturating_add(WANTED_AFTER_REFUSAL));
        self.note_demand();
        self.outage.refused = self.outage.refused.saturating_add(calls);
    }

    /// Brings the state up to `now`. While open, the window keeps the calls that opened it.
    pub(crate) fn advance(&mut self, now: Nanos) {
        self.successes.update(now);
        if self.controls.will_end() {
            self.end_controls(now);
        }
        match self.state {
            State::Open if now >= self.end_of_cooldown() => {
                self.enter(State::HalfOpen, Reason::CooldownOver, self.end_of_cooldown());
                self.advance_probing(now);
            }
            State::HalfOpen => self.advance_probing(now),
            State::Closed => {
                self.window.expire(now);
                let longest = self.settings.ramp_up.map_or(0, nanos);
                self.slow_start.take_if(|slow_start| slow_start.is_over(now, longest));
                self.suspect_hang(now);
            }
            State::MetricsOnly => self.window.expire(now),
            State::Open | State::ForcedOpen | State::Disabled => {}
        }
    }

    pub(super) fn hang_threshold(&self) -> HangThreshold {
        HangThreshold::of(&self.settings, self.latency_stats.latency())
    }

    /// What looks like a hang may be a few slow calls or an impatient client. So it only starts probing.
    pub(super) fn suspect_hang(&mut self, now: Nanos) {
        if self.state == State::Closed
            && self.may_trip
            && let Some(calls) = self.hangs.hung_calls(now, self.hang_threshold())
            && (self.settings.hang != Timing::Auto
                || self.successes.has_several() && self.successes.is_overdue(now))
        {
            self.enter(State::HalfOpen, Reason::Silence { calls }, now);
        }
    }

    /// Whether it is open or half-open because calls hang.
    pub(super) fn is_hanging(&self) -> bool {
        self.has_tripped() && matches!(self.history.reason, Some(Reason::Silence { .. }))
    }

    /// Whether it is half-open for a hang that the probes have not confirmed.
    pub(super) fn is_suspected_hang(&self) -> bool {
        self.is_hanging() && self.history.failed_trial().is_none()
    }

    fn advance_probing(&mut self, now: Nanos) {
        let hang_threshold = self.hang_threshold();
        let Some(probing) = &mut self.probing else { return };
        // With little traffic it is long ago that they hung, and the cooldown may be over.
        let hung = probing.end_leases(now, &self.settings, hang_threshold);
        self.evaluate_probing(hung.unwrap_or(now));
        if self.state == State::Open {
            self.advance(now);
        } else if let Some(probing) = &self.probing
            && let Some((reason, lapsed)) =
                probing.lapse(now, &self.settings, self.is_suspected_hang())
        {
            self.close(reason, lapsed);
        }
    }

    /// How long probing waits for a success before it fails. `None` if written settings make it exact.
    pub(super) fn probing_length(&self, now: Nanos) -> Option<Nanos> {
        let grace = if self.successes.is_known() { tuning::RATE_HOLDS } else { 0 };
        // Errors tend to come at once, but a success needs its time.
        let latency = self.latency_stats.latency().map_or(0, Latency::usual);
        let by_age = self.outage.shortest_probing(now, grace, &self.settings);
        (self.settings.cooldown == Timing::Auto && !self.settings.is_failure_rate_written)
            .then(|| by_age.max(self.successes.usual_wait().saturating_add(latency)))
    }

    pub(super) fn evaluate_probing(&mut self, now: Nanos) {
        let Some(probing) = &self.probing else { return };
        match probing.decision(now, self.probing_length(now), &self.settings) {
            Some(Ok(())) => self.close(Reason::ProbesPassed, now),
            Some(Err(reason)) => {
                // A suspected hang that is confirmed is the first opening.
                if !self.is_suspected_hang() {
                    self.outage.fail_probing();
                }
                self.open(reason, now);
            }
            None => {}
        }
    }

    pub(super) fn open(&mut self, reason: Reason, now: Nanos) {
        let requested = self.last_failures.take_agreed_delay(reason.failures());
        // While the probes hung, the dependency got no other calls.
        let hung = self.probing.as_ref().filter(|_| matches!(reason, Reason::Silence { .. }));
        let rested =
            hung.and_then(|probing| probing.first_start).map_or(0, |at| now.saturating_sub(at));
        self.enter(State::Open, reason, now);
        let cooldown = self.outage.cooldown(now, rested, requested, &self.settings);
        self.successes.skip(cooldown);
        // Hung calls are no failures, but their outage must not be learnt as a usual gap either.
        self.successes.note_failure();
        self.open_until = now.saturating_add(cooldown);
        match &mut self.follower {
            Some(_) if matches!(reason, Reason::Fleet { .. }) => {}
            Some(follower) => follower.note_opening(),
            None => self.untold = self.settings.shared.then_some(Untold::Opening),
        }
    }

    pub(super) fn close(&mut self, reason: Reason, now: Nanos) {
        self.enter(State::Closed, reason, now);
        self.outage.close(now);
        if self.outage.refused >= tuning::SLOW_START_REFUSALS && self.settings.ramp_up.is_some() {
            let usual = self.latency_stats.latency().map_or(0, Latency::usual);
            self.slow_start =
                Some(Box::new(SlowStart::begin(now, usual, self.latency_stats.concurrency())));
        }
    }

    fn enter(&mut self, to: State, reason: Reason, now: Nanos) {
        let from = self.state;
        self.enter_quietly(to, reason, now);
        self.announce(from, reason);
    }

    pub(super) fn announce(&mut self, from: State, reason: Reason) {
        if from != self.state {
            let (to, trouble) = (self.state, self.trouble(reason));
            let change = EventKind::StateChanged {
                from,
                to,
                reason,
                trouble,
                control: None,
                reset_by: None,
            };
            self.changes.push(Change::Own(change));
        }
    }

    fn trouble(&self, reason: Reason) -> Option<Trouble> {
        reason.trouble().map(|trouble| match trouble {
            Trouble::Errors if self.last_failures.are_timeouts(reason.failures()) => {
                Trouble::Timeouts
            }
            other => other,
        })
    }

    pub(super) fn enter_quietly(&mut self, to: State, reason: Reason, now: Nanos) {
        let had_tripped = self.has_tripped();
        self.state = to;
        self.serial += 1;
        self.generation = self.serial;
        self.probing = (to == State::HalfOpen).then(|| Box::new(Probing::begin(now)));
        (self.slow_start, self.hangs, self.failures_in_a_row) = (None, HangDetector::default(), 0);

        match (had_tripped, self.has_tripped()) {
            (_, false) => {
                self.window.clear();
                self.breached = 0..0;
                self.successes.restart(now);
                self.last_failures = LastFailures::default();
                self.open_streams = OpenStreams::default();
                self.history = StateHistory { since: now, reason: Some(reason), trip: None };
            }
            (false, true) => {
                self.outage.trip(now, &self.settings);
                let since = self.outage.began;
                self.history =
                    StateHistory { since, reason: Some(reason), trip: Some(Box::default()) };
            }
            (true, true) if to == State::Open => {
                self.history.trip.get_or_insert_default().failed_trial = Some(reason);
            }
            (true, true) => {}
        }
        if let (Some(trouble), Some(trip)) = (self.trouble(reason), &mut self.history.trip) {
            trip.trouble = Some(trouble);
            self.note_wanted(now.saturating_add(WANTED_AFTER_CALL));
        }
    }
}
