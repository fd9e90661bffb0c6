//! The breaker as a gate. It never queues a call, and learns from the end of each.

use std::mem;
use std::ops::Deref;
use std::task::Waker;
use std::time::Duration;

use tokio::time::Instant;

use super::breaker::Breaker;
use super::permit::{Caller, Permit};
use crate::algorithm::waiters::Wait;
use crate::call::context::held::{self, Held, HeldId};
use crate::call::context::{self, Facts};
use crate::call::gate::{Fault, Gate, Gated, Lender, Reading, Sample, Watch};
use crate::observe::event::GiveUp;
use crate::outcome::OutcomeKind;
use crate::outcome::failure_text::Remarks;
use crate::util::clock;

pub struct BreakerGate<P> {
    breaker: P,
    /// Void until the call is admitted, and after `record`.
    permit: Permit,
    /// The probe that its caller has lent it, a void permit if that has lent none, or zero if it is no sibling.
    borrowed: u64,
}

impl Gated for Breaker {
    type Gate<P: Deref<Target = Self>> = BreakerGate<P>;

    #[inline]
    fn gate<P: Deref<Target = Self>>(breaker: P) -> BreakerGate<P> {
        BreakerGate { breaker, permit: Permit::NONE, borrowed: 0 }
    }
}

impl Breaker {
    /// Under this id a probe shows itself to the calls in its body. Without that, `a()` calling `b()`
    /// would be refused for want of the slot that `a()` holds, and could never close the breaker.
    fn probe_id(&self) -> HeldId {
        HeldId { block: 0, instance: std::ptr::from_ref(self).addr() }
    }

    /// Tells the context of a critical call or a probe. Returns whether the call must be timed.
    #[cold]
    fn resume_marked(&self, permit: Permit) -> bool {
        if permit.is_critical() {
            context::tell(Facts::CRITICAL_RAN);
        }
        if permit.is_probe() {
            Held::new(self.probe_id(), permit.0).push();
        }
        permit.has_slow_call()
    }
}

#[cold]
fn leave_probe() {
    Held::default().pop();
}

impl<P: Deref<Target = Breaker>> Gate for BreakerGate<P> {
    #[inline]
    fn try_acquire(&mut self, _: bool) -> bool {
        if !self.permit.admits() {
            self.permit = self.breaker.ask_for_free_permit();
        }
        self.permit.admits()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn wait(&mut self, _: bool, _: Option<&Waker>) -> Wait {
        let caller = || {
            if self.borrowed != 0 {
                return Caller::Lending(Permit(self.borrowed));
            }
            let probe = held::by_caller(self.breaker.probe_id(), |probe| Permit(probe.loan));
            probe.map_or(Caller::None, Caller::Probing)
        };
        self.breaker.admit(&mut self.permit, caller).map_or_else(Wait::Refused, |()| Wait::Admitted)
    }

    /// Recording the outcome has freed its slot.
    #[inline]
    fn release(&mut self) {}

    #[inline]
    fn fault(&self, can_wait: bool) -> Option<Fault> {
        let Breaker { common, key, reporter, .. } = &*self.breaker;
        common.drilling.fault(key.as_ref(), can_wait, reporter)
    }

    #[inline]
    fn resume(&mut self, started: &mut Option<Instant>) {
        if self.permit.is_marked() && self.breaker.resume_marked(self.permit) {
            started.get_or_insert_with(clock::now);
        }
    }

    #[inline]
    fn suspend(&mut self) {
        if self.permit.is_probe() {
            leave_probe();
        }
    }

    #[inline]
    fn watch(&mut self, started: &mut Option<Instant>, watch: Watch) {
        if !self.breaker.try_overlook(self.permit) && self.permit.is_counted() {
            let now = clock::now();
            self.permit = self.permit.watched();
            self.breaker.watch(self.permit, *started.get_or_insert(now), now, watch);
        }
    }

    #[inline]
    fn try_succeed(&mut self) -> bool {
        self.breaker.try_succeed(self.permit)
    }

    #[inline]
    fn record(&mut self, sample: &Sample<'_>) {
        let permit = mem::replace(&mut self.permit, Permit::NONE);
        if !permit.is_counted() {
            return;
        }
        let Sample { outcome, own_start, watch, remarks, reading, .. } = *sample;
        // A copy of only what a breaker reads lets the optimizer skip building the sample for a refusal.
        let remarks = Remarks { delay: remarks.delay, text: remarks.text, ..Remarks::default() };
        let Some(reading) = reading else {
            return self.breaker.finish(permit, outcome, own_start, watch, remarks);
        };
        // A probe that nobody has read has proved nothing.
        let is_unread = permit.is_probe() && reading == Reading::NotBegun;
        let outcome = if is_unread && outcome == OutcomeKind::Success {
            OutcomeKind::Dropped
        } else {
            outcome
        };
        self.breaker.finish_stream(permit, outcome, reading == Reading::GotItem, remarks);
    }

    fn open_stream(&mut self, sample: &Sample<'_>) {
        self.permit = self.breaker.open_stream(self.permit, sample.own_start, sample.watch);
    }

    fn note_first_item(&mut self) {
        if self.permit.is_probe() {
            let permit = mem::replace(&mut self.permit, Permit::NONE);
            self.breaker.finish_stream(permit, OutcomeKind::Success, true, Remarks::default());
        }
    }

    fn is_critical(&self) -> bool {
        self.breaker.free_permit().is_critical()
    }

    fn is_strained(&self) -> bool {
        !self.breaker.ask_for_free_permit().admits()
    }

    fn forbids_retry(&self, delay: Duration) -> Option<GiveUp> {
        self.breaker.open_for().filter(|&left| left > delay).map(|_| GiveUp::OpenBreaker)
    }

    fn key(&self) -> Option<&str> {
        self.breaker.key.as_deref()
    }
}

/// The loan is a probe's slot. The caller keeps that, and the sibling's outcome counts as the probe's.
impl<P: Deref<Target = Breaker>> Lender for BreakerGate<P> {
    fn instance(&self) -> usize {
        self.breaker.probe_id().instance
    }

    fn lend(&mut self) -> u64 {
        [self.permit, Permit(self.borrowed)].iter().find(|it| it.is_probe()).map_or(0, |it| it.0)
    }

    fn borrow(&mut self, from: &mut u64) {
        if !Permit(self.borrowed).is_probe() {
            self.borrowed = mem::take(from).max(Permit::NONE.0);
        }
    }

    fn repay(&mut self, _: &mut u64, to: &mut u64) {
        if Permit(self.borrowed).is_probe() {
            *to = mem::replace(&mut self.borrowed, Permit::NONE.0);
        }
    }
}
