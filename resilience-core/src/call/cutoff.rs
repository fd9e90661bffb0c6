//! The deadline that a call's callers have set.
//!
//! Like the news in `callers`, it lives in a thread-local, which its owner sets for each poll.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::Instant;

use crate::util::clock::{self, Nanos, nanos};

/// Longer deadlines are this long, which can be added to any `Instant`.
const LONGEST: Duration = Duration::from_secs(30 * 365 * 86_400);
/// What a timer can tell apart.
const TICK: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline {
    pub(crate) at: Instant,
    length: Nanos,
}

impl Deadline {
    pub(crate) fn after(length: Duration) -> Self {
        let length = length.min(LONGEST);
        Self { at: clock::now() + length, length: nanos(length) }
    }

    pub(crate) fn remaining(self) -> Duration {
        self.at - clock::now()
    }

    #[inline(never)]
    pub(crate) fn has_passed(self) -> bool {
        clock::now() >= self.at
    }

    /// Others who know of it act a little early or late: a server that gives up, a client that leaves.
    pub(super) fn is_passing(self) -> bool {
        self.remaining() <= Duration::from_nanos(self.length / 10).max(TICK)
    }

    /// Whether what began then had at least half of its length.
    pub(super) fn leaves_half_from(self, began: Instant) -> bool {
        nanos(self.at - began) >= self.length / 2
    }

    /// Makes it known to the calls further in, until the scope is dropped.
    #[inline]
    pub(crate) fn enter(self) -> Scope {
        let outer = current();
        set(Some(outer.filter(|outer| outer.at <= self.at).unwrap_or(self)));
        Scope { outer }
    }
}

/// It must not span an `await`.
pub(crate) struct Scope {
    outer: Option<Deadline>,
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        set(self.outer);
    }
}

// It has no destructor, so it works while the thread ends.
thread_local! {
    static EARLIEST: Cell<Option<Deadline>> = const { Cell::new(None) };
}

/// The earliest deadline of those who are polling this code.
#[inline]
pub(crate) fn current() -> Option<Deadline> {
    EARLIEST.try_with(Cell::get).unwrap_or(None)
}

#[inline]
fn set(deadline: Option<Deadline>) {
    let _ = EARLIEST.try_with(|earliest| earliest.set(deadline));
}

/// Whether a call that fails now may have failed for that deadline.
pub(super) fn is_passing() -> bool {
    current().is_some_and(Deadline::is_passing)
}
