//! The adaptive limiter's entry points. It passes each timed call to the present phase, and switches
//! between the two phases.

use super::active_limit::ActiveLimit;
use super::baseline::Baseline;
use super::detector::Detector;
use super::signal::LoadSignal;
use crate::algorithm::latency::SamplingInterval;
use crate::outcome::OutcomeKind;
use crate::util::clock::Nanos;

/// Call [`review`](Self::review) after each `begin`, `end` and `hold_back`.
pub(crate) struct AdaptiveLimiter {
    baseline: Baseline,
    phase: LimiterPhase,
    /// Whether it guards a server, where remote clients decide how long calls take.
    is_inbound: bool,
    interval: SamplingInterval,
    /// The calls that were timed or let pass.
    seen: u64,
    /// Whether a timed call has ended since the latest began.
    has_new_end: bool,
}

enum LimiterPhase {
    Detecting(Detector),
    Limiting(ActiveLimit),
}

impl AdaptiveLimiter {
    pub(crate) fn new(now: Nanos) -> Self {
        Self {
            baseline: Baseline::default(),
            phase: LimiterPhase::Detecting(Detector::after(now)),
            is_inbound: false,
            interval: SamplingInterval::default(),
            seen: 0,
            has_new_end: false,
        }
    }

    /// The limit, if one is in force.
    pub(crate) fn limit(&self, now: Nanos) -> Option<u64> {
        let LimiterPhase::Limiting(active) = &self.phase else { return None };
        (!active.is_over(&self.baseline, self.is_inbound, now)).then(|| active.limit())
    }

    /// Whether a sample will not do: the limit counts calls, or any one answer could prevent it.
    pub(crate) fn needs_every_call(&self) -> bool {
        match &self.phase {
            LimiterPhase::Detecting(detector) => detector.has_late_answers(),
            LimiterPhase::Limiting(_) => true,
        }
    }

    /// How often a waiting call must ask for a review, as time alone can raise the limit.
    pub(crate) fn review_period(&self) -> Nanos {
        self.baseline.late()
    }

    /// Records the start of a timed call, and returns how many after it need not be.
    pub(crate) fn begin(&mut self, began: Nanos, is_inbound: bool, now: Nanos) -> u64 {
        self.is_inbound |= is_inbound;
        match &mut self.phase {
            LimiterPhase::Detecting(detector) if self.baseline.is_known() => {
                detector.begin(began, self.baseline.late(), now);
            }
            LimiterPhase::Detecting(_) => {}
            LimiterPhase::Limiting(active) => active.begin(began),
        }
        let interval = self.interval.next(self.seen, now);
        // While no call ends, every call is timed, so that a hang or a queue is seen at once.
        let untimed = if std::mem::take(&mut self.has_new_end) { interval } else { 0 };
        self.seen += 1 + untimed;
        untimed
    }

    pub(crate) fn end(&mut self, began: Nanos, outcome: OutcomeKind, now: Nanos) {
        self.has_new_end = true;
        let took = now.saturating_sub(began);
        let signal = LoadSignal::of(outcome, took, self.baseline.target());
        let detector = match &mut self.phase {
            LimiterPhase::Limiting(active) => {
                let signal = if self.is_inbound { signal.on_a_server() } else { signal };
                return active.end(began, signal, now);
            }
            LimiterPhase::Detecting(detector) => detector,
        };
        if self.baseline.is_known() {
            detector.end(began, signal, &self.baseline, now);
            if self.is_inbound && signal == LoadSignal::Served {
                detector.record_server_answer(took, self.baseline.late(), now);
            }
        }
        if signal == LoadSignal::Served {
            self.baseline.learn(took, now);
        }
    }

    /// Records that a call has found no permit.
    pub(crate) fn hold_back(&mut self, now: Nanos) {
        match (self.limit(now), &mut self.phase) {
            (_, LimiterPhase::Detecting(detector)) => detector.hold_back(self.baseline.late(), now),
            (Some(_), LimiterPhase::Limiting(active)) => active.hold_back(now),
            (None, LimiterPhase::Limiting(_)) => {}
        }
    }

    /// Brings a limit into force, moves it or lifts it.
    pub(crate) fn review(&mut self, in_flight: u64, max: u64, now: Nanos) {
        let Self { baseline, is_inbound, .. } = self;
        match &mut self.phase {
            LimiterPhase::Detecting(detector) => {
                if let Some(harm) =
                    detector.review((in_flight, max), *is_inbound, baseline.late(), now)
                {
                    self.phase = LimiterPhase::Limiting(ActiveLimit::new(harm, in_flight, now));
                }
            }
            LimiterPhase::Limiting(active) if active.is_over(baseline, *is_inbound, now) => {
                self.phase = LimiterPhase::Detecting(active.successor(baseline, *is_inbound, now));
            }
            LimiterPhase::Limiting(active) => {
                active.review(baseline, *is_inbound, in_flight, now);
                if active.has_outgrown(max) {
                    self.phase = LimiterPhase::Detecting(Detector::after(now));
                }
            }
        }
    }
}
