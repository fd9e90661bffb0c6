//! The limit algorithm: it moves a limit, round by round, to where calls take about the target latency.
//!
//! It is a gradient algorithm. Behind a queue, latency is proportional to the calls in flight (Little's
//! law). So a round that is twice as slow as the target halves the limit. A round counts only calls
//! that began under the present limit, so no cut is made twice for the same queue.
//!
//! Two results show that there is no queue. If halving the limit makes calls no faster, the work itself
//! has become slower, and the baseline moves instead. If calls are still lost at the lowest limit, the
//! limit is futile.
#![allow(
    clippy::cast_precision_loss,
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "estimates, which are positive"
)]

use super::baseline::Baseline;
use super::signal::LoadSignal;
use super::tuning::{
    CUT, FEWEST_CALLS, IN_VAIN, LONGEST_ROUND, LOWEST_LIMIT, OBVIOUS_EXCESS, RAISE, RAISE_AIM,
    TOLERATED_LOSS,
};
use crate::util::clock::Nanos;

#[derive(Debug)]
pub(super) struct LimitAlgorithm {
    limit: u64,
    round: LimitRound,
    /// While the limit falls: an earlier one, and its latency.
    descent: Option<(u64, Nanos)>,
    is_futile: bool,
}

/// The calls that began under the present limit, and have ended.
#[derive(Clone, Copy, Debug, Default)]
struct LimitRound {
    after: Nanos,
    calls: u64,
    served: u64,
    lost: u64,
    total: Nanos,
    fastest: Option<Nanos>,
}

impl LimitAlgorithm {
    pub(super) fn starting_at(limit: u64, now: Nanos) -> Self {
        Self {
            limit: limit.max(LOWEST_LIMIT),
            round: LimitRound { after: now, ..LimitRound::default() },
            descent: None,
            is_futile: false,
        }
    }

    pub(super) fn limit(&self) -> u64 {
        self.limit
    }

    /// Whether calls were lost even at the lowest limit, so that no limit can save them.
    pub(super) fn is_futile(&self) -> bool {
        self.is_futile
    }

    pub(super) fn sample(&mut self, began: Nanos, took: Nanos, signal: LoadSignal) {
        let round = &mut self.round;
        if began > round.after && signal != LoadSignal::Withdrawn {
            round.calls += 1;
            round.served += u64::from(signal == LoadSignal::Served);
            round.lost += u64::from(signal == LoadSignal::Lost);
            round.total = round.total.saturating_add(took);
            round.fastest = Some(round.fastest.map_or(took, |fastest| fastest.min(took)));
        }
    }

    /// Ends the round, if it has enough calls. On a server a round is judged by its fastest answer,
    /// which no client can make slower.
    pub(super) fn step(&mut self, baseline: &mut Baseline, is_inbound: bool, now: Nanos) {
        let round = self.round;
        if round.calls < FEWEST_CALLS.into() {
            return;
        }
        let mean = round.total / round.calls;
        let latency = round.fastest.filter(|_| is_inbound).unwrap_or(mean);
        let loss = (round.lost * TOLERATED_LOSS) as f64 / round.calls as f64;
        let excess = (latency as f64 / baseline.target() as f64).max(loss);
        if excess < OBVIOUS_EXCESS && round.calls < self.limit.min(LONGEST_ROUND) {
            return;
        }
        self.round = LimitRound { after: now, ..LimitRound::default() };

        if excess <= 1.0 {
            self.descent = None;
            self.limit =
                self.scaled((RAISE_AIM / excess).clamp(RAISE.0, RAISE.1)).saturating_add(1);
        } else if let Some(before) = self.cut_in_vain(latency, &round) {
            *baseline = Baseline::of(mean);
            self.limit = before.saturating_mul(2);
        } else {
            self.is_futile = self.limit == LOWEST_LIMIT && loss > 1.0;
            self.limit = self.scaled(excess.recip().clamp(CUT.0, CUT.1)).max(LOWEST_LIMIT);
        }
    }

    /// If the latest cuts have made calls no faster: the limit that serves as many as before them.
    fn cut_in_vain(&mut self, latency: Nanos, round: &LimitRound) -> Option<u64> {
        // Lost calls all take as long as their callers wait, whatever the limit.
        if round.served < round.calls / 4 {
            self.descent = None;
            return None;
        }
        let Some((before, was)) = self.descent else {
            self.descent = Some((self.limit, latency));
            return None;
        };
        if self.limit > (before / 2).max(LOWEST_LIMIT) {
            return None;
        }
        let slowdown = latency as f64 / was as f64;
        let is_in_vain = slowdown >= IN_VAIN;
        self.descent = (!is_in_vain).then_some((self.limit, latency));
        is_in_vain.then_some((before as f64 * slowdown.max(1.0)) as u64)
    }

    fn scaled(&self, factor: f64) -> u64 {
        (self.limit as f64 * factor) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::LoadSignal::{Lost, Served};
    use super::{Baseline, LOWEST_LIMIT, LimitAlgorithm, LoadSignal};
    use crate::util::clock::SECOND;

    const MS: u64 = SECOND / 1000;

    /// Plays 20 rounds from a limit of 100, with a baseline of 20 ms and so a target of 50 ms.
    /// `call` is given the limit and the call's number, and returns its milliseconds and its signal.
    fn settle(is_inbound: bool, call: impl Fn(u64, u64) -> (u64, LoadSignal)) -> LimitAlgorithm {
        let (mut algorithm, mut baseline) =
            (LimitAlgorithm::starting_at(100, 0), Baseline::of(20 * MS));
        for now in 1..=20 {
            for number in 0..200 {
                let (millis, signal) = call(algorithm.limit(), number);
                algorithm.sample(now, millis * MS, signal);
            }
            algorithm.step(&mut baseline, is_inbound, now);
        }
        algorithm
    }

    #[test]
    fn behind_a_queue_it_settles_near_the_target() {
        // Ten workers, so 25 calls in flight take 50 ms.
        let algorithm = settle(false, |limit, _| (2 * limit.max(10), Served));
        assert!((18..=30).contains(&algorithm.limit()), "{algorithm:?}");
    }

    #[test]
    fn it_finds_a_queue_behind_a_timeout_that_is_below_the_target() {
        let algorithm =
            settle(
                false,
                |limit, _| if limit > 20 { (40, Lost) } else { (2 * limit.max(10), Served) },
            );
        assert!(algorithm.limit() <= 40 && !algorithm.is_futile(), "{algorithm:?}");
    }

    #[test]
    fn slower_work_gets_its_limit_back() {
        assert!(settle(false, |_, _| (400, Served)).limit() >= 100);
    }

    #[test]
    fn it_is_futile_if_calls_are_lost_at_any_limit() {
        let algorithm = settle(false, |_, _| (1000, Lost));
        assert_eq!((algorithm.limit(), algorithm.is_futile()), (LOWEST_LIMIT, true));
    }

    #[test]
    fn on_a_server_one_fast_answer_outweighs_a_client_that_mimics_a_queue() {
        let call = |limit, number| (if number == 0 { 20 } else { 2 * limit }, Served);
        assert!(settle(false, call).limit() < 100 && settle(true, call).limit() > 100);
    }
}
