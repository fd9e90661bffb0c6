//! What the machine does as calls begin, wait and end.
//!
//! `admit` gives a permit or refuses. `watch` starts to time a call that is waiting. `end` records the
//! outcome, in the window or among the probes, and then evaluates whether the state must change.

use std::sync::Arc;

use super::states::{Machine, WANTED_AFTER_CALL};
use crate::call::gate::Watch;
use crate::outcome::OutcomeKind;
use crate::policy::circuit_breaker::follower::Untold;
use crate::policy::circuit_breaker::permit::{Caller, Permit};
use crate::policy::circuit_breaker::state::{Reason, State};
use crate::policy::circuit_breaker::window::Tally;
use crate::settings::{Timing, Window};
use crate::util::clock::Nanos;

/// How a call ended.
#[derive(Clone, Copy)]
pub(crate) struct Ending {
    pub(crate) outcome: OutcomeKind,
    /// Whether it took longer than `slow_call`.
    pub(crate) is_slow: bool,
    /// For a call that was [watched](Machine::watch).
    pub(crate) timed: Option<Timed>,
    /// What a failure asked for.
    pub(crate) delay: Option<Nanos>,
}

#[derive(Clone, Copy)]
pub(crate) struct Timed {
    pub(crate) began: Nanos,
    pub(crate) watch: Watch,
}

impl Ending {
    /// What it adds to a window, or to the results of the probes. A dropped call counts only for its slowness.
    pub(crate) fn recorded(self) -> Option<Tally> {
        match self.outcome {
            OutcomeKind::Success => Some(Tally::of(1, false, self.is_slow)),
            OutcomeKind::Failure | OutcomeKind::TimedOut => Some(Tally::of(1, true, self.is_slow)),
            OutcomeKind::Dropped if self.is_slow => Some(Tally::of(1, false, true)),
            OutcomeKind::Dropped | OutcomeKind::Ignored | OutcomeKind::Refused => None,
        }
    }
}

impl Machine {
    /// The permit that every call gets in this state, or a void one if each must be considered.
    #[inline]
    pub(crate) fn free_permit(&self) -> Permit {
        self.mark(match self.state {
            State::Closed if self.slow_start.is_some() => Permit::NONE,
            State::Closed | State::MetricsOnly => Permit::of_generation(self.generation),
            State::Disabled => Permit::UNCOUNTED,
            State::Open | State::HalfOpen | State::ForcedOpen => Permit::NONE,
        })
    }

    /// The free permit and the end of the cooldown, as far as calls may go by them without asking.
    /// Under a control that ends, each call asks, and so finds out when it has.
    #[inline]
    pub(crate) fn published(&self) -> (Permit, Option<Nanos>) {
        if self.controls.will_end() {
            (self.mark(Permit::NONE), None)
        } else {
            (self.free_permit(), self.open_until())
        }
    }

    fn mark(&self, permit: Permit) -> Permit {
        permit.marked(self.is_critical, self.settings.slow_call.is_some())
    }

    /// Admits a call, or refuses it with the wait that is left. The calls of a slow start hold slots as
    /// probes do.
    pub(crate) fn admit(&mut self, now: Nanos, caller: Caller) -> Result<Permit, Option<Nanos>> {
        self.advance(now);
        // A call with this permit holds no slot, and its outcome counts.
        let slotless = self.mark(Permit::of_generation(self.generation));
        match caller {
            _ if self.free_permit().admits() => return Ok(self.free_permit()),
            Caller::Probing(probe) if self.holds_slot(probe) => {
                return Ok(self.mark(Permit::NESTED));
            }
            Caller::Lending(probe) if self.holds_slot(probe) => return Ok(slotless),
            _ => {}
        }
        let (id, is_suspected_hang) = (self.serial + 1, self.is_suspected_hang());
        let is_admitted = match (&mut self.probing, &mut self.slow_start) {
            (Some(probing), _) if probing.has_room(&self.settings) => {
                // A few slow calls, or an outage of minutes ago, must not cost the next burst its calls.
                let is_stale = self.settings.cooldown == Timing::Auto && probing.is_stale(now);
                probing.take_slot(id, now, is_suspected_hang || is_stale);
                true
            }
            (_, Some(slow_start)) => slow_start.take_slot(now),
            (_, None) => false,
        };
        if is_admitted {
            self.serial = id;
            self.note_wanted(now.saturating_add(WANTED_AFTER_CALL));
            return Ok(self.mark(Permit::of_probe(id)));
        }
        let have_failed = self.history.failed_trial().is_some_and(|reason| reason.failures() > 0);
        let is_automatic = self.probing.is_some() && self.probing_length(now).is_some();
        if let Some(probing) = &mut self.probing
            && (probing.is_lenient(now)
                || is_automatic && probing.take_spare(now, have_failed, &self.settings))
        {
            return Ok(slotless);
        }
        self.count_refusals(1, now);
        Err(self.open_until().map(|until| until - now))
    }

