//! A limit while it is in force: how many calls it admits, and when it is lifted.
//!
//! The limit algorithm chooses the number. Calls that have hung are added on top of it, so they do
//! not keep new calls out. Stopping the calls to a dependency that hangs is the breaker's job.

use super::algorithm::LimitAlgorithm;
use super::baseline::Baseline;
use super::detector::{Detector, Harm};
use super::hung_calls::HungCalls;
use super::signal::LoadSignal;
use super::tuning::{CALM_FACTOR, HANG_FACTOR, LOWEST_LIMIT, SERVER_TERM, SLOWEST_DECAY};
use crate::util::clock::Nanos;

#[derive(Debug)]
pub(super) struct ActiveLimit {
    algorithm: LimitAlgorithm,
    hung: HungCalls,
    cause: Harm,
    began: Nanos,
    has_held_back: bool,
    /// When a call was last held back or lost.
    last_trouble: Nanos,
    last_answer: Option<Nanos>,
    /// The longest that an answer has taken lately.
    slowest: Nanos,
}

impl ActiveLimit {
    pub(super) fn new(cause: Harm, in_flight: u64, now: Nanos) -> Self {
        let limit = match cause {
            Harm::Queue { enough } => enough,
            Harm::Hang { .. } => LOWEST_LIMIT,
        };
        Self {
            algorithm: LimitAlgorithm::starting_at(limit, now),
            hung: HungCalls::new(in_flight, matches!(cause, Harm::Hang { .. }), now),
            cause,
            began: now,
            has_held_back: false,
            last_trouble: now,
            last_answer: None,
            slowest: 0,
        }
    }

    pub(super) fn limit(&self) -> u64 {
        self.algorithm.limit().saturating_add(self.hung.count())
    }

    pub(super) fn hold_back(&mut self, now: Nanos) {
        (self.has_held_back, self.last_trouble) = (true, now);
    }

    pub(super) fn begin(&mut self, began: Nanos) {
        self.hung.begin(began);
    }

    pub(super) fn end(&mut self, began: Nanos, signal: LoadSignal, now: Nanos) {
        let took = now.saturating_sub(began);
        if signal.is_answer() {
            self.last_answer = Some(now);
            self.slowest = took.max(self.slowest - self.slowest / SLOWEST_DECAY);
        }
        if signal == LoadSignal::Lost {
            self.last_trouble = now;
        }
        self.hung.end(began);
        self.algorithm.sample(began, took, signal);
    }

    /// Moves the limit as far as the time and the calls so far allow.
    pub(super) fn review(
        &mut self,
        baseline: &mut Baseline,
        is_inbound: bool,
        in_flight: u64,
        now: Nanos,
    ) {
        self.hung.update(in_flight, self.hang_threshold(baseline), now);
        self.algorithm.step(baseline, is_inbound, now);
        baseline.hold(now);
    }

    pub(super) fn is_over(&self, baseline: &Baseline, is_inbound: bool, now: Nanos) -> bool {
        let silence = now.saturating_sub(self.last_answer.unwrap_or(self.began));
        let is_calm = self.is_calm(baseline, now);
        let has_harm_ended = match self.cause {
            Harm::Queue { .. } => is_calm,
            // A pause in the traffic frees none of the hung calls' permits.
            Harm::Hang { calls } => {
                self.last_answer.is_some() || is_calm && self.hung.count() <= calls / 2
            }
        };
        has_harm_ended
            || self.algorithm.is_futile()
            || is_inbound && silence >= self.hang_threshold(baseline)
            || is_inbound && now.saturating_sub(self.began) >= SERVER_TERM
    }

    /// Whether `max` would do as well, with room to spare for a cut. Without this bound, the limit
    /// would grow for as long as `max` holds calls back.
    pub(super) fn has_outgrown(&self, max: u64) -> bool {
        self.algorithm.limit() > 2 * max
    }

    /// The detector that takes over when this limit [is over](Self::is_over).
    pub(super) fn successor(&self, baseline: &Baseline, is_inbound: bool, now: Nanos) -> Detector {
        let mut detector = Detector::after(now);
        // A limit that held no call back, or saved none, shows that the losses come from no queue.
        if !self.has_held_back || self.algorithm.is_futile() {
            detector.ignore_losses(now);
        }
        // A server's limit may have been lifted while it was still needed.
        if is_inbound && !self.is_calm(baseline, now) {
            detector.expect_queue_until(now.saturating_add(SERVER_TERM));
        }
        detector.expect_answers_after(self.slowest);
        detector
    }

    fn is_calm(&self, baseline: &Baseline, now: Nanos) -> bool {
        now.saturating_sub(self.last_trouble) >= baseline.late().saturating_mul(CALM_FACTOR)
    }

    fn hang_threshold(&self, baseline: &Baseline) -> Nanos {
        baseline.late().max(self.slowest).saturating_mul(HANG_FACTOR)
    }
}
