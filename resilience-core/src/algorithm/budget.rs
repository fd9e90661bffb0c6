//! The bucket that keeps further attempts, retries or hedges, a small share of recent calls.
//!
//! Each call earns a percentage of one. The bucket holds a reserve, and on top of that no more than
//! the recent calls have earned, so a healthy past does not pay for a storm. A healthy call only counts
//! itself; the accounts are brought up to date when an attempt is wanted, or on request.

use std::ops::DerefMut;
use std::time::Duration;

use crate::util::clock::{Clock, Nanos};
use crate::util::counters::{Counter, Counters};
use crate::util::sync::Mutex;

/// One attempt, in the hundredths that the bucket counts.
const ATTEMPT: f64 = 100.0;
/// Calls are not dated, so those since the last update may be one burst or hours of calm. This many
/// get the benefit of the doubt, and the others are taken to be spread evenly.
const PRESUMED_RECENT: f64 = 10_000.0;

#[derive(Clone, Copy)]
pub(crate) struct BudgetTerms {
    /// What a call earns.
    pub(crate) percent: u32,
    /// The attempts that it keeps however few calls there are.
    pub(crate) reserve: f64,
    /// What time alone puts back into the reserve, for a function that is seldom called.
    pub(crate) refill_in_a_second: f64,
    /// A call fades with this time constant, so a steady rate counts as this many seconds of calls.
    pub(crate) recent_seconds: f64,
}

pub(crate) struct Budget {
    calls: Counters<Counter>,
    clock: Clock,
    bucket: Mutex<Bucket>,
}

impl Budget {
    pub(crate) fn starting_with(attempts: f64) -> Self {
        let bucket = Bucket { level: attempts * ATTEMPT, recent_calls: 0.0, calls: 0, updated: 0 };
        Self { calls: Counters::default(), clock: Clock::start(), bucket: Mutex::new(bucket) }
    }

    /// Counts a call as it begins: one that is still running has earned its share too.
    #[inline]
    pub(crate) fn count_call(&self) {
        self.calls.count(|calls| calls);
    }

    fn calls(&self) -> u64 {
        self.calls.total(|calls| calls)
    }

    pub(crate) fn try_withdraw(&self, terms: BudgetTerms) -> bool {
        let mut bucket = self.updated(terms);
        let has_one = bucket.level >= ATTEMPT;
        if has_one {
            bucket.level -= ATTEMPT;
        }
        has_one
    }

    pub(crate) fn refund(&self) {
        self.bucket.lock().level += ATTEMPT;
    }

    /// After a denial: forfeits what was earned towards the next attempt.
    pub(crate) fn empty(&self) {
        self.bucket.lock().level = 0.0;
    }

    /// Dates the calls so far, which would otherwise be [presumed recent](PRESUMED_RECENT).
    pub(crate) fn catch_up(&self, terms: BudgetTerms) {
        drop(self.updated(terms));
    }

    fn updated(&self, terms: BudgetTerms) -> impl DerefMut<Target = Bucket> {
        let (calls, now) = (self.calls(), self.clock.now());
        let mut bucket = self.bucket.lock();
        *bucket = bucket.updated(calls, now, terms);
        bucket
    }

    /// Changes nothing, so that being watched does not alter what it pays for.
    #[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it rounds down")]
    pub(crate) fn left(&self, terms: BudgetTerms) -> u32 {
        let (calls, now) = (self.calls(), self.clock.now());
        (self.bucket.lock().updated(calls, now, terms).level / ATTEMPT) as u32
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
    fn updated(&self, calls: u64, now: Nanos, terms: BudgetTerms) -> Self {
        // Another thread may have brought later readings first.
        let (calls, now) = (calls.max(self.calls), now.max(self.updated));
        let new_calls = (calls - self.calls) as f64;
        let seconds = Duration::from_nanos(now - self.updated).as_secs_f64();

        let age = seconds / terms.recent_seconds;
        let newly_recent = new_calls.min(PRESUMED_RECENT).max(new_calls / age.max(1.0));
        let recent_calls = self.recent_calls * (-age).exp() + newly_recent;

        let (share, reserve) = (f64::from(terms.percent), terms.reserve * ATTEMPT);
        let refill = seconds * terms.refill_in_a_second * ATTEMPT;
        let refilled = (self.level + refill).min(reserve).max(self.level);
        let level = (refilled + new_calls * share).min(reserve + recent_calls * share);
        Self { level, recent_calls, calls, updated: now }
    }
}

#[cfg(test)]
mod tests {
    use super::{ATTEMPT, Bucket, BudgetTerms};
    use crate::util::clock::SECOND;

    const TERMS: BudgetTerms =
        BudgetTerms { percent: 20, reserve: 10.0, refill_in_a_second: 1.0, recent_seconds: 10.0 };
    const EMPTY: Bucket = Bucket { level: 0.0, recent_calls: 0.0, calls: 0, updated: 0 };

    #[track_caller]
    fn assert_holds(bucket: &Bucket, attempts: f64) {
        assert!((bucket.level / ATTEMPT - attempts).abs() < 0.01, "{}", bucket.level / ATTEMPT);
    }

    #[test]
    fn each_call_earns_its_share() {
        assert_holds(&EMPTY.updated(500, 0, TERMS), 100.0);
    }

    #[test]
    fn time_alone_refills_only_the_reserve() {
        assert_holds(&EMPTY.updated(0, 3 * SECOND, TERMS), 3.0);
        assert_holds(&EMPTY.updated(0, 3600 * SECOND, TERMS), 10.0);
    }

    #[test]
    fn what_old_calls_earned_fades() {
        assert_holds(&EMPTY.updated(5000, 0, TERMS).updated(5000, 600 * SECOND, TERMS), 10.0);
    }

    #[test]
    fn a_long_busy_time_pays_only_for_its_last_seconds() {
        // An hour at 10,000 calls a second counts as ten seconds of them.
        assert_holds(&EMPTY.updated(36_000_000, 3600 * SECOND, TERMS), 10.0 + 20_000.0);
    }

    #[test]
    fn older_readings_from_another_thread_change_nothing() {
        assert_holds(&EMPTY.updated(500, SECOND, TERMS).updated(400, 0, TERMS), 101.0);
    }
}
