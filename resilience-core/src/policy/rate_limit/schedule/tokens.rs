//! Counts the tokens that are free, offered, held and spent, and offers free ones to the waiters.
//!
//! The invariant is that a token is taken or offered only while the offered, the held and those spent in
//! the last `per` are together fewer than `rate`.

use std::cmp::Ordering;
use std::task::Waker;
use std::time::Duration;

use hashlink::LinkedHashMap;

use crate::algorithm::waiters::{WaiterId, Waiters};
use crate::policy::rate_limit::log::Log;
use crate::policy::rate_limit::settings::RateLimitSettings;
use crate::policy::rate_limit::share::{Event, Share, Usage};
use crate::util::clock::{Nanos, SECOND, nanos};

/// How long a token is kept for a waiter that has been woken.
const OFFER: Nanos = SECOND / 10;

/// How a call takes its token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Taking {
    /// Its body starts now.
    Spend,
    /// It has another gate to pass, and the rate must hold where bodies start.
    Hold,
}

#[derive(Clone, Copy)]
pub(super) struct Claim {
    pub(super) cost: u64,
    /// What `departures` will be, at most, when it is first.
    pub(super) first_at: u64,
}

#[derive(Clone, Copy)]
pub(super) struct TokenOffer {
    pub(super) cost: u64,
    pub(super) lapse: Nanos,
}

pub(crate) struct Schedule {
    pub(crate) settings: RateLimitSettings,
    /// The rate that the latest call has computed, if any has.
    pub(crate) computed_rate: Option<u32>,
    pub(crate) log: Log,
    /// While it is shared with a fleet.
    pub(crate) share: Option<Box<dyn Share>>,
    /// Tokens up to this moment were reported by an earlier share, or are those of other keys.
    pub(crate) accounted_until: Option<Nanos>,
    pub(crate) held: u64,
    /// To be woken once the lock is released.
    pub(crate) to_wake: Vec<Waker>,
    pub(super) queue: Waiters<Claim>,
    /// The tokens that those in the queue want.
    pub(super) queued: u64,
    /// The tokens of those that have left the queue from its front.
    pub(super) departures: u64,
    /// The earliest to lapse is first.
    pub(super) offers: LinkedHashMap<WaiterId, TokenOffer>,
    pub(super) offered: u64,
    /// The lapse that a waiter behind the first has set its alarm for, and that waiter.
    pub(super) lookout: Option<(Nanos, WaiterId)>,
    /// For how long, in all, a token was there and its waiter had not come for it. Timers are late by
    /// up to a millisecond for each waiter ahead, so this time is not counted against a `wait`.
    pub(super) idle: Nanos,
    /// When such a time begins, unless a waiter comes.
    idle_from: Nanos,
}

impl Schedule {
    pub(crate) fn new(settings: &RateLimitSettings) -> Self {
        let mut schedule = Self {
            settings: *settings,
            computed_rate: None,
            log: Log::default(),
            share: None,
            accounted_until: None,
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
        };
        schedule.limit_log();
        schedule
    }

    /// The rate in force. One that is computed is zero until a call gives it.
    pub(crate) fn rate(&self) -> u32 {
        let RateLimitSettings { rate, is_rate_computed, .. } = self.settings;
        if is_rate_computed { rate.min(self.computed_rate.unwrap_or(0)) } else { rate }
    }

    /// Whether no wait could admit a call of this cost.
    pub(crate) fn is_exceeded_by(&self, cost: u64) -> bool {
        cost > self.rate().into()
    }

    pub(crate) fn reconfigure(&mut self, settings: &RateLimitSettings, now: Nanos) {
        self.advance(now);
        self.settings = *settings;
        self.limit_log();
        self.advance_share(now);
        self.review(now);
    }

    pub(crate) fn set_computed_rate(&mut self, rate: Option<u32>, now: Nanos) {
        self.computed_rate = rate;
        self.reconfigure(&{ self.settings }, now);
    }

    /// Whether any token is spent, held or awaited.
    pub(crate) fn is_in_use(&self, now: Nanos) -> bool {
        self.held + self.offered + self.waiting() > 0
            || self.log.spent_until().is_some_and(|until| until > now)
    }

    /// Lets the waiters see that there are other tokens than they counted on.
    pub(crate) fn review(&mut self, now: Nanos) {
        self.log.expire(now);
        self.make_offers(now);
        self.wake_first();
    }

