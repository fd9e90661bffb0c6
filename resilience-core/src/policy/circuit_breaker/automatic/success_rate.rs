//! How often calls succeed, and whether successes are staying away.
//!
//! One busy caller can produce any number of failures and dropped calls, so they do not prove an
//! outage. Missing successes do. This learns the mean gap between successes, and the longest recent
//! gap, as traffic can come in bursts. It compares both with the *lateness*: the time since the
//! latest success, plus a backlog.
//!
//! The backlog is a CUSUM chart. Each gap adds what it has above twice the mean, and takes off what it
//! has below. So it stays near zero until successes have fallen to less than half of their usual rate.

use std::time::Duration;

use super::tuning;
use crate::util::clock::{Nanos, SECOND};

/// Successes that are closer than this are dated together.
const BATCH: Nanos = SECOND / 10;

/// Its floats are in seconds. Successes can be counted without it, and dated later.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SuccessRate {
    /// Recent successes and the time that they took to come. Both decay.
    count: f64,
    span: f64,
    /// When the current gap began, not counting the time in which no call was admitted.
    gap_began: Nanos,
    backlog: f32,
    /// In this period, and in the one before.
    longest_gaps: [f32; 2],
    /// The traffic in this period, and since the latest failure. A gap counts as a second at most.
    period_traffic: f32,
    clean_traffic: f32,
    /// Whether calls failed during the longest gap.
    may_be_outage: bool,
    /// Successes that ended before `undated_until`. Below zero, the next ones are cancelled.
    undated: i32,
    undated_until: Nanos,
    /// All that were ever dated, as far as they fit.
    total: u8,
}

impl SuccessRate {
    /// Counts one success, and dates it if the time is known and that is worth the work.
    #[inline]
    pub(crate) fn record(&mut self, now: Option<Nanos>) {
        match now.filter(|now| now.saturating_sub(self.gap_began) >= BATCH) {
            Some(now) => {
                self.update(now);
                self.count(1, now);
                self.update(now);
            }
            None => self.count(1, now.unwrap_or(Nanos::MAX)),
        }
    }

    /// Counts successes that ended before `until`. The next [`Self::update`] dates them.
    pub(crate) fn count(&mut self, successes: u64, until: Nanos) {
        self.undated = self.undated.saturating_add(successes.try_into().unwrap_or(i32::MAX));
        self.undated_until = until;
    }

    /// Takes a success back, for a stream that opened and then failed.
    pub(crate) fn cancel_one(&mut self) {
        self.undated = (self.undated - 1).max(-tuning::MOST_CANCELLED);
    }

    /// A call has failed, or the breaker has opened.
    pub(crate) fn note_failure(&mut self) {
        self.clean_traffic = -1.0;
    }

    /// Leaves a cooldown out of the current gap.
    pub(crate) fn skip(&mut self, time: Nanos) {
        self.gap_began = self.gap_began.saturating_add(time);
    }

    /// Sets the lateness to zero, because calls are only now let in again. The current gap goes on.
    pub(crate) fn restart(&mut self, now: Nanos) {
        self.update(now);
        self.gap_began = self.gap_began.min(now);
        self.backlog = -seconds(now - self.gap_began);
    }

    /// Dates the successes that were only counted.
    #[inline]
    pub(crate) fn update(&mut self, now: Nanos) {
        if self.undated > 0 {
            self.date(now);
        }
    }

    #[allow(clippy::cast_precision_loss, reason = "an estimate")]
    fn date(&mut self, now: Nanos) {
        let (successes, ended) = (std::mem::take(&mut self.undated), self.undated_until.min(now));
        // The time before the first call is no gap.
        let elapsed = if self.total == 0 { 0 } else { ended.saturating_sub(self.gap_began) };
        let (least, most) = tuning::GAP_BOUNDS.into_inner();
        let most = (tuning::GAP_GROWTH * self.longest_gap()).clamp(least, most);
        let gap = (seconds(elapsed) / successes as f32).min(most);
        let span = gap * successes as f32;
        self.gap_began = ended;
        self.total = self.total.saturating_add(successes.try_into().unwrap_or(u8::MAX));
        let allowed = tuning::BACKLOG_ABOVE * self.mean_gap() * successes as f32;
        self.backlog = (self.backlog + span - allowed).max(0.0);

        let kept = 1.0 - (f64::from(span) / tuning::RATE_MEMORY).min(tuning::RATE_STEP);
        self.count = self.count * kept + f64::from(successes);
        self.span = self.span * kept + f64::from(span);
        self.learn_gap(gap, span.min(1.0));
    }

    fn learn_gap(&mut self, gap: f32, traffic: f32) {
        let has_failures = self.has_failures();
        self.may_be_outage |= has_failures && gap > self.longest_gap();
        self.clean_traffic = if has_failures { 0.0 } else { self.clean_traffic + traffic };
        self.period_traffic += traffic;
        // If outages were learnt as usual gaps, each would be found later than the one before.
        if self.may_be_outage && self.clean_traffic >= tuning::RECOVERED_AFTER {
            (self.longest_gaps, self.may_be_outage) = ([0.0; 2], false);
        } else if self.period_traffic >= tuning::GAP_PERIOD {
            (self.longest_gaps, self.period_traffic) = ([0.0, self.longest_gaps[0]], 0.0);
        }
        self.longest_gaps[0] = self.longest_gaps[0].max(gap);
    }

