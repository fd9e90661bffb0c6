//! The tokens that calls can take without the lock, at a high rate.
//!
//! All tokens of one slice share an entry of the log, so only their number matters. While nobody
//! waits, the free tokens are lent to one atomic word until the slice ends. Whoever takes the lock
//! next closes the credit, and logs what was spent at the slice's end, or now if that is sooner.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crate::util::clock::{Clock, Nanos};
use crate::util::sync::AtomicU64;

// The word holds the free tokens, and the held ones above them. It is zero while the credit is closed.
const FIELD: u64 = 0xFFFF_FFFF;
const HELD: u32 = 32;

pub(super) struct Credit {
    word: AtomicU64,
    /// The last moment at which a token may be spent.
    until: AtomicU64,
}

/// The tokens that an open credit began with, free and held.
#[derive(Clone, Copy)]
pub(super) struct CreditLoan(u64);

/// What became of a [`CreditLoan`].
pub(super) struct CreditUse {
    pub(super) held: u64,
    pub(super) spent: u64,
    /// None was spent later than this.
    pub(super) until: Nanos,
}

impl Credit {
    pub(super) fn new() -> Self {
        Self { word: AtomicU64::new(0), until: AtomicU64::new(0) }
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

    /// The time is read before the word that is changed. If that is a later loan's by then, the token
    /// is dated later than it was spent, which is safe.
    #[inline]
    fn subtract_in_time(&self, cost: u64, shift: u32, clock: &Clock) -> bool {
        let has_enough = |word: u64| word >> shift & FIELD >= cost;
        if !has_enough(self.word.load(Relaxed)) {
            return false;
        }
        let now = clock.now();
        let subtract = |word| {
            (has_enough(word) && now <= self.until.load(Relaxed)).then(|| word - (cost << shift))
        };
        self.word.fetch_update(AcqRel, Acquire, subtract).is_ok()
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
        let (free, held) = (word & FIELD, word >> HELD);
        CreditUse { held, spent: lent - free - held, until: self.until.load(Relaxed) }
    }
}
