//! One attempt's way through the gates: its ticket, its turns and its permit.

use std::mem;
use std::time::Duration;

use tokio::time::Instant;

use super::callers::News;
use super::flow::{Held, PoolPermit};
use super::lineup::{Lineup, Policies};
use crate::algorithm::waiters::Place;
use crate::outcome::OutcomeKind;
use crate::outcome::error::Unavailable;
use crate::outcome::failure_text::Remarks;
use crate::policy::circuit_breaker::{Breaker, Permit};
use crate::policy::rate_limit::{Charge, Turn};
use crate::util::clock;

pub(super) struct Attempt {
    pub(super) stage: Stage,
    pub(super) ticket: Permit,
    /// When the body started, if a timeout, the breaker or the bulkhead needs to know.
    pub(super) started: Option<Instant>,
    has_been_pending: bool,
    is_watched_by_bulkhead: bool,
    #[cfg(feature = "chaos")]
    pub(super) fate: super::fate::Fate,
}

/// Where an attempt is, and so what it holds.
#[repr(u8)]
pub(super) enum Stage {
    /// The call has not begun, or is over.
    Outside,
    /// It holds nothing, and enters after this delay.
    Delayed(Duration),
    /// From here on it has its ticket. It holds the turns of so many rate limits before this one.
    AtRateLimit(u32, Place),
    /// It holds all its turns.
    AtBulkhead(Place),
    /// From here on it has its permit.
    Permitted,
    /// The body or a rule is executing, so a drop now is its panic. Asking `thread::panicking` would
    /// blame this dependency for a panic elsewhere in the task.
    Executing,
    Suspended,
    /// The call is over, but for its stream.
    Flowing(Held),
    /// It holds nothing any more.
    Refused(Unavailable),
}

impl Attempt {
    #[inline]
    pub(super) fn new() -> Self {
        Self {
            stage: Stage::Outside,
            ticket: Permit::NONE,
            started: None,
            has_been_pending: false,
            is_watched_by_bulkhead: false,
            #[cfg(feature = "chaos")]
            fate: super::fate::Fate::default(),
        }
    }

    /// Passes all gates that need no waiting, and tells whether the body may start.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn enter(&mut self, lineup: Lineup<'_>) -> bool {
        if let Some(breaker) = lineup.circuit_breaker {
            self.ticket = breaker.free_permit();
            if !self.ticket.admits() && !self.ask_first(breaker) {
                return false;
            }
        }
        self.enter_limits(lineup, 0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn enter_limits(&mut self, lineup: Lineup<'_>, mut passed: u32) -> bool {
        while let Some(charge) = lineup.quotas.get(passed) {
            if !charge.try_take(lineup.turn()) {
                self.stage = Stage::AtRateLimit(passed, Place::default());
                return false;
            }
            passed += 1;
        }
        self.enter_bulkhead(lineup)
    }

    #[cold]
    fn ask_first(&mut self, breaker: &Breaker) -> bool {
        // Admitting a probe reaches the `tracing` subscriber. If that panics, the slot goes back.
        self.stage = Stage::AtRateLimit(0, Place::default());
        breaker
            .admit(&mut self.ticket)
            .map_err(|refusal| self.stage = Stage::Refused(refusal))
            .is_ok()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn enter_bulkhead(&mut self, lineup: Lineup<'_>) -> bool {
        if lineup.bulkhead.is_some_and(|pool| !pool.try_take()) {
            self.stage = Stage::AtBulkhead(Place::default());
            return false;
        }
        self.start(lineup)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn start(&mut self, lineup: Lineup<'_>) -> bool {
        // The first test is compiled away, where the loop may stay a call.
        if lineup.quotas.get(0).is_some() && lineup.turn() == Turn::Hold {
            lineup.quotas.iter().for_each(Charge::spend_held);
        }
        if lineup.timeout.is_some() {
            self.started = Some(clock::now());
        }
        true
    }

    /// Begins one uninterrupted piece of the body.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn resume(&mut self, lineup: Lineup<'_>) {
        self.stage = Stage::Executing;
        if let Some(breaker) = lineup.circuit_breaker
            && self.ticket.is_marked()
        {
            self.resume_marked(breaker);
        }
    }

    #[cold]
    fn resume_marked(&mut self, breaker: &Breaker) {
        if self.ticket.has_slow_call() {
            self.started.get_or_insert_with(clock::now);
        }
        if self.ticket.is_critical() {
            News::CRITICAL_RAN.tell();
        }
        if self.ticket.is_probe() {
            breaker.enter_probe(self.ticket);
        }
    }

    /// Ends that piece.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn suspend(&mut self, lineup: Lineup<'_>) {
        self.stage = Stage::Suspended;
        if lineup.circuit_breaker.is_some() && self.ticket.is_probe() {
            Breaker::leave_probe();
        }
    }

    /// Lets the breaker and the bulkhead time a body that keeps its caller waiting, if this is one of
    /// their sample.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn note_waiting(&mut self, policies: &impl Policies) {
        let Lineup { circuit_breaker, bulkhead, is_inbound, .. } = policies.lineup();
        if circuit_breaker.is_none() && bulkhead.is_none()
            || mem::replace(&mut self.has_been_pending, true)
        {
            return;
        }
        if circuit_breaker.is_some_and(|breaker| !breaker.try_overlook(self.ticket)) {
            self.watch(policies.lineup());
        }
        if let Some(pool) = bulkhead.filter(|pool| !pool.try_overlook()) {
            self.is_watched_by_bulkhead = true;
            pool.watch(&mut self.started, is_inbound);
        }
    }