    /// Whether successes have come for long enough to have a rate.
    pub(crate) fn is_known(&self) -> bool {
        self.span >= tuning::RATE_KNOWN_AFTER
    }

    /// Whether there were enough successes to say how long a call should take.
    pub(crate) fn has_several(&self) -> bool {
        self.total >= tuning::SUCCESSES_BEFORE_HANG
    }

    /// A wait for the next success that is seldom exceeded.
    pub(crate) fn usual_wait(&self) -> Nanos {
        let wait = (tuning::PROBING_MEAN_GAPS * self.mean_gap()).max(self.longest_gap());
        crate::util::clock::nanos(Duration::from_secs_f32(wait))
    }

    /// Whether successes have stayed away for longer than [usual](Self::usual_wait).
    pub(crate) fn is_late(&self, now: Nanos) -> bool {
        self.lateness(now) >= seconds(self.usual_wait())
    }

    /// Whether they have stayed away for so long that it is hardly chance.
    pub(crate) fn is_overdue(&self, now: Nanos) -> bool {
        let by_mean = tuning::OVERDUE_MEAN_GAPS * self.mean_gap();
        let by_longest = tuning::OVERDUE_LONGEST_GAPS * self.longest_gap();
        self.lateness(now) >= by_mean.max(by_longest).max(tuning::OVERDUE_AT_LEAST)
    }

    /// Whether calls have failed in the current gap.
    fn has_failures(&self) -> bool {
        self.clean_traffic < 0.0
    }

    fn lateness(&self, now: Nanos) -> f32 {
        self.backlog + seconds(now.saturating_sub(self.gap_began))
    }

    #[allow(clippy::cast_possible_truncation, reason = "an estimate")]
    fn mean_gap(&self) -> f32 {
        (self.span / self.count.max(1.0)) as f32
    }

    fn longest_gap(&self) -> f32 {
        self.longest_gaps[0].max(self.longest_gaps[1])
    }
}

#[allow(clippy::cast_precision_loss, reason = "an estimate")]
fn seconds(time: Nanos) -> f32 {
    time as f32 * 1e-9
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Nanos = SECOND / 1000;

    #[derive(Default)]
    struct Successes {
        rate: SuccessRate,
        now: Nanos,
    }

    impl Successes {
        fn succeed(&mut self, calls: u32, gap: Nanos) {
            for _ in 0..calls {
                self.now += gap;
                self.rate.record(Some(self.now));
            }
            self.rate.update(self.now);
        }

        /// The tenths of a second after which successes would be overdue.
        fn tenths_to_overdue(&self) -> u64 {
            let is_overdue = |tenths: &u64| self.rate.is_overdue(self.now + tenths * 100 * MS + MS);
            (0..100_000).find(is_overdue).unwrap()
        }
    }

    #[test]
    fn ten_missing_successes_are_overdue_but_never_within_a_second() {
        for (gap, tenths) in [(MS, 10), (500 * MS, 50), (60 * SECOND, 6000)] {
            let mut traffic = Successes::default();
            traffic.succeed(2000, gap);
            assert_eq!(traffic.tenths_to_overdue(), tenths);
        }
    }

    #[test]
    fn a_rate_that_falls_below_half_is_overdue_until_it_is_the_usual_one() {
        for (gap, is_overdue) in [(18 * MS, false), (30 * MS, true)] {
            let mut traffic = Successes::default();
            traffic.succeed(30_000, 10 * MS);
            traffic.succeed(300, gap);
            assert_eq!(traffic.rate.is_overdue(traffic.now), is_overdue);
            traffic.succeed(20_000, gap);
            assert!(!traffic.rate.is_overdue(traffic.now));
        }
    }

    #[test]
    fn the_gap_between_bursts_is_learnt() {
        let mut traffic = Successes::default();
        for _ in 0..10 {
            traffic.succeed(1, 60 * SECOND);
            traffic.succeed(200, MS);
        }
        assert_eq!(traffic.tenths_to_overdue(), 1200);
    }

    #[test]
    fn an_outage_is_not_learnt_as_a_usual_gap() {
        let mut traffic = Successes::default();
        for _ in 0..10 {
            traffic.rate.note_failure();
            traffic.succeed(1, 20 * SECOND);
            traffic.succeed(1000, 10 * MS);
        }
        assert_eq!(traffic.tenths_to_overdue(), 10);
    }

    #[test]
    fn an_idle_night_does_not_hide_an_outage_in_the_morning() {
        let mut traffic = Successes::default();
        traffic.succeed(10_000, 10 * MS);
        traffic.succeed(1, 8 * 3600 * SECOND);
        traffic.succeed(1000, 10 * MS);
        assert_eq!(traffic.tenths_to_overdue(), 40);
    }

    #[test]
    fn a_single_pause_is_forgotten() {
        let mut traffic = Successes::default();
        traffic.succeed(1000, 10 * MS);
        traffic.succeed(1, 2 * SECOND);
        traffic.succeed(7000, 10 * MS);
        assert_eq!(traffic.tenths_to_overdue(), 10);
    }

    #[test]
    fn successes_that_are_dated_together_teach_the_same_rate() {
        let mut traffic = Successes::default();
        for _ in 0..200 {
            traffic.now += 5 * SECOND;
            traffic.rate.count(10, Nanos::MAX);
            traffic.rate.update(traffic.now);
        }
        assert_eq!(traffic.tenths_to_overdue(), 50);
    }
}
