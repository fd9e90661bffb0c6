//! The turns that calls can take without the lock, at a high rate.
//!
//! All turns of one slice share an entry of the log, so only their number matters. While nobody
//! waits, the free turns are lent to one atomic word until the slice ends. Whoever takes the lock
//! next closes the credit, and logs what was spent at the slice's end, or now if that is sooner.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crate::clock::{Clock, Nanos};
use crate::sync::AtomicU64;

// The word holds the free turns and the held ones. It is zero while the credit is closed.
const FREE: u64 = 0xFFFF_FFFF;
const HELD_SHIFT: u32 = 32;
const ONE_HELD: u64 = 1 << HELD_SHIFT;

pub(super) struct Credit {
    word: AtomicU64,
    /// The last moment at which a turn may be spent.
    until: AtomicU64,
}

/// The turns that an open credit began with, free and held.
#[derive(Clone, Copy)]
pub(super) struct Loan(u64);

/// What became of a [`Loan`].
pub(super) struct Used {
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
    pub(super) fn spend(&self, clock: &Clock) -> bool {
        self.subtract_in_time(1, FREE, clock)
    }

    /// A held turn has no date, so it can be taken even after the slice has ended.
    #[inline]
    pub(super) fn hold(&self) -> bool {
        let hold = |word| (word & FREE != 0).then(|| word - 1 + ONE_HELD);
        self.word.fetch_update(Acquire, Relaxed, hold).is_ok()
    }

    #[inline]
    pub(super) fn spend_held(&self, clock: &Clock) -> bool {
        self.subtract_in_time(ONE_HELD, !FREE, clock)
    }

    /// The time is read before the word that is changed. If that is a later loan's by then, the turn
    /// is dated later than it was spent, which is safe.
    #[inline]
    fn subtract_in_time(&self, one: u64, field: u64, clock: &Clock) -> bool {
        if self.word.load(Relaxed) & field == 0 {
            return false;
        }
        let now = clock.now();
        let subtract =
            |word| (word & field != 0 && now <= self.until.load(Relaxed)).then(|| word - one);
        self.word.fetch_update(AcqRel, Acquire, subtract).is_ok()
    }

    /// Called under the lock, on a closed credit. `free + held` is at most the rate, so it fits.
    pub(super) fn open(&self, free: u64, held: u64, until: Nanos) -> Option<Loan> {
        (free > 0).then(|| {
            self.until.store(until, Relaxed);
            self.word.store((held << HELD_SHIFT) | free, Release);
            Loan(free + held)
        })
    }

    /// Called under the lock.
    pub(super) fn close(&self, Loan(lent): Loan) -> Used {
        let word = self.word.swap(0, AcqRel);
        let (free, held) = (word & FREE, word >> HELD_SHIFT);
        Used { held, spent: lent - free - held, until: self.until.load(Relaxed) }
    }
}