    /// Whether [`Self::admit`] would admit a call now.
    pub(crate) fn has_room(&mut self, now: Nanos) -> bool {
        self.advance(now);
        self.note_demand();
        let is_free = self.free_permit().admits();
        match (&self.probing, &mut self.slow_start) {
            (Some(probing), _) => probing.has_room(&self.settings) || probing.is_lenient(now),
            (_, Some(slow_start)) => slow_start.has_room(now),
            (None, None) => is_free,
        }
    }

    /// The calls that hold a slot, as probes or during slow start.
    #[inline]
    pub(crate) fn slots_taken(&self) -> u64 {
        let probes = self.probing.as_ref().map_or(0, |probing| probing.running());
        probes + self.slow_start.as_ref().map_or(0, |slow_start| slow_start.running)
    }

    /// It changes with every state.
    pub(crate) fn generation(&self) -> u64 {
        self.generation
    }

    /// Whether a call was admitted in this state, and so can decide something.
    pub(crate) fn is_current(&self, permit: Permit) -> bool {
        permit.serial() >= self.generation
    }

    /// Begins to time a call whose body is waiting.
    pub(crate) fn watch(&mut self, permit: Permit, Timed { began, watch }: Timed, now: Nanos) {
        self.latency_stats.begin_timed();
        self.advance(now);
        match &mut self.probing {
            _ if permit.serial() < self.generation => {}
            Some(probing) => probing.watch(permit.serial(), watch),
            None if watch == Watch::Closely => self.hangs.begin(began),
            None => {}
        }
    }

    /// Gives back the slot that a call may hold, and tells whether that was a probe's.
    pub(crate) fn release(&mut self, permit: Permit) -> bool {
        if !self.holds_slot(permit) {
            return false;
        }
        if let Some(slow_start) = &mut self.slow_start {
            slow_start.free_slot();
        }
        self.probing.as_mut().is_some_and(|probing| probing.free_slot(permit.serial()))
    }

    fn holds_slot(&self, permit: Permit) -> bool {
        permit.is_probe() && permit.serial() > self.generation
    }

    /// Ends a call. One that was admitted in an earlier state decides nothing, but its answer still
    /// teaches the latency, and ends a hang.
    pub(crate) fn end(&mut self, permit: Permit, ending: Ending, now: impl Fn() -> Nanos) {
        let Ending { outcome, timed, .. } = ending;
        let has_hung = outcome == OutcomeKind::Dropped
            && timed.is_some_and(|Timed { began, watch }| {
                self.hang_threshold().blames_drop(watch, now().saturating_sub(began))
            });
        self.learn(permit, outcome, timed, &now);
        let held_probing_slot = self.release(permit);
        if outcome.is_answer() {
            self.hear_answer(outcome, &now);
        }
        if permit.serial() < self.generation {
            return;
        }
        self.note_failure(ending, false);
        // While an impatient client goes on, the long gaps that it has hidden must not be forgotten.
        if has_hung {
            self.successes.note_failure();
        }
        if let Some(probing) = &mut self.probing {
            probing.unanswered += u32::from(has_hung && held_probing_slot);
            return self.record_probe(ending.recorded(), now());
        }
        if let Some(timed) = timed.filter(|timed| timed.watch == Watch::Closely) {
            self.hangs.end(timed.began);
        }
        if let Some(call) = ending.recorded() {
            self.record(call, outcome, &now);
        }
        if has_hung {
            self.hangs.abandon();
            self.suspect_hang(now());
        }
    }