    pub(crate) fn with_share<R>(
        &mut self,
        act: impl FnOnce(&mut dyn Share, &Usage<'_>) -> R,
    ) -> Option<R> {
        let (rate, first) = (self.rate(), self.first().map(|(_, cost)| cost));
        let (claimed, queued) = (self.held + self.offered, self.queued);
        let usage = Usage {
            settings: &self.settings,
            rate,
            log: &self.log,
            accounted_until: self.accounted_until,
            claimed,
            queued,
            first,
        };
        self.share.as_deref_mut().map(|share| act(share, &usage))
    }

    /// It must come before anything else that happens `now`.
    pub(crate) fn advance_share(&mut self, now: Nanos) {
        if self.share.is_some()
            && self.with_share(|it, usage| usage.settings.shared && it.advance(usage, now))
                == Some(false)
        {
            (self.share, self.accounted_until) = (None, self.log.spent().map(|(_, newest)| newest));
        }
    }

    pub(crate) fn tell_share(&mut self, event: Event, now: Nanos) {
        self.share.iter_mut().for_each(|share| share.record(event, now));
    }

    pub(crate) fn let_share_ask(&mut self) {
        let (claimed, queued) = (self.held + self.offered, self.queued);
        self.share.iter_mut().for_each(|share| share.ask(claimed, queued));
    }

    fn limit_log(&mut self) {
        self.log.set_limit(self.rate(), nanos(self.settings.per));
    }

    /// Brings the tokens and the offers up to `now`.
    pub(crate) fn advance(&mut self, now: Nanos) {
        self.log.expire(now);
        if self.waiting() == 0 {
            return;
        }
        if self.supply() > self.held {
            self.idle += now.saturating_sub(self.idle_from);
        }
        while let Some((&id, _)) = self.offers.front().filter(|(_, offer)| offer.lapse <= now) {
            self.withdraw_offer(id);
        }
        self.make_offers(now);
    }

    pub(crate) fn waiting(&self) -> u64 {
        self.queue.len() + self.offers.len() as u64
    }

    /// The tokens that nobody has a claim to.
    pub(crate) fn available(&self) -> u64 {
        if self.queue.is_empty() { self.unclaimed() } else { 0 }
    }

    /// The same by this replica's own log, whatever it has leased.
    pub(crate) fn unspent(&self) -> u64 {
        self.log.unspent().saturating_sub(self.held + self.offered + self.queued)
    }

    /// The `retry_after` of a call whose tokens come at that moment, unless they never can.
    pub(super) fn retry_after(&self, cost: u64, due: Nanos, now: Nanos) -> Option<Duration> {
        let longest =
            self.share.as_ref().map_or(Duration::MAX, |share| share.longest_retry_after());
        (!self.is_exceeded_by(cost)).then(|| Duration::from_nanos(due - now).min(longest))
    }

    pub(crate) fn try_take(&mut self, taking: Taking, cost: u64, now: Nanos) -> bool {
        self.advance(now);
        let is_available = self.available() >= cost;
        if is_available {
            self.take(taking, cost, now);
        }
        is_available
    }

    pub(crate) fn spend_held(&mut self, cost: u64, now: Nanos) {
        self.advance(now);
        self.held -= cost;
        self.take(Taking::Spend, cost, now);
    }

    pub(crate) fn give_back(&mut self, cost: u64, now: Nanos) {
        self.advance(now);
        self.held -= cost;
        self.review(now);
    }

    /// Corrects the `cost` of a call that started at `time` to the tokens that it has `used`.
    pub(crate) fn settle(&mut self, cost: u64, time: Nanos, used: u64, now: Nanos) {
        self.advance(now);
        match used.cmp(&cost) {
            Ordering::Less => self.log.refund(cost - used, time),
            Ordering::Equal => {}
            Ordering::Greater => self.take(Taking::Spend, used - cost, now),
        }
        self.tell_share(Event::Settled(used.abs_diff(cost)), now);
        self.advance_share(now);
        self.review(now);
    }

    pub(super) fn take(&mut self, taking: Taking, cost: u64, now: Nanos) {
        match taking {
            Taking::Spend => {
                self.log.spend(cost, now);
                self.tell_share(Event::Spent(cost), now);
            }
            Taking::Hold => self.held += cost,
        }
    }

    pub(super) fn make_offers(&mut self, now: Nanos) {
        let departures = self.departures;
        while let Some((id, cost)) = self.first().filter(|&(_, cost)| cost <= self.unclaimed()) {
            self.to_wake.extend(self.queue.remove(id).and_then(|waiter| waiter.waker));
            self.offers.insert(id, TokenOffer { cost, lapse: now.saturating_add(OFFER) });
            self.queued -= cost;
            self.offered += cost;
            self.departures += cost;
        }
        if self.departures != departures {
            self.wake_first();
        }
        self.idle_from = match self.first() {
            _ if !self.offers.is_empty() => now,
            Some((_, cost)) => self.ready_at(0, cost, now),
            None => Nanos::MAX,
        };
    }

    /// Tells whether there was one.
    pub(super) fn withdraw_offer(&mut self, id: WaiterId) -> bool {
        self.offers.remove(&id).inspect(|offer| self.offered -= offer.cost).is_some()
    }

    /// The first in the queue, and its cost.
    fn first(&mut self) -> Option<(WaiterId, u64)> {
        let id = self.queue.first()?;
        Some((id, self.queue.get_mut(id)?.note.cost))
    }

    pub(super) fn wake_first(&mut self) {
        let waker = self.queue.first().and_then(|id| self.queue.get_mut(id)?.waker.take());
        self.to_wake.extend(waker);
    }

    /// When `cost` tokens are there behind `ahead` queued ones, if all that are claimed were spent at once.
    pub(super) fn ready_at(&self, ahead: u64, cost: u64, now: Nanos) -> Nanos {
        if cost > self.log.rate() {
            return Nanos::MAX;
        }
        let tokens = self.held + self.offered + ahead + cost;
        let leased = self.share.as_ref().map_or(now, |share| share.ready_at(tokens, cost, now));
        self.log.ready_at(tokens - 1, now).max(leased)
    }

    fn unclaimed(&self) -> u64 {
        self.supply().saturating_sub(self.held + self.offered)
    }

    fn supply(&self) -> u64 {
        self.log.unspent().min(self.share.as_ref().map_or(u64::MAX, |share| share.supply()))
    }

    pub(super) fn next_lapse(&self) -> Option<Nanos> {
        self.offers.front().map(|(_, offer)| offer.lapse)
    }
}
