//! How a call waits at a pool: it joins the queue, and is given a permit, dropped or refused.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use super::auto_wait::{Situation, Terms};
use super::pool::{Pool, PoolState};
use super::queue::{Claim, Ticket, Waiter};
use super::tenants::{Permit, Tenant};
use crate::algorithm::waiters::Wait;
use crate::util::clock::{Nanos, nanos};

impl Pool {
    /// Queues for a permit after [`Self::try_take`] failed, or asks whether it has come. `place` holds
    /// the call's ticket while it waits. An admitted call has a [`Permit::without_slot`].
    pub(crate) fn wait(&self, place: &mut Option<Ticket>, claim: Claim, waker: &Waker) -> Wait {
        if place.is_some() {
            self.hold_back();
        } else {
            self.enqueue(place, claim);
        }
        let Some(ticket) = *place else { return Wait::Refused(self.refuse(claim.priority)) };
        // These come before the lock, so that the waker that is replaced is dropped after it.
        let (now, mut waker) = (self.clock.now(), waker.clone());
        let mut state = self.state.lock();
        if let Some(until) = self.keep_waiting(&mut state, ticket, &mut waker, now) {
            return Wait::Until(self.clock.instant(until));
        }
        drop(state);
        *place = None;
        if self.withdraw(ticket, false) {
            self.counters.count(|counts| &counts.admitted);
            return Wait::Admitted;
        }
        Wait::Refused(self.refuse(claim.priority))
    }

    /// Gives up waiting. A permit that was handed over meanwhile goes to the next waiter.
    pub(crate) fn leave(&self, ticket: Ticket, tenant: Tenant) {
        if self.withdraw(ticket, true) {
            self.release(Permit::without_slot(tenant));
        }
    }

    /// Hands the free permits to the most deserving waiters.
    #[cold]
    pub(super) fn hand_over(&self) {
        loop {
            let Some(waker) = self.next_to_wake(&mut self.state.lock()) else { return };
            waker.wake();
        }
    }

    /// Call this until it gives `None`, and wake each waker after the lock is released.
    pub(super) fn next_to_wake(&self, state: &mut PoolState) -> Option<Waker> {
        self.grant_next(state).or_else(|| state.appoint_timekeeper())
    }

    /// Brings a tenant's rank in the queue up to date, and tells whether it has changed.
    pub(super) fn rerank(&self, state: &mut PoolState, tenant: Tenant) -> bool {
        !state.queue.is_empty() && {
            let running = self.running(state, tenant);
            state.queue.rerank(tenant, running)
        }
    }

    /// Joins the queue, if the bulkhead has one. A full queue then drops a waiter, which may be this one.
    fn enqueue(&self, place: &mut Option<Ticket>, claim: Claim) {
        let now = self.clock.now();
        let mut state = self.state.lock();
        if (state.settings.wait.is_zero() || state.max() == 0) && !claim.must_wait {
            return;
        }
        // From here on, a call that ends takes the lock. So the count that is read next stays true.
        let has_room = self.permits.mark_queued();
        let (waiting, in_line) = state.queue.lengths_for(claim);
        let mut call = self.situation(&mut state, claim, now);
        let written = nanos(state.settings.wait);
        let Terms { wait, goes_first } = match &mut state.auto_wait {
            _ if claim.must_wait => Terms { wait: Nanos::MAX, goes_first: false },
            Some(auto_wait) => {
                self.untimed.store(0, Relaxed);
                self.times_streams.store(true, Relaxed);
                auto_wait.join(&mut call, waiting + 1, in_line + 1, self.in_flight())
            }
            None => Terms { wait: written, goes_first: false },
        };
        let (deadline, waker) = (now.saturating_add(wait), Waker::noop().clone());
        let waiter = Waiter { claim, arrived: now, deadline, waker };
        let running = if claim.tenant == Tenant::NONE { 0 } else { call.running };
        *place = Some(state.queue.join(waiter, running, goes_first));
        state.remember(claim, &call);
        let dropped = if claim.must_wait { None } else { self.drop_excess(&mut state, now) };
        drop(state);
        if let Some(waiter) = dropped {
            waiter.waker.wake();
        }
        // A permit that was released before the queue was marked has woken nobody.
        if has_room {
            self.hand_over();
        }
    }

    /// Drops the least deserving waiter if the queue is too long.
    fn drop_excess(&self, state: &mut PoolState, now: Nanos) -> Option<Waiter> {
        // Waiters whose permits are free, and only not handed over yet, take no room.
        let room = state.queue_capacity() + self.permits.available();
        let ticket = state.queue.least_deserving().filter(|_| state.queue.room_taken() > room)?;
        self.note_unserved(state, ticket, false, now);
        state.dropped.insert(ticket);
        self.dequeue(state, ticket)
    }

