//! Hears of the timed calls, and says which limit is in force.

use super::baseline::Baseline;
use super::ending::Ending;
use super::throttle::Throttle;
use super::watch::Watch;
use crate::algorithm::latency::SamplingInterval;
use crate::outcome::OutcomeKind;
use crate::util::clock::Nanos;

/// After each thing that it is told, it must be asked to [`review`](Self::review).
pub(crate) struct Governor {
    baseline: Baseline,
    phase: Phase,
    /// Whether it guards a server, where remote clients decide how long calls take.
    is_inbound: bool,
    stride: SamplingInterval,
    /// The calls that were timed or let pass.
    seen: u64,
    /// Whether a timed call has ended since the latest began.
    has_heard: bool,
}

enum Phase {
    Watching(Watch),
    Limiting(Throttle),
}

impl Governor {
    pub(crate) fn new(now: Nanos) -> Self {
        Self {
            baseline: Baseline::default(),
            phase: Phase::Watching(Watch::after(now)),
            is_inbound: false,
            stride: SamplingInterval::default(),
            seen: 0,
            has_heard: false,
        }
    }

    /// The limit, if one is in force.
    pub(crate) fn limit(&self, now: Nanos) -> Option<u64> {
        let Phase::Limiting(throttle) = &self.phase else { return None };
        (!throttle.is_over(&self.baseline, self.is_inbound, now)).then(|| throttle.limit())
    }

    /// Whether a sample will not do: the limit counts calls, or any one answer could prevent it.
    pub(crate) fn needs_every_call(&self) -> bool {
        match &self.phase {
            Phase::Watching(watch) => watch.has_late_answers(),
            Phase::Limiting(_) => true,
        }
    }

    /// How often a waiting call must ask for a review, as time alone can raise the limit.
    pub(crate) fn review_period(&self) -> Nanos {
        self.baseline.late()
    }

    /// Hears of a call that is timed, and tells how many after it need not be.
    pub(crate) fn begin(&mut self, began: Nanos, is_inbound: bool, now: Nanos) -> u64 {
        self.is_inbound |= is_inbound;
        match &mut self.phase {
            Phase::Watching(watch) if self.baseline.is_known() => {
                watch.join(began, self.baseline.late(), now);
            }
            Phase::Watching(_) => {}
            Phase::Limiting(throttle) => throttle.join(began),
        }
        let stride = self.stride.next(self.seen, now);
        let untimed = if std::mem::take(&mut self.has_heard) { stride } else { 0 };
        self.seen += 1 + untimed;
        untimed
    }

    pub(crate) fn end(&mut self, began: Nanos, verdict: OutcomeKind, now: Nanos) {
        self.has_heard = true;
        let took = now.saturating_sub(began);
        let ending = Ending::of(verdict, took, self.baseline.target());
        let watch = match &mut self.phase {
            Phase::Limiting(throttle) => {
                let ending = if self.is_inbound { ending.on_a_server() } else { ending };
                return throttle.end(began, ending, now);
            }
            Phase::Watching(watch) => watch,
        };
        if self.baseline.is_known() {
            watch.end(began, ending, &self.baseline, now);
            if self.is_inbound && ending == Ending::Served {
                watch.hear(took, self.baseline.late(), now);
            }
        }
        if ending == Ending::Served {
            self.baseline.learn(took, now);
        }
    }

    /// Hears that a call has found no permit.
    pub(crate) fn hold_back(&mut self, now: Nanos) {
        match (self.limit(now), &mut self.phase) {
            (_, Phase::Watching(watch)) => watch.hold_back(self.baseline.late(), now),
            (Some(_), Phase::Limiting(throttle)) => throttle.hold_back(now),
            (None, Phase::Limiting(_)) => {}
        }
    }

    /// Brings a limit into force, moves it or lifts it.
    pub(crate) fn review(&mut self, in_flight: u64, max: u64, now: Nanos) {
        let Self { baseline, is_inbound, .. } = self;
        match &mut self.phase {
            Phase::Watching(watch) => {
                if let Some(harm) =
                    watch.review((in_flight, max), *is_inbound, baseline.late(), now)
                {
                    self.phase = Phase::Limiting(Throttle::begin(harm, now));
                }
            }
            Phase::Limiting(throttle) if throttle.is_over(baseline, *is_inbound, now) => {
                self.phase = Phase::Watching(throttle.successor(baseline, *is_inbound, now));
            }
            Phase::Limiting(throttle) => {
                throttle.review(baseline, *is_inbound, in_flight, now);
                if throttle.has_outgrown(max) {
                    self.phase = Phase::Watching(Watch::after(now));
                }
            }
        }
    }
}
