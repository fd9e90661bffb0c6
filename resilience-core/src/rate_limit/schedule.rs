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

pub(super) enum Answer {
    Admitted,
    AskAgainAt(Nanos),
    /// With the wait for a turn.
    Refused(Duration),
}

pub(super) struct Schedule {
    pub(super) settings: RateLimitSettings,
    pub(super) log: Log,
    pub(super) held: u64,
    /// To be woken once the lock is released.
    pub(super) to_wake: Vec<Waker>,
    /// Each notes what `departures` will be, at most, when it is first.
    queue: Waiters<u64>,
    /// How many have left the queue from its front.
    departures: u64,
    /// When each offer lapses, earliest first.
    offers: LinkedHashMap<WaiterId, Nanos>,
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
            departures: 0,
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
        while self.next_lapse().is_some_and(|lapse| lapse <= now) {
            self.offers.pop_front();
        }
        self.make_offers(now);
    }

    pub(super) fn waiting(&self) -> u64 {
        self.queue.len() + self.offers.len() as u64
    }

    /// The turns that nobody has a claim to. While there is one, nobody is queued.
    pub(super) fn available(&self) -> u64 {
        self.log.unspent().saturating_sub(self.claimed())
    }

    /// How long a newcomer would wait, at least.
    pub(super) fn wait_for_turn(&self, now: Nanos) -> Duration {
        Duration::from_nanos(self.turn(self.queue.len(), now) - now)
    }

    pub(super) fn try_take(&mut self, turn: Turn, now: Nanos) -> bool {
        self.advance(now);
        let is_available = self.available() > 0;
        if is_available {
            self.take(turn, now);
        }
        is_available
    }

    pub(super) fn spend_held(&mut self, now: Nanos) {
        self.advance(now);
        self.held -= 1;
        self.log.spend(1, now);
    }

    /// Takes the waker of a call that is here, and so needs no waking for what happens now.
    pub(super) fn take_waker(&mut self, id: WaiterId) -> Option<Waker> {
        self.queue.get_mut(id)?.waker.take()
    }

    /// Answers a call that is willing to wait. If it is to ask again, `waker` is kept.
    pub(super) fn wait(
        &mut self,
        turn: Turn,
        place: &mut Place,
        waker: &mut Option<Waker>,
        now: Nanos,
    ) -> Answer {
        let Some(id) = place.id else { return self.arrive(turn, place, waker, now) };
        if let Some(lapse) = self.offers.get_mut(&id) {
            // However late it is, nobody else has come for the turn.
            *lapse = Nanos::MAX;
        } else if self.queue.get_mut(id).is_none() {
            self.queue.rejoin(id, self.departures);
        }
        self.advance(now);
        if self.offers.remove(&id).is_none() {
            return self.keep_waiting(id, place, waker, now);
        }
        place.id = None;
        self.take(turn, now);
        self.make_offers(now);
        Answer::Admitted
    }

    /// Takes out a call whose waker has been taken.
    pub(super) fn leave(&mut self, id: WaiterId, now: Nanos) {
        self.advance(now);
        let was_first = self.queue.first() == Some(id);
        self.queue.remove(id);
        self.offers.remove(&id);
        self.make_offers(now);
        if was_first {
            self.departures += 1;
            self.wake_first();
        }
    }

    fn arrive(
        &mut self,
        turn: Turn,
        place: &mut Place,
        waker: &mut Option<Waker>,
        now: Nanos,
    ) -> Answer {
        if self.try_take(turn, now) {
            return Answer::Admitted;
        }
        let needed = self.wait_for_turn(now);
        if needed > self.settings.wait {
            return Answer::Refused(needed);
        }
        // A turn that is held for a moment, or shares a slice, comes back a little after its time.
        let wait = nanos(self.settings.wait);
        let patience = wait.saturating_add(wait / 8 + SECOND / 100);
        let id = self.queue.join(self.departures + self.queue.len());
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
        let is_first = self.queue.first() == Some(id);
        let others = if is_first { 0 } else { self.queue.len() - 1 };
        let first_at = self.queue.get_mut(id).map_or(0, |waiter| waiter.note);
        let turn = self.turn(first_at.saturating_sub(self.departures).min(others), now);
        // Only the first can be sure that its turn will come no sooner.
        let earliest = if is_first && self.offers.is_empty() { turn } else { now };
        let deadline = place.deadline.saturating_add(self.idle);
        if earliest >= deadline {
            place.id = None;
            self.leave(id, now);
            return Answer::Refused(Duration::from_nanos(turn - now));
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

    fn take(&mut self, turn: Turn, now: Nanos) {
        match turn {
            Turn::Spend => self.log.spend(1, now),
            Turn::Hold => self.held += 1,
        }
    }

    fn make_offers(&mut self, now: Nanos) {
        let departures = self.departures;
        while self.available() > 0
            && let Some(id) = self.queue.first()
        {
            self.to_wake.extend(self.queue.remove(id).and_then(|waiter| waiter.waker));
            self.offers.insert(id, now.saturating_add(OFFER));
            self.departures += 1;
        }
        if self.departures != departures {
            self.wake_first();
        }
        self.idle_from = match (self.offers.is_empty(), self.queue.is_empty()) {
            (false, _) => now,
            (true, false) => self.turn(0, now),
            (true, true) => Nanos::MAX,
        };
    }

    fn wake_first(&mut self) {
        let waker = self.queue.first().and_then(|id| self.take_waker(id));
        self.to_wake.extend(waker);
    }

    /// The turn behind `ahead` queued calls, if all that are claimed were spent at once.
    fn turn(&self, ahead: u64, now: Nanos) -> Nanos {
        self.log.turn(self.claimed() + ahead, now)
    }

    fn claimed(&self) -> u64 {
        self.held + self.offers.len() as u64
    }

    fn next_lapse(&self) -> Option<Nanos> {
        self.offers.front().map(|(_, &lapse)| lapse)
    }
}
