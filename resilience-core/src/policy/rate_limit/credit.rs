//! The tokens that calls can take without the lock, at a high rate.
//!
//! All tokens of one slice share an entry of the log, so only their number matters. While nobody
//! waits, the free tokens are lent to one atomic word until the slice ends. Whoever takes the lock
//! next closes the credit, and logs what was spent at the slice's end, or now if that is sooner.
//!
//! A call reads the clock only to see that the slice has not ended. At a very high rate, only the call
//! that completes a *batch* of tokens does so, which dates the whole batch. A batch that is unfinished when
//! the credit is closed is dated then. That is late, and so safe.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crate::util::clock::{Clock, Nanos, SECOND};
use crate::util::sync::AtomicU64;

// The word holds the free tokens, and the held ones above them. It is zero while the credit is closed.
const FIELD: u64 = 0xFFFF_FFFF;
const HELD: u32 = 32;

/// A batch is at most one such part of the rate, and at most so many tokens. It is a power of two.
const BATCH: u64 = 1024;

/// With fewer tokens a second than this, the clock costs too little to give up exact dates for.
const BATCHED_RATE: u64 = 100_000;

pub(super) struct Credit {
    word: AtomicU64,
    /// The last moment at which a token may be spent.
    until: AtomicU64,
    /// The tokens of a batch, less one.
    batch_mask: AtomicU64,
}

/// The tokens that an open credit began with, free and held.
#[derive(Clone, Copy)]
pub(super) struct CreditLoan(u64);

/// What became of a [`CreditLoan`].
pub(super) struct CreditUse {
    pub(super) held: u64,
    /// The tokens that were spent by `until`.
    pub(super) dated: u64,
    pub(super) until: Nanos,
    /// The tokens that may have been spent later.
    pub(super) undated: u64,
}

impl Credit {
    pub(super) fn new() -> Self {
        Self { word: AtomicU64::new(0), until: AtomicU64::new(0), batch_mask: AtomicU64::new(0) }
    }

    #[inline]
    pub(super) fn spend(&self, cost: u64, clock: &Clock) -> bool {
        self.subtract_in_time(cost, 0, clock)
    }

    /// A held token has no date, so it can be taken even after the slice has ended.
    #[inline]
    pub(super) fn hold(&self, cost: u64) -> bool {
        let hold = |word| (word & FIELD >= cost).then(|| word - cost + (cost << HELD));
        self.word.fetch_update(Acquire, Relaxed, hold).is_ok()
    }

    #[inline]
    pub(super) fn spend_held(&self, cost: u64, clock: &Clock) -> bool {
        self.subtract_in_time(cost, HELD, clock)
    }

    /// The time is read after the word, so it is later than all tokens that the word shows as spent.
    #[inline]
    fn subtract_in_time(&self, cost: u64, shift: u32, clock: &Clock) -> bool {
        let subtract = |word: u64| {
            let completes_batch = cost > unspent(word) & self.batch_mask.load(Relaxed);
            let is_late = || completes_batch && clock.now() > self.until.load(Relaxed);
            (word >> shift & FIELD >= cost && !is_late()).then(|| word - (cost << shift))
        };
        self.word.fetch_update(AcqRel, Acquire, subtract).is_ok()
    }

    /// Called under the lock, on a closed credit.
    pub(super) fn set_rate(&self, rate: u64, per: Nanos) {
        let is_batched = rate * SECOND / BATCHED_RATE >= per;
        let batch = if is_batched { (rate / BATCH).clamp(1, BATCH) } else { 1 };
        self.batch_mask.store((1 << batch.ilog2()) - 1, Relaxed);
    }

    /// Called under the lock, on a closed credit. `free + held` is at most the rate, so it fits.
    pub(super) fn open(&self, free: u64, held: u64, until: Nanos) -> Option<CreditLoan> {
        (free > 0).then(|| {
            self.until.store(until, Relaxed);
            self.word.store((held << HELD) | free, Release);
            CreditLoan(free + held)
        })
    }

    /// Called under the lock.
    pub(super) fn close(&self, CreditLoan(lent): CreditLoan) -> CreditUse {
        let word = self.word.swap(0, AcqRel);
        let spent = lent - unspent(word);
        let undated = spent.min(!unspent(word) & self.batch_mask.load(Relaxed));
        CreditUse {
            held: word >> HELD,
            dated: spent - undated,
            until: self.until.load(Relaxed),
            undated,
        }
    }
}

/// The free and the held tokens of a word. A batch ends where they fall below a multiple of its size.
#[inline]
fn unspent(word: u64) -> u64 {
    (word & FIELD) + (word >> HELD)
}
