//! How long calls usually take, learnt from a sample of them.
//!
//! Timing every call would cost two clock reads and a lock. A [`SamplingInterval`] picks the calls to time: all
//! of them in light traffic, where that costs nothing, and few in heavy traffic, where few are enough.

use crate::util::clock::{Nanos, SECOND};
use crate::util::counters::Private;

/// The usual latency is the mean of about this many samples.
const MEMORY: u32 = 500;
const MINUTE: Nanos = 60 * SECOND;

/// What the timed successes have taught. It is handed the time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Latency {
    samples: u32,
    /// The minute of the latest sample.
    minute: u32,
    mean: Nanos,
    /// In that minute, and in the last one before it that had a sample.
    slowest: [Nanos; 2],
}

impl Latency {
    pub(crate) fn learn(&mut self, took: Nanos, now: Nanos) {
        self.samples = (self.samples + 1).min(MEMORY);
        self.mean = toward(self.mean, took, self.samples);
        let minute = u32::try_from(now / MINUTE).unwrap_or(u32::MAX);
        if minute != self.minute {
            (self.minute, self.slowest) = (minute, [0, self.slowest[0]]);
        }
        self.slowest[0] = self.slowest[0].max(took);
    }

    pub(crate) fn samples(&self) -> u32 {
        self.samples
    }

    /// Zero before the first sample.
    pub(crate) fn usual(&self) -> Nanos {
        self.mean
    }

    /// The longest that a call has taken lately.
    pub(crate) fn slowest(&self) -> Nanos {
        self.slowest[0].max(self.slowest[1])
    }

    /// How long a call must run to be beyond anything seen lately. No pause of a few seconds is.
    pub(crate) fn hopeless(&self) -> Nanos {
        self.slowest().saturating_mul(4).max(5 * SECOND)
    }
}

/// One step of a running mean over `count` values.
pub(crate) fn toward(mean: u64, value: u64, count: u32) -> u64 {
    let step = mean.abs_diff(value) / u64::from(count);
    if value > mean { mean + step } else { mean - step }
}

/// How many calls may pass between looks at the clock. It belongs to one thread, or lives under a lock.
///
/// It is earned anew in each period, as a small share of the calls that have ended in it. So when
/// traffic stops or hangs, only that share goes unseen.
#[derive(Default)]
pub(crate) struct SamplingInterval {
    period_ends: Private,
    ended_before_period: Private,
}

impl SamplingInterval {
    const PERIOD: Nanos = SECOND / 4;
    const SHARE: u64 = 32;
    const LONGEST: u64 = 255;

    /// The calls to let pass from `now`, when its owner has seen `ended` calls end in all.
    pub(crate) fn next(&self, ended: u64, now: Nanos) -> u64 {
        if now >= self.period_ends.get() {
            self.period_ends.set(now.saturating_add(Self::PERIOD));
            self.ended_before_period.set(ended);
        }
        (ended.saturating_sub(self.ended_before_period.get()) / Self::SHARE).min(Self::LONGEST)
    }
}

#[cfg(test)]
mod tests {
    use super::{Latency, MINUTE, SamplingInterval};
    use crate::util::clock::SECOND;

    #[test]
    fn the_usual_latency_is_a_mean_that_forgets() {
        let mut latency = Latency::default();
        for seconds in [1, 2, 6] {
            latency.learn(seconds * SECOND, 0);
        }
        assert_eq!(latency.usual(), 3 * SECOND);
        (0..5000).for_each(|_| latency.learn(SECOND, 0));
        assert_eq!(latency.usual() / 1_000_000, 1000);
    }

    #[test]
    fn the_slowest_call_is_kept_for_two_minutes_that_have_calls() {
        let mut latency = Latency::default();
        latency.learn(9 * SECOND, 0);
        latency.learn(SECOND, 60 * MINUTE);
        assert_eq!(latency.slowest(), 9 * SECOND);
        latency.learn(SECOND, 61 * MINUTE);
        assert_eq!(latency.slowest(), SECOND);
    }

    #[test]
    fn calls_go_untimed_only_while_traffic_is_heavy() {
        let interval = SamplingInterval::default();
        assert_eq!([0, 31, 320, 1_000_000].map(|ended| interval.next(ended, 0)), [0, 0, 10, 255]);
        assert_eq!(interval.next(1_000_001, SECOND), 0);
    }
}