    /// Stores the waker of a call that waits on, and gives the moment at which it must ask again.
    fn keep_waiting(
        &self,
        state: &mut PoolState,
        ticket: Ticket,
        waker: &mut Waker,
        now: Nanos,
    ) -> Option<Nanos> {
        let &mut Waiter { claim, arrived, mut deadline, .. } = state.queue.get_mut(ticket)?;
        if now >= deadline {
            let call = self.situation(state, claim, now);
            deadline = now + state.auto_wait.as_ref()?.extend(&call, now - arrived)?;
        }
        let waiter = state.queue.get_mut(ticket)?;
        waiter.deadline = deadline;
        mem::swap(&mut waiter.waker, waker);
        if state.needs_timekeeper() {
            state.timekeeper = Some(ticket);
        }
        let period = state.review_period().filter(|_| state.timekeeper == Some(ticket));
        Some(period.map_or(deadline, |period| deadline.min(now.saturating_add(period))))
    }

    /// Ends a wait, and tells whether the call has been handed a permit.
    fn withdraw(&self, ticket: Ticket, is_cancelled: bool) -> bool {
        let now = self.clock.now();
        let mut state = self.state.lock();
        self.note_unserved(&mut state, ticket, is_cancelled, now);
        let waiter = self.dequeue(&mut state, ticket);
        let has_permit = waiter.is_none() && !state.dropped.remove(&ticket);
        let successor = state.appoint_timekeeper();
        drop(state);
        if let Some(waker) = successor {
            waker.wake();
        }
        has_permit
    }

    /// Tells the rule of `wait = "auto"` of a call that is about to leave, if it is still in the queue.
    fn note_unserved(&self, state: &mut PoolState, ticket: Ticket, is_cancelled: bool, now: Nanos) {
        let Some(&mut Waiter { claim, arrived, .. }) = state.queue.get_mut(ticket) else { return };
        let mut call = self.situation(state, claim, now);
        let Some(auto_wait) = state.auto_wait.as_mut().filter(|_| !claim.must_wait) else { return };
        let earliest = state.queue.earliest_arrival(claim).unwrap_or(arrived);
        let [waited, longest] = [arrived, earliest].map(|since| now.saturating_sub(since));
        if !(is_cancelled && auto_wait.is_impatient(waited, longest)) {
            auto_wait.leave(&mut call);
            state.remember(claim, &call);
        }
    }

    fn grant_next(&self, state: &mut PoolState) -> Option<Waker> {
        if state.queue.is_empty() || !self.permits.take_for_waiter() {
            return None;
        }
        // A call that got its permit just before the queue formed may have taken its slot only since.
        let (ticket, tenant) = loop {
            let (ticket, tenant) = state.queue.most_deserving()?;
            if !self.rerank(state, tenant) {
                break (ticket, tenant);
            }
        };
        let waiter = self.dequeue(state, ticket)?;
        if tenant != Tenant::NONE {
            state.counts.add(tenant);
            self.rerank(state, tenant);
            if let Some(history) = state.queue.history(waiter.claim) {
                history.served = Some(self.clock.now());
            }
        }
        Some(waiter.waker)
    }

    fn dequeue(&self, state: &mut PoolState, ticket: Ticket) -> Option<Waiter> {
        let waiter = state.queue.remove(ticket)?;
        state.timekeeper.take_if(|timekeeper| *timekeeper == ticket);
        if state.queue.is_empty() {
            self.permits.unmark_queued();
        }
        Some(waiter)
    }

    fn situation(&self, state: &mut PoolState, claim: Claim, now: Nanos) -> Situation {
        let (running, is_on_trial) = (self.running(state, claim.tenant), state.is_on_trial());
        let line = state.queue.history(claim).copied().unwrap_or_default();
        Situation {
            priority: claim.priority,
            tenant: claim.tenant,
            line,
            running,
            is_on_trial,
            now,
        }
    }

    fn running(&self, state: &PoolState, tenant: Tenant) -> u64 {
        if tenant == Tenant::NONE {
            self.in_flight()
        } else {
            self.slots.count(tenant) + state.counts.count(tenant)
        }
    }
}

impl PoolState {
    /// Stores what the rule of `wait = "auto"` has noted about the line of a call that is in it.
    fn remember(&mut self, claim: Claim, call: &Situation) {
        if let Some(history) = self.queue.history(claim) {
            *history = call.line;
        }
    }

    fn needs_timekeeper(&self) -> bool {
        self.timekeeper.is_none() && self.review_period().is_some()
    }

    /// Picks a new timekeeper if the last one has left. It must be woken to set its timer.
    fn appoint_timekeeper(&mut self) -> Option<Waker> {
        let ticket = self.queue.highest_ticket().filter(|_| self.needs_timekeeper())?;
        self.timekeeper = Some(ticket);
        Some(mem::replace(&mut self.queue.get_mut(ticket)?.waker, Waker::noop().clone()))
    }
}
