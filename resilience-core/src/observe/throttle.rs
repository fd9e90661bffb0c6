//! Limits how often one kind of log line is written, so that traffic cannot flood the log.

use std::sync::atomic::Ordering::Relaxed;

use crate::util::clock::{Nanos, SECOND};
use crate::util::sync::AtomicU64;

/// The bucket earns one token in this time.
const REFILL: Nanos = 10 * SECOND;

/// A token bucket. It stores only the time at which it will be full again, so it needs no lock.
#[derive(Default)]
pub(crate) struct LogThrottle {
    full_at: AtomicU64,
    suppressed: AtomicU64,
}

impl LogThrottle {
    /// Asks to write a line, from a bucket of `burst` tokens. If it may be written, this gives the
    /// number of lines that were suppressed since the last one.
    pub(crate) fn take_token(&self, now: Nanos, burst: u64) -> Option<u64> {
        let spend = |full_at: Nanos| {
            let has_token = full_at.saturating_sub(now) <= (burst - 1) * REFILL;
            has_token.then(|| full_at.max(now).saturating_add(REFILL))
        };
        if self.full_at.fetch_update(Relaxed, Relaxed, spend).is_ok() {
            Some(self.suppressed.swap(0, Relaxed))
        } else {
            self.suppressed.fetch_add(1, Relaxed);
            None
        }
    }
}
