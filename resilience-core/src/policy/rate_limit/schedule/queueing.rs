//! The calls that wait for tokens: how they join the queue, when they ask again, and when they give up.
//!
//! A call whose tokens cannot come within its `wait` is refused on arrival.

use std::task::Waker;
use std::time::Duration;

use super::tokens::{Claim, Schedule, Taking};
use crate::algorithm::waiters::{Place, WaiterId};
use crate::policy::rate_limit::share::Event;
use crate::util::clock::{Nanos, SECOND, nanos};

/// A call that is willing to wait.
#[derive(Clone, Copy)]
pub(crate) struct WaitRequest {
    pub(crate) taking: Taking,
    pub(crate) cost: u64,
    /// Until its deadline.
    pub(crate) time_left: Option<Duration>,
}

pub(crate) enum WaitAnswer {
    Admitted,
    AskAgainAt(Nanos),
    /// With the wait for its tokens, unless they can never come.
    Refused(Option<Duration>),
}

impl Schedule {
    /// Takes the waker of a call that is here, and so needs no waking for what happens now.
    pub(crate) fn take_waker(&mut self, id: WaiterId) -> Option<Waker> {
        self.queue.get_mut(id)?.waker.take()
    }

    /// If the call is to ask again, `waker` is kept.
    pub(crate) fn wait(
        &mut self,
        request: WaitRequest,
        place: &mut Place,
        waker: &mut Option<Waker>,
        now: Nanos,
    ) -> WaitAnswer {
        let WaitRequest { taking, cost, .. } = request;
        let Some(id) = place.id else { return self.arrive(request, place, waker, now) };
        if let Some(offer) = self.offers.get_mut(&id) {
            // However late it is, nobody else has come for the token.
            offer.lapse = Nanos::MAX;
        } else if self.queue.get_mut(id).is_none() {
            self.queue.rejoin(id, Claim { cost, first_at: self.departures });
            self.queued += cost;
        }
        self.advance(now);
        if !self.withdraw_offer(id) {
            return self.keep_waiting(id, place, waker, now);
        }
        place.id = None;
        self.take(taking, cost, now);
        self.make_offers(now);
        WaitAnswer::Admitted
    }

    /// Refuses a call that will not wait, and gives its `retry_after`.
    pub(crate) fn refuse(&mut self, cost: u64, now: Nanos) -> Option<Duration> {
        self.advance(now);
        let retry_after = self.retry_after(cost, self.ready_at(self.queued, cost, now), now)?;
        self.tell_share(Event::Refused(cost), now);
        Some(retry_after)
    }

    /// Takes out a call whose waker has been taken.
    pub(crate) fn leave(&mut self, id: WaiterId, now: Nanos) {
        self.advance(now);
        let was_first = self.queue.first() == Some(id);
        let cost = self.queue.remove(id).map_or(0, |waiter| waiter.note.cost);
        self.queued -= cost;
        self.withdraw_offer(id);
        self.make_offers(now);
        if was_first {
            self.departures += cost;
            self.wake_first();
        }
    }

    fn arrive(
        &mut self,
        WaitRequest { taking, cost, time_left }: WaitRequest,
        place: &mut Place,
        waker: &mut Option<Waker>,
        now: Nanos,
    ) -> WaitAnswer {
        if self.try_take(taking, cost, now) {
            return WaitAnswer::Admitted;
        }
        let due = self.ready_at(self.queued, cost, now);
        let needed = Duration::from_nanos(due - now);
        let is_in_time = needed <= self.settings.wait && time_left.is_none_or(|left| needed < left);
        if due == Nanos::MAX || !is_in_time {
            return WaitAnswer::Refused(self.retry_after(cost, due, now));
        }
        // A token that is held for a moment, or shares a slice, comes back a little after its time.
        let wait = nanos(self.settings.wait);
        let patience = wait.saturating_add(wait / 8 + SECOND / 100);
        let id = self.queue.join(Claim { cost, first_at: self.departures + self.queued });
        self.queued += cost;
        *place = Place {
            id: Some(id),
            deadline: now.saturating_sub(self.idle).saturating_add(patience),
        };
        self.make_offers(now);
        self.keep_waiting(id, place, waker, now)
    }

    fn keep_waiting(
        &mut self,
        id: WaiterId,
        place: &mut Place,
        waker: &mut Option<Waker>,
        now: Nanos,
    ) -> WaitAnswer {
        let Some(Claim { cost, first_at }) = self.queue.get_mut(id).map(|waiter| waiter.note)
        else {
            // It has been made an offer already.
            return WaitAnswer::AskAgainAt(now);
        };
        let is_first = self.queue.first() == Some(id);
        let others = if is_first { 0 } else { self.queued - cost };
        let due = self.ready_at(first_at.saturating_sub(self.departures).min(others), cost, now);
        // Only the first can be sure that its token will come no sooner.
        let earliest = if is_first && self.offers.is_empty() { due } else { now };
        let tokens = self.held + self.offered + others + cost;
        let extra = self.share.as_ref().map_or(0, |share| share.extra_wait(tokens, now));
        let deadline = place.deadline.saturating_add(self.idle + extra);
        // New settings, or the loss of the fleet, can lower the rate below a waiter's cost.
        if earliest >= deadline || due == Nanos::MAX {
            place.id = None;
            self.leave(id, now);
            return WaitAnswer::Refused(self.retry_after(cost, due, now));
        }
        if let Some(waiter) = self.queue.get_mut(id) {
            waiter.waker = waker.take();
        }
        let lapse = self.next_lapse().filter(|&lapse| is_first || self.appoint_lookout(lapse, id));
        // A token that seems due depends on something that will wake it.
        let due = if due > now { due } else { deadline };
        WaitAnswer::AskAgainAt(due.min(deadline).min(lapse.unwrap_or(Nanos::MAX)))
    }

    /// Whether this waiter is to watch an offer lapse, in case the first is no longer polled either.
    /// If all did, they would wake together, find the next offer open, and so on until their token.
    fn appoint_lookout(&mut self, lapse: Nanos, id: WaiterId) -> bool {
        self.lookout.take_if(|(watched, _)| *watched != lapse);
        self.lookout.get_or_insert((lapse, id)).1 == id
    }
}
