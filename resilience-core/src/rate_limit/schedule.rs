//! Who gets each turn, with no lock, atomic or clock of its own.
//!
//! ```text
//!            a turn is free            it asks again           its body starts
//!   queued ─────────────────▶ offered ───────────────▶ held ─────────────────▶ spent
//!     ▲                          │ it does not
//!     └────── passed over ◀──────┘
//! ```
//!
//! Offered and held turns count against the rate and do not expire. A turn is logged only when it is
//! really used, so a call that is late cannot crowd the next stretch, and one that gives up while it
//! waits spends nothing.
//!
//! A call may cost several turns. While it waits for them nobody passes it, so it is not starved.
//!
//! Any call that comes by makes the offers that are due. The first waiter's alarm is exact, as it is
//! woken when it becomes first. The others' alarms only matter if those ahead are no longer polled.

use std::task::Waker;
use std::time::Duration;

use hashlink::LinkedHashMap;

use super::RateLimitSettings;
use super::log::Log;
use crate::clock::{Nanos, SECOND, nanos};
use crate::waiters::{Place, WaiterId, Waiters};

/// How long a turn is kept for a waiter that has been woken.
const OFFER: Nanos = SECOND / 10;

/// How a call takes its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Turn {
    /// Its body starts now.
    Spend,
    /// It has another gate to pass, and the rate must hold where bodies start.
    Hold,
}

/// A call that is willing to wait.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) turn: Turn,
    pub(super) cost: u64,
    /// Until its deadline.
    pub(super) time_left: Option<Duration>,
}

pub(super) enum Answer {
    Admitted,
    AskAgainAt(Nanos),
    /// With the wait for its turns, unless they can never come.
    Refused(Option<Duration>),
}

#[derive(Clone, Copy)]
struct Claim {
    cost: u64,
    /// What `departures` will be, at most, when it is first.
    first_at: u64,
}

#[derive(Clone, Copy)]
struct Offer {
    cost: u64,
    lapse: Nanos,
}

pub(super) struct Schedule {
    pub(super) settings: RateLimitSettings,
    pub(super) log: Log,
    pub(super) held: u64,
    /// To be woken once the lock is released.
    pub(super) to_wake: Vec<Waker>,
    queue: Waiters<Claim>,
    /// The turns that those in the queue want.
    queued: u64,
    /// The turns of those that have left the queue from its front.
    departures: u64,
    /// The earliest to lapse is first.
    offers: LinkedHashMap<WaiterId, Offer>,
    offered: u64,
    /// The lapse that a waiter behind the first has set its alarm for, and that waiter.
    lookout: Option<(Nanos, WaiterId)>,
    /// For how long, in all, a turn was there and its waiter had not come for it. Timers are late by
    /// up to a millisecond for each waiter ahead, so this time is not counted against a `wait`.
    idle: Nanos,
    /// When such a time begins, unless a waiter comes.
    idle_from: Nanos,
}

impl Schedule {
    pub(super) fn new(settings: &RateLimitSettings) -> Self {
        let mut log = Log::default();
        log.set_limit(settings.rate, nanos(settings.per));
        Self {
            settings: *settings,
            log,
            held: 0,
            to_wake: Vec::new(),
            queue: Waiters::new(),
            queued: 0,
            departures: 0,
            offered: 0,
            offers: LinkedHashMap::new(),
            lookout: None,
            idle: 0,
            idle_from: Nanos::MAX,
        }
    }

    pub(super) fn reconfigure(&mut self, settings: &RateLimitSettings, now: Nanos) {
        self.advance(now);
        self.settings = *settings;
        self.log.set_limit(settings.rate, nanos(settings.per));
        self.log.expire(now);
        self.make_offers(now);
        self.wake_first();
    }

    /// Brings the turns and the offers up to `now`.
    pub(super) fn advance(&mut self, now: Nanos) {
        self.log.expire(now);
        if self.waiting() == 0 {
            return;
        }
        if self.log.unspent() > self.held {
            self.idle += now.saturating_sub(self.idle_from);
        }
        while let Some((&id, _)) = self.offers.front().filter(|(_, offer)| offer.lapse <= now) {
            self.withdraw_offer(id);
        }
        self.make_offers(now);
    }

    pub(super) fn waiting(&self) -> u64 {
        self.queue.len() + self.offers.len() as u64
    }

    /// The turns that nobody has a claim to.
    pub(super) fn available(&self) -> u64 {
        if self.queue.is_empty() { self.unclaimed() } else { 0 }
    }

    pub(super) fn exceeds_rate(&self, cost: u64) -> bool {
        cost > self.settings.rate.into()
    }

    /// How long a newcomer would wait, at least, unless that is for ever.
    pub(super) fn wait_for_turn(&self, cost: u64, now: Nanos) -> Option<Duration> {
        let wait = || Duration::from_nanos(self.turn(self.queued, cost, now) - now);
        (!self.exceeds_rate(cost)).then(wait)
    }

    pub(super) fn try_take(&mut self, turn: Turn, cost: u64, now: Nanos) -> bool {
        self.advance(now);
        let is_available = self.available() >= cost;
        if is_available {
            self.take(turn, cost, now);
        }
        is_available
    }

    pub(super) fn spend_held(&mut self, cost: u64, now: Nanos) {
        self.advance(now);
        self.held -= cost;
        self.log.spend(cost, now);
    }

