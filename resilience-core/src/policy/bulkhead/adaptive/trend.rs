//! Tells a queue that grows from lateness that levels off.
//!
//! Slower work, a mix of fast and slow calls, and a fixed number of callers all make calls late, and
//! then stay as they are. Only when more is sent than served do the latency and the calls in flight
//! rise together, again and again.

use super::cohort::Cohort;
use super::tuning::{FEWEST_IN_FLIGHT, GROWTH_SHARE, RISE_PERCENT, RISES};
use crate::util::clock::Nanos;

/// The course of cohorts that were all late.
#[derive(Clone, Copy, Debug)]
pub(super) struct QueueTrend {
    /// The calls in flight before the first rise.
    start: u64,
    rises: u32,
    /// These two are as of the latest rise.
    latency: Nanos,
    in_flight: u64,
}

impl QueueTrend {
    pub(super) fn from(latency: Nanos, in_flight: u64) -> Self {
        Self { start: in_flight, rises: 0, latency, in_flight }
    }

    /// The trend after a cohort that has been answered.
    pub(super) fn then(self, cohort: &Cohort, latency: Nanos, in_flight: u64) -> Self {
        // A cohort that is slower, but not yet by enough, keeps the trend. Any other starts a new one.
        let is_still_rising = !cohort.has_answer_within(self.latency) && latency > self.latency;
        let otherwise = if is_still_rising { self } else { Self::from(latency, in_flight) };
        self.risen(cohort, latency, in_flight).unwrap_or(otherwise)
    }

    /// The trend after a cohort that takes at least `latency`, if that is a rise. A queue that has grown holds
    /// up every call, while by chance alone some would be as fast as before.
    pub(super) fn risen(self, cohort: &Cohort, latency: Nanos, in_flight: u64) -> Option<Self> {
        let is_rise = is_slower(latency, self.latency)
            && !cohort.has_answer_within(self.latency)
            && in_flight >= self.in_flight + (self.in_flight / GROWTH_SHARE).max(FEWEST_IN_FLIGHT);
        is_rise.then_some(Self { rises: self.rises + 1, latency, in_flight, ..self })
    }

    pub(super) fn is_queue(self) -> bool {
        self.rises >= RISES
    }

    pub(super) fn start(self) -> u64 {
        self.start
    }

    pub(super) fn latency(self) -> Nanos {
        self.latency
    }
}

fn is_slower(latency: Nanos, than: Nanos) -> bool {
    latency.saturating_mul(100) >= than.saturating_mul(RISE_PERCENT)
}
