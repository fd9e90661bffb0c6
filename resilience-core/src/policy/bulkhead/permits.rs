//! The permits in use, the limit, and whether anyone queues, in one word. So no permit is taken
//! against an outdated limit or ahead of the queue, and no release misses a waiter.
//!
//! Tokio's semaphore would not do: it cannot shrink below the permits in use, takes a lock on every
//! release, and yields to the scheduler when a permit is free.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use crate::util::sync::AtomicU64;

const IN_FLIGHT: u64 = 0xFFFF_FFFF;
const LIMIT_SHIFT: u32 = 32;
const QUEUED: u64 = 1 << 63;

fn limit(word: u64) -> u64 {
    (word & !QUEUED) >> LIMIT_SHIFT
}

fn has_room(word: u64) -> bool {
    word & IN_FLIGHT < limit(word)
}

/// Whether there is room and nobody queues, in one comparison: `QUEUED` makes the limit negative.
#[inline]
fn is_open(word: u64) -> bool {
    (word & IN_FLIGHT).cast_signed() < word.cast_signed() >> LIMIT_SHIFT
}

/// The limit and the mark of a queue change only under the pool's lock.
pub(super) struct Permits(AtomicU64);

impl Permits {
    pub(super) fn new(limit: u64) -> Self {
        Self(AtomicU64::new(limit << LIMIT_SHIFT))
    }

    /// Takes one, if one is free and nobody queues.
    #[inline]
    pub(super) fn take(&self) -> bool {
        self.0.fetch_update(Acquire, Relaxed, |word| is_open(word).then_some(word + 1)).is_ok()
    }

    pub(super) fn take_beyond_limit(&self) {
        self.0.fetch_add(1, Acquire);
    }

    pub(super) fn take_for_waiter(&self) -> bool {
        self.0.fetch_update(AcqRel, Acquire, |word| has_room(word).then_some(word + 1)).is_ok()
    }

    /// Tells whether anyone queues for it.
    #[inline]
    pub(super) fn give_back(&self) -> bool {
        self.0.fetch_sub(1, AcqRel) & QUEUED != 0
    }

    /// Keeps the permit if anyone queues, and tells whether it was given back.
    #[inline]
    pub(super) fn give_back_unless_queued(&self) -> bool {
        let give_back = |word| (word & QUEUED == 0).then(|| word - 1);
        self.0.fetch_update(AcqRel, Relaxed, give_back).is_ok()
    }

    /// Tells whether one is free.
    pub(super) fn mark_queued(&self) -> bool {
        has_room(self.0.fetch_or(QUEUED, AcqRel))
    }

    pub(super) fn unmark_queued(&self) {
        self.0.fetch_and(!QUEUED, AcqRel);
    }

    /// Tells whether it has risen.
    pub(super) fn set_limit(&self, new: u64) -> bool {
        let old = limit(self.0.load(Relaxed));
        if new != old {
            self.0.fetch_add(new.wrapping_sub(old) << LIMIT_SHIFT, AcqRel);
        }
        new > old
    }

    pub(super) fn in_flight(&self) -> u64 {
        self.0.load(Relaxed) & IN_FLIGHT
    }

    pub(super) fn available(&self) -> u64 {
        let word = self.0.load(Relaxed);
        limit(word).saturating_sub(word & IN_FLIGHT)
    }
}
