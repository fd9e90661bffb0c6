//! Moves a limit, round by round, to where calls take about the baseline's target.
//!
//! Behind a queue, latency is proportional to the calls in flight, so a round's latency says by how
//! much the limit is off. Where halving the limit buys no latency there is no queue: the work itself
//! has become slower, and the baseline moves instead.
#![allow(
    clippy::cast_precision_loss,
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "estimates, which are positive"
)]

use super::baseline::Baseline;
use super::ending::Ending;
use crate::util::clock::Nanos;

const LOWEST: u64 = 2;
/// A round has as many calls as the limit, within these bounds.
const ROUND: (u64, u64) = (16, 200);
/// A round that is so many times too slow needs only the fewest calls.
const OBVIOUS: f64 = 3.0;
/// One call in so many may be lost. A timeout below the target would otherwise hide the queue.
const LOSS: u64 = 10;

#[derive(Debug)]
pub(super) struct Search {
    limit: u64,
    round: Round,
    /// While the limit falls: an earlier one, and its latency.
    descent: Option<(u64, Nanos)>,
}

/// The calls that began under the present limit, and have ended.
#[derive(Clone, Copy, Debug, Default)]
struct Round {
    after: Nanos,
    calls: u64,
    served: u64,
    lost: u64,
    total: Nanos,
    quickest: Option<Nanos>,
    has_held_back: bool,
}

impl Search {
    pub(super) fn from(limit: u64, now: Nanos) -> Self {
        Self {
            limit: limit.max(LOWEST),
            round: Round { after: now, ..Round::default() },
            descent: None,
        }
    }

    pub(super) fn limit(&self) -> u64 {
        self.limit
    }

    pub(super) fn hold_back(&mut self) {
        self.round.has_held_back = true;
    }

    pub(super) fn count(&mut self, began: Nanos, took: Nanos, ending: Ending) {
        let round = &mut self.round;
        if began > round.after && ending != Ending::Withdrawn {
            round.calls += 1;
            round.served += u64::from(ending == Ending::Served);
            round.lost += u64::from(ending == Ending::Lost);
            round.total = round.total.saturating_add(took);
            round.quickest = Some(round.quickest.map_or(took, |quickest| quickest.min(took)));
        }
    }

    /// Ends the round, if it has enough calls. A server's is judged by its quickest answer, which no
    /// client can make slower.
    pub(super) fn step(&mut self, baseline: &mut Baseline, is_inbound: bool, now: Nanos) {
        let round = self.round;
        if round.calls < ROUND.0 {
            return;
        }
        let mean = round.total / round.calls;
        let latency = round.quickest.filter(|_| is_inbound).unwrap_or(mean);
        let excess = (latency as f64 / baseline.target() as f64)
            .max((round.lost * LOSS) as f64 / round.calls as f64);
        if excess < OBVIOUS && round.calls < self.limit.min(ROUND.1) {
            return;
        }
        self.round = Round { after: now, ..Round::default() };

        if excess <= 1.0 {
            self.descent = None;
            if round.has_held_back {
                self.limit = self.scaled((0.8 / excess).clamp(1.125, 2.0)).saturating_add(1);
            }
            if round.served == round.calls {
                baseline.lower_to(mean.saturating_add(mean / 5));
            }
        } else if let Some(before) = self.cut_in_vain(latency, &round) {
            *baseline = Baseline::of(mean);
            self.limit = before.saturating_mul(2);
        } else {
            self.limit = self.scaled(excess.recip().clamp(0.3, 0.8)).max(LOWEST);
        }
    }

    /// If the latest cuts have made calls no quicker: the limit that serves as many as before them.
    fn cut_in_vain(&mut self, latency: Nanos, round: &Round) -> Option<u64> {
        // Lost calls all take as long as their callers wait, whatever the limit.
        if round.served < round.calls / 4 {
            self.descent = None;
            return None;
        }
        let Some((before, was)) = self.descent else {
            self.descent = Some((self.limit, latency));
            return None;
        };
        if self.limit > (before / 2).max(LOWEST) {
            return None;
        }
        let slowdown = latency as f64 / was as f64;
        let is_in_vain = slowdown >= 0.75;
        self.descent = (!is_in_vain).then_some((self.limit, latency));
        is_in_vain.then_some((before as f64 * slowdown.max(1.0)) as u64)
    }

    fn scaled(&self, factor: f64) -> u64 {
        (self.limit as f64 * factor) as u64
    }
}
