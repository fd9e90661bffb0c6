//! Counts calls, failures and slow calls, and compares those counts with the rates that open a breaker.

use crate::policy::circuit_breaker::settings::CircuitBreakerSettings;
use crate::policy::circuit_breaker::state::Reason;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    pub(crate) calls: u64,
    pub(crate) failures: u64,
    pub(crate) slow: u64,
}

impl Tally {
    /// So many calls that ended alike.
    pub(crate) fn of(calls: u64, failed: bool, slow: bool) -> Self {
        Self { calls, failures: calls * u64::from(failed), slow: calls * u64::from(slow) }
    }

    pub(crate) fn is_clean(self) -> bool {
        self.failures == 0 && self.slow == 0
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.calls += other.calls;
        self.failures += other.failures;
        self.slow += other.slow;
    }

    pub(super) fn subtract(&mut self, other: Self) {
        self.calls -= other.calls;
        self.failures -= other.failures;
        self.slow -= other.slow;
    }

    /// The rate that the bad ones reach among `all` calls, if any. That must be at least one.
    pub(crate) fn breach(self, all: u64, settings: &CircuitBreakerSettings) -> Option<Reason> {
        let Self { calls, failures, slow } = self;
        let reaches = |count: u64, percent: u32| count * 100 >= all * u64::from(percent);
        if reaches(failures, settings.failure_rate) {
            Some(Reason::FailureRate { failures, calls })
        } else if settings.slow_call.is_some() && reaches(slow, settings.slow_call_rate) {
            Some(Reason::SlowCallRate { slow, calls })
        } else {
            None
        }
    }
}
