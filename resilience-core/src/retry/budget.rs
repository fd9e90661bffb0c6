//! The bucket that keeps retries a small share of recent calls.
//!
//! Each call earns a percentage of a retry. The bucket holds a reserve, and on top of that no more
//! than the recent calls have earned, so a healthy past does not pay for a storm. A healthy call only
//! counts itself; the accounts are brought up to date when a retry is wanted.

use std::time::Duration;

use crate::clock::{Clock, Nanos};
use crate::counters::{Counter, Counters};
use crate::sync::Mutex;

/// One retry, in the hundredths that the bucket counts.
const RETRY: f64 = 100.0;
const RESERVE: f64 = 100.0 * RETRY;
/// What time alone puts back into the reserve, for a function that is seldom called.
const REFILL_IN_A_SECOND: f64 = RETRY;
/// A call fades with this time constant, so a steady rate counts as this many seconds of calls.
const RECENT_SECONDS: f64 = 10.0;
/// Calls are not dated, so those since the last update may be one burst or hours of calm. This many
/// get the benefit of the doubt, and the others are taken to be spread evenly.
const PRESUMED_RECENT: f64 = 10_000.0;

pub(super) struct Budget {
    calls: Counters<Counter>,
    clock: Clock,
    bucket: Mutex<Bucket>,
}

impl Budget {
    pub(super) fn new() -> Self {
        let bucket = Bucket { level: RESERVE, recent_calls: 0.0, calls: 0, updated: 0 };
        Self { calls: Counters::default(), clock: Clock::start(), bucket: Mutex::new(bucket) }
    }

    /// Counts a call as it begins: one that is still running has earned its share too.
    #[inline]
    pub(super) fn count_call(&self) {
        self.calls.count(|calls| calls);
    }

    pub(super) fn try_withdraw(&self, percent: u32) -> bool {
        let (calls, now) = (self.calls.total(|calls| calls), self.clock.now());
        let mut bucket = self.bucket.lock();
        *bucket = bucket.updated(calls, now, percent);
        let has_one = bucket.level >= RETRY;
        if has_one {
            bucket.level -= RETRY;
        }
        has_one
    }

    /// Changes nothing, so that being watched does not alter what is retried.
    #[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it rounds down")]
    pub(super) fn retries_left(&self, percent: u32) -> u32 {
        let (calls, now) = (self.calls.total(|calls| calls), self.clock.now());
        (self.bucket.lock().updated(calls, now, percent).level / RETRY) as u32
    }
}

struct Bucket {
    level: f64,
    recent_calls: f64,
    /// All calls that had begun when it was `updated`.
    calls: u64,
    updated: Nanos,
}

impl Bucket {
    #[allow(clippy::cast_precision_loss, reason = "the count of new calls need not be exact")]
    fn updated(&self, calls: u64, now: Nanos, percent: u32) -> Self {
        // Another thread may have brought later readings first.
        let (calls, now) = (calls.max(self.calls), now.max(self.updated));
        let new_calls = (calls - self.calls) as f64;
        let seconds = Duration::from_nanos(now - self.updated).as_secs_f64();

        let age = seconds / RECENT_SECONDS;
        let newly_recent = new_calls.min(PRESUMED_RECENT).max(new_calls / age.max(1.0));
        let recent_calls = self.recent_calls * (-age).exp() + newly_recent;

        let share = f64::from(percent);
        let refilled = (self.level + seconds * REFILL_IN_A_SECOND).min(RESERVE).max(self.level);
        let level = (refilled + new_calls * share).min(RESERVE + recent_calls * share);
        Self { level, recent_calls, calls, updated: now }
    }
}
