//! One bulkhead: its permits, the calls that wait for one, and its adaptive limiter.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use tokio::time::Instant;

use super::adaptive::AdaptiveLimiter;
use super::permits::Permits;
use super::settings::BulkheadSettings;
use crate::algorithm::waiters::{Place, Wait, Waiter, WaiterId, Waiters};
use crate::observe::reporter::Reporter;
use crate::outcome::OutcomeKind;
use crate::outcome::error::{Unavailable, UnavailableKind};
use crate::policy::{Core, Deferred, KeyedPolicy, Policy};
use crate::util::clock::{self, Clock, Nanos, nanos};
use crate::util::counters::{Counter, Counters};
use crate::util::sync::{AtomicU64, Mutex};

/// In [`Pool::untimed`]: the limit is fixed, so no call is timed.
const ALL: u64 = u64::MAX;

#[derive(Default)]
struct BulkheadCounts {
    admitted: Counter,
    rejected: Counter,
}

/// A bulkhead's use and counters, summed over its keys.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BulkheadStats {
    /// The permits in use.
    pub in_flight: u64,
    /// The limit in force: `max`, unless `adaptive` has lowered it. For a keyed name, the lowest.
    pub limit: u64,
    /// The permits that are free; for a keyed name, those of its fullest key.
    pub available: u64,
    /// The calls waiting for one.
    pub queued: u64,
    /// All calls that got a permit.
    pub admitted: u64,
    /// All calls that were refused, at once or after waiting.
    pub rejected: u64,
}

/// One bulkhead, or one key of it.
pub struct Pool {
    permits: Permits,
    /// How many more pending calls need not be timed. Threads that race on it only blur the sample.
    untimed: AtomicU64,
    clock: Clock,
    key: Option<Arc<str>>,
    reporter: Arc<Reporter>,
    counters: Counters<BulkheadCounts>,
    queue: Mutex<Queue>,
}

struct Queue {
    settings: BulkheadSettings,
    /// A waiter that is no longer here has been handed a permit.
    waiters: Waiters<()>,
    /// Present while `adaptive` is on.
    adaptive: Option<Box<AdaptiveLimiter>>,
}

impl Queue {
    fn limit(&self, now: Nanos) -> u64 {
        let adapted = self.adaptive.as_ref().and_then(|limiter| limiter.limit(now));
        adapted.unwrap_or(u64::MAX).min(self.settings.max.into())
    }
}

impl Pool {
    /// Takes a permit if one is free and nobody is waiting.
    #[inline]
    pub(crate) fn try_take(&self) -> bool {
        let taken = self.permits.take() || self.take_after_review();
        if taken {
            self.counters.count(|counts| &counts.admitted);
        }
        taken
    }

    /// Whether `adaptive` has found an overload, and holds calls below `max`.
    pub(crate) fn is_limiting(&self) -> bool {
        let queue = self.queue.lock();
        queue.limit(self.clock.now()) < queue.settings.max.into()
    }

    /// For work that is running already.
    pub(crate) fn take_beyond_limit(&self) {
        self.permits.take_beyond_limit();
    }

    /// Queues for a permit after [`Self::try_take`] failed, as far as the settings allow, or asks
    /// whether it has come. A call that `must_wait` queues whatever the settings say.
    pub(crate) fn wait(&self, place: &mut Place, waker: &Waker, must_wait: bool) -> Wait {
        if place.id.is_some() {
            self.hold_back();
        }
        let Some(id) = place.id.or_else(|| self.enqueue(place, must_wait)) else {
            return Wait::Refused(self.refuse());
        };
        let now = self.clock.now();
        let mut waker = Some(waker.clone());
        let mut queue = self.queue.lock();
        let Some(waiter) = queue.waiters.get_mut(id) else {
            drop(queue);
            place.id = None;
            self.counters.count(|counts| &counts.admitted);
            return Wait::Admitted;
        };
        std::mem::swap(&mut waiter.waker, &mut waker);
        if now < place.deadline {
            let period =
                queue.adaptive.as_deref().map_or(Nanos::MAX, AdaptiveLimiter::review_period);
            return Wait::Until(self.clock.instant(place.deadline.min(now.saturating_add(period))));
        }
        place.id = None;
        let _waiter = self.dequeue(&mut queue, id);
        drop(queue);
        Wait::Refused(self.refuse())
    }

