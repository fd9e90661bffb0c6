//! Tells a queue that grows from lateness that levels off.
//!
//! Slower work, a mix of quick and slow calls, and a fixed number of callers all make calls late, and
//! then stay as they are. Only when more is sent than served do the latency and the calls in flight
//! rise together, again and again.

use super::cohort::Cohort;
use crate::util::clock::Nanos;

/// One rise may be chance, or a second pool of callers.
const RISES: u32 = 2;
/// Chance alone moves the calls in flight by so many.
const NOISE: u64 = 8;

/// The course of cohorts that were all late.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trend {
    /// The calls in flight before the first rise.
    start: u64,
    rises: u32,
    /// These two are as of the latest rise.
    latency: Nanos,
    in_flight: u64,
}

impl Trend {
    pub(super) fn from(latency: Nanos, in_flight: u64) -> Self {
        Self { start: in_flight, rises: 0, latency, in_flight }
    }

    /// With a cohort that has been answered.
    pub(super) fn then(self, cohort: &Cohort, latency: Nanos, in_flight: u64) -> Self {
        let is_level = !is_slower(latency, self.latency) && !is_slower(self.latency, latency);
        let has_outwaited = !cohort.has_answer_within(self.latency) && latency > self.latency;
        let level = if is_level || has_outwaited { self } else { Self::from(latency, in_flight) };
        self.risen(cohort, latency, in_flight).unwrap_or(level)
    }

    /// With a cohort that takes at least `latency`, if that is a rise. A queue that has grown holds
    /// up every call, while by chance alone some would be as quick as before.
    pub(super) fn risen(self, cohort: &Cohort, latency: Nanos, in_flight: u64) -> Option<Self> {
        let is_rise = is_slower(latency, self.latency)
            && !cohort.has_answer_within(self.latency)
            && in_flight >= self.in_flight + (self.in_flight / 4).max(NOISE);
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
    latency / 7 >= than / 5
}
