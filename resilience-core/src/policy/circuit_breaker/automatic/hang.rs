//! Finds a hang: no call gets an answer, and several have waited far longer than usual.
//!
//! Only the calls since the latest answer matter, and of those only the first few. So it keeps a few
//! start times, however many calls are running.

use super::tuning;
use crate::algorithm::latency::Latency;
use crate::call::gate::Watch;
use crate::policy::circuit_breaker::settings::CircuitBreakerSettings;
use crate::settings::Timing;
use crate::util::clock::{Nanos, nanos};

/// How long calls must have waited to count as hung. `None` where they never do.
#[derive(Clone, Copy, Default)]
pub(crate) struct HangThreshold {
    pub(crate) running: Option<Nanos>,
    dropped: Option<Nanos>,
}

impl HangThreshold {
    /// `latency` is `None` before the first success.
    pub(crate) fn of(settings: &CircuitBreakerSettings, latency: Option<&Latency>) -> Self {
        match settings.hang {
            Timing::Off => Self::default(),
            Timing::Fixed(wait) => Self { running: Some(nanos(wait)), dropped: Some(nanos(wait)) },
            // A dropped call can be evaluated sooner: nobody has any use for its answer.
            Timing::Auto => Self {
                running: latency.map(Latency::hopeless),
                dropped: latency.map(|latency| {
                    latency
                        .usual()
                        .saturating_mul(tuning::DROPPED_FACTOR)
                        .max(tuning::DROPPED_AT_LEAST)
                }),
            },
        }
    }

    /// Whether a call that is dropped after this wait had hung.
    pub(crate) fn blames_drop(self, watch: Watch, waited: Nanos) -> bool {
        watch != Watch::Never && self.dropped.is_some_and(|limit| waited >= limit)
    }
}

/// The calls that have had no answer since any call last had one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HangDetector {
    /// When the oldest of those that are still running began.
    starts: [Nanos; tuning::HUNG_CALLS],
    running: u8,
    /// Those that were dropped as hung.
    abandoned: u8,
}

impl HangDetector {
    pub(crate) fn begin(&mut self, began: Nanos) {
        if let Some(free) = self.starts.get_mut(usize::from(self.running)) {
            *free = began;
            self.running += 1;
        }
    }

    /// A call has ended without an answer.
    pub(crate) fn end(&mut self, began: Nanos) {
        let starts = &mut self.starts[..usize::from(self.running)];
        if let Some(index) = starts.iter().position(|&start| start == began) {
            starts[index..].rotate_left(1);
            self.running -= 1;
        }
    }

    pub(crate) fn abandon(&mut self) {
        self.abandoned = self.abandoned.saturating_add(1);
    }

    pub(crate) fn is_ailing(&self) -> bool {
        self.abandoned > 0
    }

    pub(crate) fn hear_answer(&mut self) {
        (self.running, self.abandoned) = (0, 0);
    }

    /// The calls that have hung, if they are enough to suspect the dependency.
    pub(crate) fn hung_calls(&self, now: Nanos, hang_threshold: HangThreshold) -> Option<u64> {
        let is_overdue = |start: &&Nanos| {
            hang_threshold.running.is_some_and(|limit| now.saturating_sub(**start) >= limit)
        };
        let overdue = self.starts[..usize::from(self.running)].iter().filter(is_overdue).count();
        let hung = overdue + usize::from(self.abandoned);
        // A running call counts twice, and a dropped one once.
        (hung + overdue >= 2 * tuning::HUNG_CALLS).then_some(hung as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::clock::SECOND;

    const MS: Nanos = SECOND / 1000;

    fn threshold(took: Nanos) -> HangThreshold {
        let mut latency = Latency::default();
        latency.learn(took, 0);
        HangThreshold::of(&CircuitBreakerSettings::AUTOMATIC, Some(&latency))
    }

    fn detector(running: u64, dropped: u32) -> HangDetector {
        let mut hangs = HangDetector::default();
        (0..running).for_each(|began| hangs.begin(began));
        (0..dropped).for_each(|_| hangs.abandon());
        hangs
    }

    #[test]
    fn the_threshold_follows_the_latency_above_a_floor() {
        for (took, running, dropped) in [(MS, 5000, 10), (10 * SECOND, 40_000, 30_000)] {
            let threshold = threshold(took);
            assert_eq!(threshold.running, Some(running * MS));
            assert!(threshold.blames_drop(Watch::Closely, dropped * MS));
            assert!(!threshold.blames_drop(Watch::Closely, dropped * MS - 1));
        }
    }

    #[test]
    fn nothing_hangs_before_the_first_success_or_on_a_server() {
        let unknown = HangThreshold::of(&CircuitBreakerSettings::AUTOMATIC, None);
        assert_eq!(detector(9, 0).hung_calls(Nanos::MAX, unknown), None);
        assert!(!unknown.blames_drop(Watch::Closely, Nanos::MAX));
        assert!(!threshold(MS).blames_drop(Watch::Never, Nanos::MAX));
    }

    #[test]
    fn a_dropped_call_counts_half_as_much_as_a_running_one() {
        for (running, dropped, hung) in
            [(5, 0, Some(5)), (4, 1, None), (4, 2, Some(6)), (0, 9, None), (0, 10, Some(10))]
        {
            assert_eq!(detector(running, dropped).hung_calls(6 * SECOND, threshold(MS)), hung);
        }
    }

    #[test]
    fn a_call_counts_only_once_it_has_waited_and_until_it_ends() {
        let mut hangs = detector(5, 0);
        assert_eq!(hangs.hung_calls(5 * SECOND + 3, threshold(MS)), None);
        assert_eq!(hangs.hung_calls(5 * SECOND + 4, threshold(MS)), Some(5));
        hangs.end(2);
        assert_eq!(hangs.hung_calls(6 * SECOND, threshold(MS)), None);
    }

    #[test]
    fn one_answer_clears_all_the_evidence() {
        let mut hangs = detector(5, 10);
        hangs.hear_answer();
        assert_eq!(hangs.hung_calls(6 * SECOND, threshold(MS)), None);
    }
}
