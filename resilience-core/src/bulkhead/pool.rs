//! The permits of one bulkhead.
//!
//! Tokio's semaphore would not do: it cannot shrink below the permits in use, takes a lock on every
//! release, and yields to the scheduler when a permit is free.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::task::Waker;

use super::BulkheadSettings;
use crate::clock::{Clock, nanos};
use crate::counters::{Counter, Counters};
use crate::error::{Unavailable, UnavailableKind};
use crate::policy::{Core, Deferred, KeyedPolicy, Policy};
use crate::reporter::Reporter;
use crate::sync::{AtomicU64, Mutex};
use crate::waiters::{Place, Wait, Waiter, WaiterId, Waiters};

// One word holds the permits in use, `max`, and whether anyone queues. So no permit is taken
// against an outdated `max` or ahead of the queue, and no release misses a waiter.
const IN_FLIGHT: u64 = 0xFFFF_FFFF;
const MAX_SHIFT: u32 = 32;
const QUEUED: u64 = 1 << 63;

#[inline]
fn has_room(word: u64) -> bool {
    word & IN_FLIGHT < (word & !QUEUED) >> MAX_SHIFT
}

/// Whether there is room and nobody queues, in one comparison: `QUEUED` makes `max` negative.
#[inline]
fn is_open(word: u64) -> bool {
    (word & IN_FLIGHT).cast_signed() < word.cast_signed() >> MAX_SHIFT
}

#[derive(Default)]
struct Counts {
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
    word: AtomicU64,
    clock: Clock,
    key: Option<Arc<str>>,
    reporter: Arc<Reporter>,
    counters: Counters<Counts>,
    queue: Mutex<Queue>,
}

struct Queue {
    settings: BulkheadSettings,
    /// A waiter that is no longer here has been handed a permit.
    waiters: Waiters<()>,
}

impl Pool {
    /// Takes a permit if one is free and nobody is waiting.
    #[inline]
    pub(crate) fn try_take(&self) -> bool {
        let take = |word| is_open(word).then_some(word + 1);
        let taken = self.word.fetch_update(Acquire, Relaxed, take).is_ok();
        if taken {
            self.counters.count(|counts| &counts.admitted);
        }
        taken
    }

    /// Queues for a permit after [`Self::try_take`] failed, as far as the settings allow, or asks
    /// whether it has come.
    pub(crate) fn wait(&self, place: &mut Place, waker: &Waker) -> Wait {
        let Some(id) = place.id.or_else(|| self.enqueue(place)) else {
            return Wait::Refused(self.refuse());
        };
        let is_over = self.clock.now() >= place.deadline;
        let mut waker = Some(waker.clone());
        let mut queue = self.queue.lock();
        let Some(waiter) = queue.waiters.get_mut(id) else {
            drop(queue);
            place.id = None;
            self.counters.count(|counts| &counts.admitted);
            return Wait::Admitted;
        };
        std::mem::swap(&mut waiter.waker, &mut waker);
        if !is_over {
            return Wait::Until(self.clock.instant(place.deadline));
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
        if self.word.fetch_sub(1, AcqRel) & QUEUED != 0 {
            self.hand_over();
        }
    }

    /// Joins the queue, unless it is full or not in use.
    fn enqueue(&self, place: &mut Place) -> Option<WaiterId> {
        let mut queue = self.queue.lock();
        let BulkheadSettings { wait, queue: room, .. } = queue.settings;
        // Waiters whose permits are free, and only not handed over yet, take no room.
        if wait.is_zero() || queue.waiters.len() >= u64::from(room) + self.available() {
            return None;
        }
        let id = queue.waiters.join(());
        let word = self.word.fetch_or(QUEUED, AcqRel);
        drop(queue);
        *place = Place { id: Some(id), deadline: self.clock.now().saturating_add(nanos(wait)) };
        // A permit released before the flag was set has woken nobody.
        if has_room(word) {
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
        self.word.fetch_update(AcqRel, Acquire, |word| has_room(word).then_some(word + 1)).ok()?;
        self.dequeue(queue, first)
    }

    fn dequeue(&self, queue: &mut Queue, id: WaiterId) -> Option<Waiter<()>> {
        let waiter = queue.waiters.remove(id)?;
        if queue.waiters.is_empty() {
            self.word.fetch_and(!QUEUED, AcqRel);
        }
        Some(waiter)
    }

    /// An empty pool with the same settings and counters.
    fn sibling(&self, key: Option<Arc<str>>) -> Self {
        let settings = self.queue.lock().settings;
        Self::of(&settings, key, Arc::clone(&self.reporter), self.counters.clone())
    }

    fn of(
        settings: &BulkheadSettings,
        key: Option<Arc<str>>,
        reporter: Arc<Reporter>,
        counters: Counters<Counts>,
    ) -> Self {
        Self {
            word: AtomicU64::new(u64::from(settings.max) << MAX_SHIFT),
            clock: Clock::start(),
            key,
            reporter,
            counters,
            queue: Mutex::new(Queue { settings: *settings, waiters: Waiters::new() }),
        }
    }

    fn in_flight(&self) -> u64 {
        self.word.load(Relaxed) & IN_FLIGHT
    }

    fn limit(&self) -> u64 {
        (self.word.load(Relaxed) & !QUEUED) >> MAX_SHIFT
    }

    fn available(&self) -> u64 {
        let word = self.word.load(Relaxed);
        ((word & !QUEUED) >> MAX_SHIFT).saturating_sub(word & IN_FLIGHT)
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
    fn new(settings: &BulkheadSettings, reporter: Arc<Reporter>, _keyed: bool) -> Self {
        Self::of(settings, None, reporter, Counters::default())
    }

    fn reconfigure(&self, settings: &BulkheadSettings, deferred: &mut Deferred) {
        let mut queue = self.queue.lock();
        let old = std::mem::replace(&mut queue.settings, *settings);
        let change = u64::from(settings.max).wrapping_sub(old.max.into()) << MAX_SHIFT;
        self.word.fetch_add(change, AcqRel);
        let granted = std::iter::from_fn(|| self.grant_next(&mut queue));
        deferred.wakers.extend(granted.filter_map(|waiter| waiter.waker));
    }

    fn stats(&self, keys: &[&Self]) -> BulkheadStats {
        let pools = || keys.iter().copied().chain([self]);
        BulkheadStats {
            in_flight: pools().map(Self::in_flight).sum(),
            limit: pools().map(Self::limit).min().unwrap_or_default(),
            available: pools().map(Self::available).min().unwrap_or_default(),
            queued: pools().map(|pool| pool.queue.lock().waiters.len()).sum(),
            admitted: self.counters.total(|counts| &counts.admitted),
            rejected: self.counters.total(|counts| &counts.rejected),
        }
    }

    fn for_key(&self, key: &Arc<str>) -> Self {
        self.sibling(Some(Arc::clone(key)))
    }

    fn for_sharing(&self) -> Option<Self> {
        Some(self.sibling(None))
    }
}