    /// Gives up waiting. A permit that was handed over meanwhile goes to the next.
    pub(crate) fn leave(&self, place: &mut Place) {
        let Some(id) = place.id.take() else { return };
        let waiter = self.dequeue(&mut self.queue.lock(), id);
        if waiter.is_none() {
            self.release();
        }
    }

    pub(crate) fn refuse(&self) -> Unavailable {
        self.counters.count(|counts| &counts.rejected);
        self.reporter.refuse(self.key.as_ref(), UnavailableKind::BulkheadFull, None)
    }

    #[inline]
    pub(crate) fn release(&self) {
        if self.permits.give_back() {
            self.hand_over();
        }
    }

    /// Joins the queue, unless it is full or not in use.
    fn enqueue(&self, place: &mut Place, must_wait: bool) -> Option<WaiterId> {
        let mut queue = self.queue.lock();
        let BulkheadSettings { wait, queue: room, .. } = queue.settings;
        // Waiters whose permits are free, and only not handed over yet, take no room.
        let is_full = queue.waiters.len() >= u64::from(room) + self.permits.available();
        if !must_wait && (wait.is_zero() || is_full) {
            return None;
        }
        let wait = if must_wait { Nanos::MAX } else { nanos(wait) };
        let id = queue.waiters.join(());
        let has_room = self.permits.mark_queued();
        drop(queue);
        *place = Place { id: Some(id), deadline: self.clock.now().saturating_add(wait) };
        // A permit released before the flag was set has woken nobody.
        if has_room {
            self.hand_over();
        }
        Some(id)
    }

    #[cold]
    fn hand_over(&self) {
        loop {
            let Some(waiter) = self.grant_next(&mut self.queue.lock()) else { return };
            if let Some(waker) = waiter.waker {
                waker.wake();
            }
        }
    }

    fn grant_next(&self, queue: &mut Queue) -> Option<Waiter<()>> {
        let first = queue.waiters.first()?;
        self.permits.take_for_waiter().then(|| self.dequeue(queue, first))?
    }

    fn dequeue(&self, queue: &mut Queue, id: WaiterId) -> Option<Waiter<()>> {
        let waiter = queue.waiters.remove(id)?;
        if queue.waiters.is_empty() {
            self.permits.unmark_queued();
        }
        Some(waiter)
    }

    fn of(
        settings: &BulkheadSettings,
        key: Option<Arc<str>>,
        reporter: Arc<Reporter>,
        counters: Counters<BulkheadCounts>,
    ) -> Self {
        Self {
            permits: Permits::new(settings.max.into()),
            untimed: AtomicU64::new(if settings.adaptive { 0 } else { ALL }),
            clock: Clock::start(),
            key,
            reporter,
            counters,
            queue: Mutex::new(Queue {
                settings: *settings,
                waiters: Waiters::new(),
                adaptive: settings.adaptive.then(|| Box::new(AdaptiveLimiter::new(0))),
            }),
        }
    }

    fn in_flight(&self) -> u64 {
        self.permits.in_flight()
    }
}

/// Passes a sample of the calls to the adaptive limiter.
impl Pool {
    /// Hears that a call's body is pending for the first time, and tells whether it can leave it at
    /// that. Otherwise the call must be [watched](Self::watch).
    #[inline]
    pub(crate) fn try_overlook(&self) -> bool {
        match self.untimed.load(Relaxed) {
            ALL => true,
            0 => false,
            untimed => {
                self.untimed.store(untimed - 1, Relaxed);
                true
            }
        }
    }

    /// Times a pending call, and dates it if nothing has. Its end must be told to [`Self::learn`].
    #[cold]
    pub(crate) fn watch(&self, started: &mut Option<Instant>, is_inbound: bool) {
        let instant = clock::now();
        let began = self.clock.moment(*started.get_or_insert(instant));
        self.adapt(self.clock.moment(instant), 0, |limiter, now| {
            self.untimed.store(limiter.begin(began, is_inbound, now), Relaxed);
        });
    }

