//! The baseline: how long a call takes when the dependency has no queue.
//!
//! It follows the mean latency down at once, and up slowly. So a queue that builds within seconds
//! stands out against it, while a dependency that stays slower becomes normal within minutes.

use super::tuning::{
    BASELINE_RISE, BASELINE_SAMPLES, FINEST_LATENCY, HARMLESS_WAIT, LATE_FACTOR, TARGET_PERCENT,
};
use crate::algorithm::latency::Latency;
use crate::util::clock::Nanos;

#[derive(Debug, Default)]
pub(super) struct Baseline {
    latency: Latency,
    unloaded: Option<Nanos>,
    last_sample: Nanos,
    held_until: Nanos,
}

impl Baseline {
    /// A baseline that is known from a measurement.
    pub(super) fn of(unloaded: Nanos) -> Self {
        Self { unloaded: Some(unloaded), ..Self::default() }
    }

    pub(super) fn learn(&mut self, took: Nanos, now: Nanos) {
        self.latency.learn(took, now);
        let passed = now.saturating_sub(std::mem::replace(&mut self.last_sample, now));
        let usual = self.latency.usual();
        self.unloaded = match (self.latency.samples(), self.unloaded) {
            (..BASELINE_SAMPLES, known) => known,
            (_, Some(unloaded)) if now < self.held_until => Some(unloaded.min(usual)),
            (_, Some(unloaded)) if unloaded < usual => {
                Some(unloaded + (usual - unloaded) / (BASELINE_RISE / passed.max(1)).max(1))
            }
            _ => Some(usual),
        };
    }

    /// Keeps it from rising for a while. Its latest samples have met a queue, and so may the next.
    pub(super) fn hold(&mut self, now: Nanos) {
        self.held_until = now.saturating_add(BASELINE_RISE);
        self.last_sample = now;
    }

    pub(super) fn is_known(&self) -> bool {
        self.unloaded.is_some()
    }

    /// The latency that a limit aims at: a short queue, which keeps the dependency busy.
    pub(super) fn target(&self) -> Nanos {
        self.unloaded.unwrap_or(0).max(FINEST_LATENCY).saturating_mul(TARGET_PERCENT) / 100
    }

    /// A call that takes longer is late.
    pub(super) fn late(&self) -> Nanos {
        self.unloaded.unwrap_or(0).saturating_mul(LATE_FACTOR).max(HARMLESS_WAIT)
    }
}

#[cfg(test)]
mod tests {
    use super::Baseline;
    use crate::util::clock::SECOND;

    const MS: u64 = SECOND / 1000;

    /// The target after 3,000 answers that take `millis`, a millisecond apart.
    fn target_after(mut baseline: Baseline, millis: u64) -> u64 {
        (0..3000).for_each(|now| baseline.learn(millis * MS, now * MS));
        baseline.target() / MS
    }

    #[test]
    fn it_falls_at_once_and_rises_slowly() {
        assert_eq!(target_after(Baseline::of(100 * MS), 20), 50);
        assert!((251..400).contains(&target_after(Baseline::of(100 * MS), 1000)));
    }

    #[test]
    fn it_does_not_rise_just_after_a_limit() {
        let mut baseline = Baseline::of(100 * MS);
        baseline.hold(0);
        assert_eq!(target_after(baseline, 1000), 250);
    }
}
