//! A call's dealings with its breaker, which take the lock only where they must.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::Instant;

use super::automatic::tuning::SLOW_START_REFUSALS;
use super::breaker::Breaker;
use super::machine::{Ending, Machine, Timed};
use super::permit::{Caller, Permit};
use super::window::Tally;
use crate::call::gate::Watch;
use crate::outcome::OutcomeKind;
use crate::outcome::error::{Unavailable, UnavailableKind};
use crate::outcome::failure_text::{ErrorText, Remarks};
use crate::util::clock::{self, Clock, Nanos, nanos};

/// The time, which is read once at most.
struct Now<'a>(&'a Clock, OnceCell<Nanos>);

impl Now<'_> {
    fn get(&self) -> Nanos {
        *self.1.get_or_init(|| self.0.now())
    }
}

impl Breaker {
    /// The permit of a call that is admitted without question, or a void one.
    #[inline]
    pub(crate) fn free_permit(&self) -> Permit {
        Permit(self.gate.load(Relaxed))
    }

    /// Decides on a call, and replaces the permit that it holds, if any. The new one is in place
    /// before anyone's code can run, so that a panic there does not lose a probe's slot.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn admit(
        &self,
        permit: &mut Permit,
        caller: impl FnOnce() -> Caller,
    ) -> Result<(), Unavailable> {
        let held = std::mem::replace(permit, self.free_permit());
        if permit.admits() {
            return Ok(());
        }
        let admitted = match self.cooldown_left(self.clock.now()) {
            Some(left) => {
                if self.refused.load(Relaxed) < SLOW_START_REFUSALS {
                    self.refused.fetch_add(1, Relaxed);
                }
                Err(Some(left))
            }
            None => self.ask_machine(held, permit, caller()),
        };
        admitted.map_err(|left| {
            self.counters.count(|counts| &counts.rejected);
            self.reporter.refuse(self.key.as_ref(), UnavailableKind::CircuitOpen, left)
        })
    }

    #[cold]
    fn ask_machine(
        &self,
        held: Permit,
        permit: &mut Permit,
        caller: Caller,
    ) -> Result<(), Option<Nanos>> {
        self.update(|machine| {
            machine.release(held);
            machine.admit(self.clock.now(), caller).map(|admitted| *permit = admitted)
        })
    }

    /// Hears that a call's body is pending for the first time, and tells whether it can leave it at
    /// that. Otherwise the call must be [watched](Self::watch).
    #[inline]
    pub(crate) fn try_overlook(&self, permit: Permit) -> bool {
        self.shards.try_skip_timing(permit)
    }

    /// Times a pending call, which gives the latency and finds hangs. Its permit must be counted, and
    /// already marked as watched.
    #[cold]
    pub(crate) fn watch(&self, permit: Permit, started: Instant, now: Instant, watch: Watch) {
        if watch != Watch::Never {
            self.common.latency().begin(started);
        }
        let (began, now) = (self.clock.moment(started), self.clock.moment(now));
        self.shards.note_timing(now);
        self.update(|machine| machine.watch(permit, Timed { began, watch }, now));
    }

    /// Ends a call that has succeeded, if that needs neither its start time nor the lock.
    #[inline]
    pub(crate) fn try_succeed(&self, permit: Permit) -> bool {
        self.shards.try_count_undated(permit) || self.try_succeed_in_any_shard(permit)
    }

    /// Out of line, so that a healthy call has no code for keys or for reading the clock.
    #[cold]
    #[inline(never)]
    fn try_succeed_in_any_shard(&self, permit: Permit) -> bool {
        !permit.has_slow_call()
            && self.shards.try_count_otherwise(permit, &self.clock, &self.counters)
    }

    /// Ends a call. One that was never admitted cannot have succeeded, and changes nothing.
    pub(crate) fn finish(
        &self,
        permit: Permit,
        outcome: OutcomeKind,
        started: Option<Instant>,
        watch: Watch,
        remarks: Remarks<'_>,
    ) {
        let is_slow =
            permit.has_slow_call() && started.is_some_and(|started| self.is_slow(started));
        let is_in_shard = !is_slow
            && outcome == OutcomeKind::Success
            && self.shards.try_count(permit, &self.clock, &self.counters);
        if is_in_shard || !permit.is_counted() {
            return;
        }
        let (timed, delay) = (self.timed(permit, started, watch), remarks.delay.map(nanos));
        self.record(permit, Ending { outcome, is_slow, timed, delay }, started, remarks.text);
    }

    /// Hears that a call has opened a stream. Gives the permit for [`Self::finish_stream`].
    pub(crate) fn open_stream(
        &self,
        permit: Permit,
        started: Option<Instant>,
        watch: Watch,
    ) -> Permit {
        if !permit.is_counted() {
            return permit;
        }
        let is_slow = started.is_some_and(|started| self.is_slow(started));
        let timed = self.timed(permit, started, watch);
        if let Some(started) = timed.and(started) {
            self.common.latency().end(started, clock::now() - started, true);
        }
        self.update(|machine| machine.open_stream(permit, timed, || self.clock.now()))
            .slow_if(is_slow)
    }

    pub(crate) fn finish_stream(
        &self,
        permit: Permit,
        outcome: OutcomeKind,
        gave_item: bool,
        remarks: Remarks<'_>,
    ) {
        if permit.is_counted() {
            let is_slow = permit.was_slow();
            self.counters.count_ending(outcome, is_slow);
            let ending = Ending { outcome, is_slow, timed: None, delay: remarks.delay.map(nanos) };
            self.update_with_text(permit, outcome, remarks.text, |machine, now| {
                machine.end_stream(permit, ending, gave_item, || now.get());
            });
        }
    }

    fn timed(&self, permit: Permit, started: Option<Instant>, watch: Watch) -> Option<Timed> {
        let started = started.filter(|_| permit.is_watched())?;
        Some(Timed { began: self.clock.moment(started), watch })
    }

    fn is_slow(&self, started: Instant) -> bool {
        let limit = self.slow_call.load(Relaxed);
        limit != 0 && nanos(clock::now() - started) > limit
    }

    fn record(
        &self,
        permit: Permit,
        ending: Ending,
        started: Option<Instant>,
        text: Option<ErrorText<'_>>,
    ) {
        let recorded = ending.recorded();
        self.counters.count_ending(ending.outcome, recorded.is_some_and(|call| call.slow > 0));
        let is_answer = ending.outcome.is_answer();
        if !is_answer && recorded.is_none() && ending.timed.is_none() && !permit.is_probe() {
            return;
        }
        self.update_with_text(permit, ending.outcome, text, |machine, now| {
            machine.end(permit, ending, || now.get());
            if let (Some(timed), Some(started)) = (ending.timed, started) {
                let took = Duration::from_nanos(now.get().saturating_sub(timed.began));
                self.common.latency().end(started, took, is_answer);
            }
            if is_answer {
                let is_current = permit.serial() == machine.free_permit().serial();
                self.shards
                    .note_answer(machine, is_current && recorded.is_some_and(Tally::is_clean));
            }
        });
    }

    /// Like `update`, for the `change` that records an outcome.
    ///
    /// An opening shows the text of the latest failure. Making a text is expensive and runs the
    /// user's code. So only a failure that may open the breaker gets one, between two takes of the lock.
    #[inline]
    fn update_with_text(
        &self,
        permit: Permit,
        outcome: OutcomeKind,
        text: Option<ErrorText<'_>>,
        change: impl Fn(&mut Machine, &Now<'_>),
    ) {
        let timed_out: ErrorText<'_> = &|| "the call timed out".into();
        let text = text.or((outcome == OutcomeKind::TimedOut).then_some(timed_out));
        let is_recorded = |may_wait: bool, made: Option<Arc<str>>| {
            self.update(|machine| {
                let now = Now(&self.clock, OnceCell::new());
                if outcome.is_failure() && machine.is_current(permit) {
                    if may_wait && machine.may_open_on_failure(|| now.get()) {
                        return false;
                    }
                    machine.set_failure_text(made);
                }
                change(machine, &now);
                true
            })
        };
        if !is_recorded(text.is_some(), None) {
            // The failure must count, and give back its slot, even if its `Display` panics.
            let made = catch_unwind(AssertUnwindSafe(|| text.map(|text| Arc::from(text()))));
            is_recorded(false, made.as_ref().ok().cloned().flatten());
            made.unwrap_or_else(|panic| resume_unwind(panic));
        }
    }

    #[inline]
    fn cooldown_left(&self, now: Nanos) -> Option<Nanos> {
        let left = self.open_until.load(Relaxed).saturating_sub(now);
        (left > 0).then_some(left)
    }
}
