//! The running state of one timeout: its current limits and its counters.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::TimeoutSettings;
use crate::observe::reporter::Reporter;
use crate::outcome::OutcomeKind;
use crate::outcome::error::Unavailable;
use crate::policy::{Core, Deferred, Policy};
use crate::util::clock::{Nanos, nanos};
use crate::util::counters::{Counter, Counters};
use crate::util::sync::AtomicU64;

#[derive(Default)]
struct TimeoutCounts {
    successes: Counter,
    failures: Counter,
    ignored: Counter,
    timed_out: Counter,
}

/// A timeout's counters.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TimeoutStats {
    /// All attempts that succeeded in time.
    pub successes: u64,
    /// All attempts that failed in time.
    pub failures: u64,
    /// All attempts that ended in time, in an ignored error.
    pub ignored: u64,
    /// All attempts, calls and streams that were cut short.
    pub timed_out: u64,
}

/// A setting that may be off.
#[derive(Default)]
struct Limit(AtomicU64);

const OFF: Nanos = Nanos::MAX;

impl Limit {
    #[inline]
    fn get(&self) -> Option<Duration> {
        let limit = self.0.load(Relaxed);
        (limit != OFF).then(|| Duration::from_nanos(limit))
    }

    fn set(&self, limit: Option<Duration>) {
        self.0.store(limit.map_or(OFF, nanos), Relaxed);
    }

    /// A copy, lowered to what a call has computed.
    fn lowered_to(&self, computed: Option<Duration>) -> Self {
        let computed = computed.map_or(OFF, |time| nanos(time).min(OFF - 1));
        Self(AtomicU64::new(self.0.load(Relaxed).min(computed)))
    }
}

/// The settings that can cut a call short.
#[derive(Clone, Copy)]
pub(crate) enum TimeLimit {
    After,
    Total,
    Idle,
    Lifetime,
}

/// One timeout.
pub struct Timer {
    after: Limit,
    total: Limit,
    idle: Limit,
    lifetime: Limit,
    /// Whether each call gives its `after`, and its `total`.
    computes: [bool; 2],
    reporter: Arc<Reporter>,
    counters: Counters<TimeoutCounts>,
}

impl Timer {
    #[inline]
    pub(crate) fn after(&self) -> Option<Duration> {
        self.after.get()
    }

    #[inline]
    pub(crate) fn total(&self) -> Option<Duration> {
        self.total.get()
    }

    /// Whether it refuses an attempt before any gate. Only a computed `after` can.
    #[inline]
    pub(crate) fn leaves_no_time(&self) -> bool {
        self.after.0.load(Relaxed) == 0
    }

    pub(crate) fn idle(&self) -> Option<Duration> {
        self.idle.get()
    }

    pub(crate) fn lifetime(&self) -> Option<Duration> {
        self.lifetime.get()
    }

    pub(crate) fn is_computed(&self) -> bool {
        self.computes.contains(&true)
    }

    /// The timeout of one call, which counts for this one. A value is used only if its setting is computed.
    #[must_use]
    pub fn for_call(&self, after: Duration, total: Duration) -> Self {
        let [after, total] = [self.computes[0].then_some(after), self.computes[1].then_some(total)];
        Self {
            after: self.after.lowered_to(after),
            total: self.total.lowered_to(total),
            idle: self.idle.lowered_to(None),
            lifetime: self.lifetime.lowered_to(None),
            computes: self.computes,
            reporter: Arc::clone(&self.reporter),
            counters: self.counters.clone(),
        }
    }

    fn take(&self, settings: &TimeoutSettings) {
        self.after.set(settings.after);
        self.total.set(settings.total);
        self.idle.set(settings.idle);
        self.lifetime.set(settings.lifetime);
    }

    /// Counts and announces an attempt that was cut short, and makes its error.
    pub(crate) fn expire(&self, limit: TimeLimit, key: Option<&str>) -> Unavailable {
        self.counters.count(|counts| &counts.timed_out);
        let (name, length) = match limit {
            TimeLimit::After => ("after", self.after()),
            TimeLimit::Total => ("total", self.total()),
            TimeLimit::Idle => ("idle", self.idle()),
            TimeLimit::Lifetime => ("lifetime", self.lifetime()),
        };
        let error = self.reporter.time_out(key, name, length);
        if self.leaves_no_time() { error.with_no_time() } else { error }
    }

    #[inline]
    pub(crate) fn count_in_time(&self, outcome: OutcomeKind) {
        self.counters.count(|counts| match outcome {
            OutcomeKind::Success => &counts.successes,
            OutcomeKind::Ignored => &counts.ignored,
            _ => &counts.failures,
        });
    }
}

impl Policy for TimeoutSettings {
    type Stats = TimeoutStats;
    type Core = Timer;
}

impl Core<TimeoutSettings> for Timer {
    fn new(settings: &TimeoutSettings, reporter: Arc<Reporter>, _keyed: bool) -> Self {
        let (after, total, idle, lifetime, counters) = Default::default();
        let computes = [settings.is_after_computed, settings.is_total_computed];
        let timer = Self { after, total, idle, lifetime, computes, reporter, counters };
        timer.take(settings);
        timer
    }

    fn reconfigure(&self, settings: &TimeoutSettings, _deferred: &mut Deferred) {
        self.take(settings);
    }

    fn stats(&self, _keys: &[&Self]) -> TimeoutStats {
        TimeoutStats {
            successes: self.counters.total(|counts| &counts.successes),
            failures: self.counters.total(|counts| &counts.failures),
            ignored: self.counters.total(|counts| &counts.ignored),
            timed_out: self.counters.total(|counts| &counts.timed_out),
        }
    }
}
