//! The running state of one timeout: its current limits and its counters.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::TimeoutSettings;
use crate::observe::reporter::Reporter;
use crate::outcome::OutcomeKind;
use crate::outcome::error::{Unavailable, UnavailableKind};
use crate::policy::{Core, Deferred, Policy};
use crate::util::clock::nanos;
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

/// A setting that may be off, which is zero here.
#[derive(Default)]
struct Limit(AtomicU64);

impl Limit {
    #[inline]
    fn get(&self) -> Option<Duration> {
        let limit = self.0.load(Relaxed);
        (limit != 0).then(|| Duration::from_nanos(limit))
    }

    fn set(&self, limit: Option<Duration>) {
        self.0.store(limit.map_or(0, nanos), Relaxed);
    }
}

/// One timeout.
pub struct Timer {
    after: Limit,
    total: Limit,
    idle: Limit,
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

    pub(crate) fn idle(&self) -> Option<Duration> {
        self.idle.get()
    }

    fn take(&self, settings: &TimeoutSettings) {
        self.after.set(settings.after);
        self.total.set(settings.total);
        self.idle.set(settings.idle);
    }

    /// Counts and announces an attempt that was cut short, and makes its error.
    pub(crate) fn expire(&self) -> Unavailable {
        self.counters.count(|counts| &counts.timed_out);
        self.reporter.refuse(None, UnavailableKind::TimedOut, None)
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
        let (after, total, idle, counters) = Default::default();
        let timer = Self { after, total, idle, reporter, counters };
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