    #[cold]
    fn watch(&mut self, lineup: Lineup<'_>) {
        if let Some(breaker) = lineup.circuit_breaker {
            breaker.watch(&mut self.ticket, &mut self.started, lineup.watch());
        }
    }

    /// When a body that is pending runs out of time, if it does.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn due(&self, lineup: Lineup<'_>) -> Option<Instant> {
        let (started, after) = (self.started?, lineup.timeout?.after()?);
        Some(lineup.upload.map_or(started + after, |upload| upload.deadline(started, after)))
    }

    /// [`Self::leave`] for a body that has just succeeded, if it need only be counted.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn try_succeed(&mut self, lineup: Lineup<'_>) -> bool {
        if lineup.bulkhead.is_some() && self.is_watched_by_bulkhead {
            return false;
        }
        let is_counted =
            lineup.circuit_breaker.is_none_or(|breaker| breaker.try_succeed(self.ticket));
        if let Some(pool) = lineup.bulkhead.filter(|_| is_counted) {
            self.stage = Stage::Outside;
            pool.release();
        }
        is_counted
    }

    /// Ends the timing of a body that has just given a stream, which keeps the ticket and the permit.
    pub(super) fn open_stream(&mut self, lineup: Lineup<'_>) {
        self.suspend(lineup);
        let mut held = Held::of(lineup);
        // From here a panic, such as a `tracing` subscriber's, gives the permit back.
        self.stage = Stage::Flowing(held);
        if let Some(breaker) = lineup.circuit_breaker {
            let started = lineup.own_start(self.started);
            let (ticket, was_slow) = breaker.open_stream(self.ticket, started, lineup.watch());
            (held.ticket, held.was_slow) = (Some(ticket), was_slow);
            self.stage = Stage::Flowing(held);
        }
        if let (Some(pool), Some(started), true) =
            (lineup.bulkhead, self.started, self.is_watched_by_bulkhead)
        {
            pool.learn(started, OutcomeKind::Success);
        }
    }

    /// [`Self::leave`] for a call that has no gate.
    #[inline]
    pub(super) fn leave_ungated(&mut self) {
        (self.stage, self.started) = (Stage::Delayed(Duration::ZERO), None);
    }

    /// Records the attempt, and gives back all that it holds. The breaker comes first, so that the
    /// call which gets the permit next finds it open.
    #[cold]
    pub(super) fn leave(
        &mut self,
        lineup: &Lineup<'_>,
        verdict: OutcomeKind,
        remarks: Remarks<'_>,
    ) {
        if matches!(self.stage, Stage::Executing) {
            self.suspend(*lineup);
        }
        let permitted = match mem::replace(&mut self.stage, Stage::Delayed(Duration::ZERO)) {
            Stage::Outside | Stage::Delayed(_) | Stage::Flowing(_) | Stage::Refused(_) => return,
            Stage::AtRateLimit(passed, mut place) => {
                lineup.quotas.get(passed).inspect(|charge| charge.limiter.leave(&mut place));
                lineup.quotas.iter().take(passed as usize).for_each(Charge::give_back);
                None
            }
            Stage::AtBulkhead(mut place) => {
                lineup.quotas.iter().for_each(Charge::give_back);
                lineup.bulkhead.inspect(|pool| pool.leave(&mut place));
                None
            }
            Stage::Permitted => {
                lineup.quotas.iter().for_each(Charge::give_back);
                lineup.bulkhead
            }
            Stage::Executing | Stage::Suspended => lineup.bulkhead,
        };
        self.has_been_pending = false;
        #[cfg(feature = "chaos")]
        {
            self.fate.lot = super::fate::Lot::Undrawn;
        }
        let _permit = permitted.map(PoolPermit);
        let (started, is_watched) =
            (self.started.take(), mem::take(&mut self.is_watched_by_bulkhead));
        let verdict = lineup.excuse(verdict);
        if let Some(breaker) = lineup.circuit_breaker {
            breaker.finish(
                self.ticket,
                verdict,
                lineup.own_start(started),
                lineup.watch(),
                remarks,
            );
        }
        if let (Some(pool), Some(started), true) = (permitted, started, is_watched) {
            pool.learn(started, verdict);
        }
    }
}