    pub(super) fn give_back(&mut self, cost: u64, now: Nanos) {
        self.advance(now);
        self.held -= cost;
        self.make_offers(now);
        self.wake_first();
    }

    /// Takes the waker of a call that is here, and so needs no waking for what happens now.
    pub(super) fn take_waker(&mut self, id: WaiterId) -> Option<Waker> {
        self.queue.get_mut(id)?.waker.take()
    }

    /// If the call is to ask again, `waker` is kept.
    pub(super) fn wait(
        &mut self,
        request: Request,
        place: &mut Place,
        waker: &mut Option<Waker>,
        now: Nanos,
    ) -> Answer {
        let Request { turn, cost, .. } = request;
        let Some(id) = place.id else { return self.arrive(request, place, waker, now) };
        if let Some(offer) = self.offers.get_mut(&id) {
            // However late it is, nobody else has come for the turn.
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
        self.take(turn, cost, now);
        self.make_offers(now);
        Answer::Admitted
    }

    /// Takes out a call whose waker has been taken.
    pub(super) fn leave(&mut self, id: WaiterId, now: Nanos) {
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
        Request { turn, cost, time_left }: Request,
        place: &mut Place,
        waker: &mut Option<Waker>,
        now: Nanos,
    ) -> Answer {
        if self.try_take(turn, cost, now) {
            return Answer::Admitted;
        }
        let needed = self.wait_for_turn(cost, now);
        let is_in_time =
            |needed| needed <= self.settings.wait && time_left.is_none_or(|left| needed < left);
        if !needed.is_some_and(is_in_time) {
            return Answer::Refused(needed);
        }
        // A turn that is held for a moment, or shares a slice, comes back a little after its time.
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
    ) -> Answer {
        let Some(Claim { cost, first_at }) = self.queue.get_mut(id).map(|waiter| waiter.note)
        else {
            // It has been made an offer already.
            return Answer::AskAgainAt(now);
        };
        let is_first = self.queue.first() == Some(id);
        let others = if is_first { 0 } else { self.queued - cost };
        let turn = self.turn(first_at.saturating_sub(self.departures).min(others), cost, now);
        // Only the first can be sure that its turn will come no sooner.
        let earliest = if is_first && self.offers.is_empty() { turn } else { now };
        let deadline = place.deadline.saturating_add(self.idle);
        // New settings can lower the rate below a waiter's cost.
        let is_possible = !self.exceeds_rate(cost);
        if earliest >= deadline || !is_possible {
            place.id = None;
            self.leave(id, now);
            return Answer::Refused(is_possible.then(|| Duration::from_nanos(turn - now)));
        }
        if let Some(waiter) = self.queue.get_mut(id) {
            waiter.waker = waker.take();
        }
        let lapse = self.next_lapse().filter(|&lapse| is_first || self.appoint_lookout(lapse, id));
        Answer::AskAgainAt(turn.min(deadline).min(lapse.unwrap_or(Nanos::MAX)))
    }

    /// Whether this waiter is to watch an offer lapse, in case the first is no longer polled either.
    /// If all did, they would wake together, find the next offer open, and so on until their turn.
    fn appoint_lookout(&mut self, lapse: Nanos, id: WaiterId) -> bool {
        self.lookout.take_if(|(watched, _)| *watched != lapse);
        self.lookout.get_or_insert((lapse, id)).1 == id
    }

    fn take(&mut self, turn: Turn, cost: u64, now: Nanos) {
        match turn {
            Turn::Spend => self.log.spend(cost, now),
            Turn::Hold => self.held += cost,
        }
    }

    fn make_offers(&mut self, now: Nanos) {
        let departures = self.departures;
        while let Some((id, cost)) = self.first().filter(|&(_, cost)| cost <= self.unclaimed()) {
            self.to_wake.extend(self.queue.remove(id).and_then(|waiter| waiter.waker));
            self.offers.insert(id, Offer { cost, lapse: now.saturating_add(OFFER) });
            self.queued -= cost;
            self.offered += cost;
            self.departures += cost;
        }
        if self.departures != departures {
            self.wake_first();
        }
        self.idle_from = match self.first() {
            _ if !self.offers.is_empty() => now,
            Some((_, cost)) => self.turn(0, cost, now),
            None => Nanos::MAX,
        };
    }

    /// Tells whether there was one.
    fn withdraw_offer(&mut self, id: WaiterId) -> bool {
        self.offers.remove(&id).inspect(|offer| self.offered -= offer.cost).is_some()
    }

    /// The first in the queue, and its cost.
    fn first(&mut self) -> Option<(WaiterId, u64)> {
        let id = self.queue.first()?;
        Some((id, self.queue.get_mut(id)?.note.cost))
    }

    fn wake_first(&mut self) {
        let waker = self.queue.first().and_then(|id| self.take_waker(id));
        self.to_wake.extend(waker);
    }

    /// When `cost` turns are there behind `ahead` queued ones, if all that are claimed were spent at once.
    fn turn(&self, ahead: u64, cost: u64, now: Nanos) -> Nanos {
        self.log.turn(self.held + self.offered + ahead + cost - 1, now)
    }

    fn unclaimed(&self) -> u64 {
        self.log.unspent().saturating_sub(self.held + self.offered)
    }

    fn next_lapse(&self) -> Option<Nanos> {
        self.offers.front().map(|(_, offer)| offer.lapse)
    }
}