    /// Records the end of a watched call, before its permit is released.
    pub(crate) fn learn(&self, started: Instant, outcome: OutcomeKind) {
        let began = self.clock.moment(started);
        self.adapt(self.clock.now(), 1, |limiter, now| limiter.end(began, outcome, now));
    }

    /// Time alone may have raised the limit.
    #[cold]
    fn take_after_review(&self) -> bool {
        self.hold_back() && self.permits.take()
    }

    /// Tells the adaptive limiter of a call that has no permit. False if there is none.
    fn hold_back(&self) -> bool {
        let is_adaptive = self.untimed.load(Relaxed) != ALL;
        if is_adaptive {
            self.adapt(self.clock.now(), 0, AdaptiveLimiter::hold_back);
        }
        is_adaptive
    }

    /// Tells the adaptive limiter something, and applies its limit. `leaving` permits are about to be freed.
    fn adapt(&self, now: Nanos, leaving: u64, tell: impl FnOnce(&mut AdaptiveLimiter, Nanos)) {
        let mut queue = self.queue.lock();
        let max = queue.settings.max.into();
        let Some(limiter) = &mut queue.adaptive else {
            return self.untimed.store(ALL, Relaxed);
        };
        tell(limiter, now);
        limiter.review(self.in_flight().saturating_sub(leaving), max, now);
        if limiter.needs_every_call() {
            self.untimed.store(0, Relaxed);
        }
        if self.permits.set_limit(queue.limit(now)) && !queue.waiters.is_empty() {
            drop(queue);
            self.hand_over();
        }
    }
}

impl Policy for BulkheadSettings {
    type Stats = BulkheadStats;
    type Core = Pool;
}

impl KeyedPolicy for BulkheadSettings {
    type KeyState = u64;

    fn key_state(pool: &Pool) -> u64 {
        pool.in_flight()
    }
}

impl Core<BulkheadSettings> for Pool {
    /// Only calls in flight keep a key from being evicted, and a call costs more than its key.
    const CAN_OVERFLOW: bool = false;

    fn new(settings: &BulkheadSettings, reporter: Arc<Reporter>, _keyed: bool) -> Self {
        Self::of(settings, None, reporter, Counters::default())
    }

    fn reconfigure(&self, settings: &BulkheadSettings, deferred: &mut Deferred) {
        let now = self.clock.now();
        let mut queue = self.queue.lock();
        queue.settings = *settings;
        if settings.adaptive != queue.adaptive.is_some() {
            queue.adaptive = settings.adaptive.then(|| Box::new(AdaptiveLimiter::new(now)));
            self.untimed.store(if settings.adaptive { 0 } else { ALL }, Relaxed);
        }
        self.permits.set_limit(queue.limit(now));
        let granted = std::iter::from_fn(|| self.grant_next(&mut queue));
        deferred.wakers.extend(granted.filter_map(|waiter| waiter.waker));
    }

    fn stats(&self, keys: &[&Self]) -> BulkheadStats {
        let (mut in_flight, mut queued, mut limit, mut available) = (0, 0, u64::MAX, u64::MAX);
        let instant = clock::now();
        for pool in keys.iter().copied().chain([self]) {
            let queue = pool.queue.lock();
            // A limit that has lapsed stays in the permits until the next call.
            let (own_limit, running) = (queue.limit(pool.clock.moment(instant)), pool.in_flight());
            in_flight += running;
            queued += queue.waiters.len();
            limit = limit.min(own_limit);
            available = available.min(own_limit.saturating_sub(running));
        }
        BulkheadStats {
            in_flight,
            limit,
            available,
            queued,
            admitted: self.counters.total(|counts| &counts.admitted),
            rejected: self.counters.total(|counts| &counts.rejected),
        }
    }

    fn for_key(&self, key: &Arc<str>) -> Self {
        let (settings, key) = (self.queue.lock().settings, Some(Arc::clone(key)));
        Self::of(&settings, key, Arc::clone(&self.reporter), self.counters.clone())
    }
}