    pub(super) fn record_probe(&mut self, call: Option<Tally>, now: Nanos) {
        let length = self.probing_length(now);
        if let (Some(probing), Some(call)) = (&mut self.probing, call) {
            probing.record(call, now, length);
        }
        self.evaluate_probing(now);
    }

    pub(super) fn note_failure(&mut self, ending: Ending, is_broken_stream: bool) {
        if ending.outcome.is_failure() {
            self.successes.note_failure();
            self.last_failures.note(
                ending.outcome == OutcomeKind::TimedOut,
                is_broken_stream,
                ending.delay,
            );
        }
    }

    /// Tells the latency statistics, the rate of successes and slow start that a call has stopped waiting.
    pub(super) fn learn(
        &mut self,
        permit: Permit,
        outcome: OutcomeKind,
        timed: Option<Timed>,
        now: impl Fn() -> Nanos,
    ) {
        let took = timed.map(|timed| now().saturating_sub(timed.began));
        // A written window may get by without the clock.
        let dated = (timed.is_some() || !self.is_exact()).then(&now);
        if outcome == OutcomeKind::Success {
            self.latency_stats.note_success();
        }
        // An error that is the caller's own shows just as well that the dependency works.
        if matches!(outcome, OutcomeKind::Success | OutcomeKind::Ignored) {
            self.successes.record(dated);
        } else if let Some(now) = dated {
            self.successes.update(now);
        }
        if let Some(slow_start) =
            self.slow_start.as_mut().filter(|_| permit.serial() >= self.generation)
        {
            match outcome {
                OutcomeKind::Success => {
                    slow_start.learn(permit.serial() - self.generation, took.unwrap_or(0));
                }
                OutcomeKind::Dropped if timed.is_some_and(|timed| timed.watch == Watch::Never) => {}
                OutcomeKind::Dropped | OutcomeKind::TimedOut => slow_start.hesitate(),
                OutcomeKind::Failure | OutcomeKind::Ignored | OutcomeKind::Refused => {}
            }
        }
        if timed.is_some() {
            self.latency_stats.end_timed(took.filter(|_| outcome == OutcomeKind::Success), now());
        }
    }

    pub(super) fn hear_answer(&mut self, outcome: OutcomeKind, now: impl Fn() -> Nanos) {
        self.hangs.hear_answer();
        if let Some(probing) = &mut self.probing {
            probing.unanswered = 0;
        }
        // Once probes have hung, a late error is most likely a timeout further in.
        if self.is_suspected_hang() || self.is_hanging() && outcome != OutcomeKind::Failure {
            self.close(Reason::Answered, now());
        }
    }

    pub(super) fn record(&mut self, call: Tally, outcome: OutcomeKind, now: impl Fn() -> Nanos) {
        let was_evaluated = self.is_evaluated();
        // A clean call has the automatic window evaluated only if that was not, and so had no breach.
        let was_breached =
            !call.is_clean() && !self.is_exact() && self.breach(self.tally(), 0).is_some();
        self.window.record(call, &now);
        match &mut self.follower {
            Some(follower) => follower.record(1, call.failures),
            None if self.settings.shared && call.failures > 0 => {
                self.untold = Some(Untold::Failure);
            }
            None => {}
        }
        if self.open_streams.count() > 0 {
            let calls = self.tally().calls.max(self.settings.min_calls.into());
            self.open_streams.age(calls);
        }
        // A dropped call neither extends nor breaks a run of failures.
        if call.failures > 0 {
            self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
        } else if outcome == OutcomeKind::Success {
            self.failures_in_a_row = 0;
        }
        if !call.is_clean() || !was_evaluated || self.is_exact() {
            let overtaken = if self.is_exact() { 0 } else { self.overtaken(was_breached, now()) };
            self.evaluate_window(overtaken, now);
        }
    }

    /// Errors tend to come sooner than successes, so the first answers of a burst say little. The
    /// calls that they overtook are taken to be good, until they have had the time to succeed.
    fn overtaken(&mut self, was_breached: bool, now: Nanos) -> u64 {
        let wait = self.latency_stats.time_to_succeed();
        // A rate that wavers about the limit is one breach, or the wait would never end.
        if was_breached {
            self.breached.end = now.saturating_add(wait);
        } else if now >= self.breached.end {
            self.breached.start = now;
        }
        if now.saturating_sub(self.breached.start) < wait {
            self.latency_stats.running()
        } else {
            0
        }
    }

