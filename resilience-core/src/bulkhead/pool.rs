//! The permits of one bulkhead.
//!
//! Tokio's semaphore would not do: it cannot shrink below the permits in use, takes a lock on every
//! release, and yields to the scheduler when a permit is free.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::BulkheadSettings;
use crate::counters::{Counter, Counters};
use crate::error::{Unavailable, UnavailableKind};
use crate::policy::{Core, Deferred, KeyedPolicy, Policy};
use crate::reporter::Reporter;
use crate::sync::{AtomicU64, Mutex};

// One word holds the permits in use, `max`, and whether anyone queues. So no permit is taken
// against an outdated `max` or ahead of the queue, and no release misses a waiter.
const IN_FLIGHT: u64 = 0xFFFF_FFFF;
const MAX_SHIFT: u32 = 32;
const QUEUED: u64 = 1 << 63;

#[inline]
fn has_room(word: u64) -> bool {
    word & IN_FLIGHT < (word & !QUEUED) >> MAX_SHIFT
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
    key: Option<Arc<str>>,
    reporter: Arc<Reporter>,
    counters: Counters<Counts>,
    queue: Mutex<Queue>,
}

struct Queue {
    settings: BulkheadSettings,
    /// In order of arrival, and so of id. A waiter that is no longer here holds a permit.
    waiters: VecDeque<(u64, Waker)>,
    next_id: u64,
}

impl Queue {
    fn position(&self, id: u64) -> Option<usize> {
        self.waiters.binary_search_by_key(&id, |&(id, _)| id).ok()
    }
}

impl Pool {
    /// Takes a permit if one is free and nobody is waiting.
    #[inline]
    pub(crate) fn try_take(&self) -> bool {
        let take = |word| (word & QUEUED == 0 && has_room(word)).then_some(word + 1);
        let taken = self.word.fetch_update(Acquire, Relaxed, take).is_ok();
        if taken {
            self.counters.count(|counts| &counts.admitted);
        }
        taken
    }

    /// Waits for a permit, as far as the settings allow, after [`Self::try_take`] failed.
    pub(crate) async fn wait(&self) -> Result<(), Unavailable> {
        if let Some((waiter, patience)) = self.enqueue()
            && tokio::time::timeout(patience, waiter).await.is_ok()
        {
            return Ok(());
        }
        Err(self.refuse())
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
    pub(crate) fn enqueue(&self) -> Option<(Waiter<'_>, Duration)> {
        let mut queue = self.queue.lock();
        let BulkheadSettings { wait, queue: room, .. } = queue.settings;
        // Waiters whose permits are free, and only not handed over yet, take no room.
        if wait.is_zero() || queue.waiters.len() as u64 >= u64::from(room) + self.available() {
            return None;
        }
        let id = queue.next_id;
        queue.next_id += 1;
        queue.waiters.push_back((id, Waker::noop().clone()));
        let word = self.word.fetch_or(QUEUED, AcqRel);
        drop(queue);
        let waiter = Waiter { pool: self, id: Some(id) };
        // A permit released before the flag was set has woken nobody.
        if has_room(word) {
            self.hand_over();
        }
        Some((waiter, wait))
    }

    #[cold]
    fn hand_over(&self) {
        loop {
            let Some(waker) = self.grant_next(&mut self.queue.lock()) else { return };
            waker.wake();
        }
    }

    fn grant_next(&self, queue: &mut Queue) -> Option<Waker> {
        queue.waiters.front()?;
        self.word.fetch_update(AcqRel, Acquire, |word| has_room(word).then_some(word + 1)).ok()?;
        self.dequeue(queue, 0)
    }

    fn dequeue(&self, queue: &mut Queue, position: usize) -> Option<Waker> {
        let (_, waker) = queue.waiters.remove(position)?;
        if queue.waiters.is_empty() {
            self.word.fetch_and(!QUEUED, AcqRel);
        }
        Some(waker)
    }

    fn in_flight(&self) -> u64 {
        self.word.load(Relaxed) & IN_FLIGHT
    }

    fn available(&self) -> u64 {
        let word = self.word.load(Relaxed);
        ((word & !QUEUED) >> MAX_SHIFT).saturating_sub(word & IN_FLIGHT)
    }
}

/// A place in the queue. It resolves to a permit; dropped earlier, it leaves nothing behind.
pub(crate) struct Waiter<'a> {
    pool: &'a Pool,
    /// `None` once the permit has passed to the caller.
    id: Option<u64>,
}

impl Future for Waiter<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let Some(id) = self.id else { return Poll::Ready(()) };
        // A waker is other people's code: it is cloned before the lock and dropped after.
        let mut waker = context.waker().clone();
        let mut queue = self.pool.queue.lock();
        if let Some(position) = queue.position(id) {
            std::mem::swap(&mut queue.waiters[position].1, &mut waker);
            return Poll::Pending;
        }
        self.id = None;
        self.pool.counters.count(|counts| &counts.admitted);
        Poll::Ready(())
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let Some(id) = self.id else { return };
        let mut queue = self.pool.queue.lock();
        let waker = queue.position(id).and_then(|position| self.pool.dequeue(&mut queue, position));
        drop(queue);
        if waker.is_none() {
            self.pool.release();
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
    fn new(settings: &BulkheadSettings, reporter: Arc<Reporter>, _keyed: bool) -> Self {
        Self {
            word: AtomicU64::new(u64::from(settings.max) << MAX_SHIFT),
            key: None,
            reporter,
            counters: Counters::default(),
            queue: Mutex::new(Queue { settings: *settings, waiters: VecDeque::new(), next_id: 0 }),
        }
    }

    fn reconfigure(&self, settings: &BulkheadSettings, deferred: &mut Deferred) {
        let mut queue = self.queue.lock();
        let old = std::mem::replace(&mut queue.settings, *settings);
        let change = u64::from(settings.max).wrapping_sub(old.max.into()) << MAX_SHIFT;
        self.word.fetch_add(change, AcqRel);
        deferred.wakers.extend(std::iter::from_fn(|| self.grant_next(&mut queue)));
    }

    fn stats(&self, keys: &[&Self]) -> BulkheadStats {
        let pools = || keys.iter().copied().chain([self]);
        BulkheadStats {
            in_flight: pools().map(Self::in_flight).sum(),
            available: pools().map(Self::available).min().unwrap_or_default(),
            queued: pools().map(|pool| pool.queue.lock().waiters.len() as u64).sum(),
            admitted: self.counters.total(|counts| &counts.admitted),
            rejected: self.counters.total(|counts| &counts.rejected),
        }
    }

    fn for_key(&self, key: &Arc<str>) -> Self {
        let settings = self.queue.lock().settings;
        Self {
            key: Some(Arc::clone(key)),
            counters: self.counters.clone(),
            ..Self::new(&settings, Arc::clone(&self.reporter), true)
        }
    }
}
