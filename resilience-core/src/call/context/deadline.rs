//! A moment by which work must end, and how long the work had.

use std::time::Duration;

use once_cell::sync::Lazy;
use tokio::time::Instant;

use crate::outcome::error::{Origins, Unavailable, UnavailableKind};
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
    pub(crate) fn is_passing(self) -> bool {
        self.remaining() <= Duration::from_nanos(self.length / 10).max(TICK)
    }

    /// Whether what began then had at least half of its length.
    pub(crate) fn leaves_half_from(self, began: Instant) -> bool {
        nanos(self.at - began) >= self.length / 2
    }

    /// The error of work that a deadline has stopped.
    pub(crate) fn error() -> Unavailable {
        static ORIGINS: Lazy<Origins> = Lazy::new(|| Origins::of("deadline"));
        ORIGINS.error(UnavailableKind::TimedOut, None)
    }
}