    /// A written window is evaluated after every call. The automatic one does not open for a success
    /// just because time has moved older successes out of it.
    pub(crate) fn is_exact(&self) -> bool {
        self.settings.window != Window::Auto
    }

    #[inline]
    pub(crate) fn is_evaluated(&self) -> bool {
        self.tally().calls >= self.settings.min_calls.into()
    }

    /// The moment before which successes can only lower the rates, just after a call was recorded.
    /// That takes a window which was evaluated, and which loses no call but to a newer one.
    pub(crate) fn harmless_until(&self) -> Option<Nanos> {
        self.is_evaluated().then(|| self.window.next_expiry())
    }

    /// Records successes that ended before a moment that [`Self::harmless_until`] gave.
    pub(crate) fn record_harmless(&mut self, successes: u64, until: Nanos) {
        self.window.record_earlier(successes, until);
        self.successes.count(successes, until);
        self.follower.iter_mut().for_each(|follower| follower.record(successes, 0));
        self.failures_in_a_row = 0;
        self.hangs.hear_answer();
    }

    /// The `overtaken` calls are still running, and are taken to be good.
    pub(crate) fn evaluate_window(&mut self, overtaken: u64, now: impl Fn() -> Nanos) {
        if self.state != State::Closed || !self.may_trip {
            return;
        }
        let tally = self.tally();
        let mut breach = self.breach(tally, overtaken);
        if breach.is_some() && self.is_succeeding(&now) {
            breach = self.breach(Tally { failures: 0, ..tally }, overtaken);
        }
        if let Some(reason) = breach.or_else(|| self.long_run_of_failures()) {
            self.open(reason, now());
        }
    }

    /// Whether one more failure could open the breaker, at once or when `min_calls` is complete.
    #[inline]
    pub(crate) fn may_open_on_failure(&mut self, now: impl Fn() -> Nanos) -> bool {
        if self.state != State::Closed || !self.may_trip {
            return self.has_tripped();
        }
        if self.window.next_expiry() != Nanos::MAX {
            self.window.expire(now());
        }
        let Tally { calls, failures, .. } = self.tally();
        let all = calls.max(self.settings.min_calls.into());
        let run = self.failures_in_a_row.saturating_add(1);
        self.settings.consecutive_failures.is_some_and(|limit| run >= limit)
            || (failures + 1) * 100 >= all * u64::from(self.settings.failure_rate)
                && !self.is_succeeding(now)
    }

    /// Whether successes come as usual, so that failures are no sign of an outage.
    fn is_succeeding(&mut self, now: impl Fn() -> Nanos) -> bool {
        self.needs_missing_successes() && {
            self.successes.update(now());
            !self.successes.is_overdue(now())
        }
    }

    /// Takes the text of the failure that is about to be recorded, if one was made.
    #[inline]
    pub(crate) fn set_failure_text(&mut self, text: Option<Arc<str>>) {
        self.last_failures.set_text(text);
    }

    /// The text of the latest failure, while the breaker is open or half-open because of failures.
    pub(crate) fn failure_text(&self) -> Option<&Arc<str>> {
        let mut reasons = self.history.reason.into_iter().chain(self.history.failed_trial());
        self.last_failures.text().filter(|_| reasons.any(|reason| reason.failures() > 0))
    }

    /// Whether failures count only while successes stay away.
    pub(super) fn needs_missing_successes(&self) -> bool {
        !self.is_exact() && !self.settings.is_failure_rate_written && self.successes.is_known()
    }

    fn breach(&self, tally: Tally, overtaken: u64) -> Option<Reason> {
        let streams = if self.is_exact() { 0 } else { self.open_streams.count() };
        let is_evaluated = tally.calls >= self.settings.min_calls.into();
        is_evaluated.then(|| tally.breach(tally.calls + overtaken + streams, &self.settings))?
    }

    fn long_run_of_failures(&self) -> Option<Reason> {
        let limit = self.settings.consecutive_failures?;
        (self.failures_in_a_row >= limit)
            .then_some(Reason::ConsecutiveFailures(self.failures_in_a_row))
    }
}
