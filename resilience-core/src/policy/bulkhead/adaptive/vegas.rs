//! A limit algorithm after TCP Vegas. It keeps a short queue at the dependency, and no more.
//!
//! The *baseline* is the median latency with no queue. By Little's law, the latency above it times the
//! throughput is the number of our calls that are queued. The limit moves by that number.
//!
//! Slower work also raises the latency, and only an experiment tells it from a queue. So a new limit is
//! on trial, and moves in large steps until a cut has made calls faster.

use super::algorithm::{LimitAlgorithm, Measurement, Reason};
use super::descent::Descent;
use super::stretch::{Step, Stretch};
use super::tuning::{
    BASELINE_FALL, BASELINE_RISE, DEEPEST_CUT, FINEST_LATENCY, HEADROOM, LATE, LOWEST_LIMIT,
    PROBE_GAIN, PROBE_LATER, PROBE_SOON, SPARE_CALLS, STUCK, STUCK_ROUNDS, TARGET,
};

#[derive(Debug, Default)]
pub(crate) struct Vegas {
    baseline: Option<Baseline>,
    /// The [rate](Measurement::rate) of the latest round.
    rate: f64,
    limit: Option<Limit>,
}

#[derive(Clone, Copy, Debug)]
struct Baseline {
    latency: f64,
    /// See [`LimitAlgorithm::allow`].
    least: f64,
    /// The rounds until a probe checks it. Each round with no limit adds one.
    trust: u32,
}

/// A limit while it is in force.
#[derive(Debug, Default)]
struct Limit {
    calls: f64,
    is_proven: bool,
    descent: Option<Descent>,
    /// The rounds that were far too slow, less those that were not.
    stuck_rounds: u32,
    /// During a probe: the limit to return to.
    before_probe: Option<f64>,
    stretch: Stretch,
}

impl LimitAlgorithm for Vegas {
    fn start(&mut self, calls: u64) {
        self.limit = Some(Limit { calls: calls as f64, ..Limit::default() });
    }

    fn update(&mut self, round: &Measurement) -> Option<Reason> {
        if round.is_lost {
            return self.cut_for_losses(round);
        }
        let baseline = self.baseline.get_or_insert(Baseline::in_doubt(round));
        let earlier_rate = std::mem::replace(&mut self.rate, round.rate());
        let Some(limit) = &mut self.limit else {
            baseline.learn(round);
            return None;
        };
        let (calls, reason) = limit.next(baseline, earlier_rate, round)?;
        limit.calls = calls.max(LOWEST_LIMIT);
        Some(reason)
    }

    fn allow(&mut self, latency: f64) {
        if let Some(baseline) = &mut self.baseline {
            baseline.least = latency;
        }
    }

    fn lift(&mut self) {
        self.limit = None;
    }

    fn limit(&self) -> Option<u64> {
        self.limit.as_ref().map(|limit| limit.calls.round() as u64)
    }

    fn is_on_trial(&self) -> bool {
        self.limit.as_ref().is_some_and(|limit| !limit.is_proven)
    }

    fn late(&self) -> f64 {
        self.baseline.map_or(f64::INFINITY, |baseline| baseline.plus(LATE))
    }
}

impl Vegas {
    fn cut_for_losses(&mut self, round: &Measurement) -> Option<Reason> {
        let limit = self.limit.take()?;
        if limit.calls.round() <= LOWEST_LIMIT {
            return Some(Reason::Futile);
        }
        let calls = (limit.used(round) / 2.0).max(LOWEST_LIMIT);
        self.limit = Some(Limit { calls, is_proven: limit.is_proven, ..Limit::default() });
        Some(Reason::Losses)
    }
}

impl Baseline {
    /// One round may have met a queue, so a probe soon checks it.
    fn in_doubt(round: &Measurement) -> Self {
        Self { latency: round.median, least: 0.0, trust: PROBE_SOON }
    }

    /// The baseline with a share of itself added.
    fn plus(self, share: f64) -> f64 {
        let latency = self.latency.max(self.least);
        latency + share * latency.max(FINEST_LATENCY)
    }

    fn learn(&mut self, round: &Measurement) {
        let share = if round.median < self.latency { BASELINE_FALL } else { BASELINE_RISE };
        self.latency += share * (round.median.min(self.plus(STUCK)) - self.latency);
        self.trust = (self.trust + 1).min(PROBE_LATER);
    }

    /// Takes the latency of a probe if that is clearly lower, and tells whether it did.
    fn falls_to(&mut self, probe: &Measurement) -> bool {
        // On a logarithmic scale, the slowest quarter is about as far from the median as the fastest.
        let slow = probe.median * probe.median / probe.fast;
        let is_lower = slow < PROBE_GAIN * self.latency;
        *self = if is_lower { Self::in_doubt(probe) } else { Self { trust: PROBE_LATER, ..*self } };
        is_lower
    }
}

impl Limit {
    fn next(
        &mut self,
        baseline: &mut Baseline,
        earlier_rate: f64,
        round: &Measurement,
    ) -> Option<(f64, Reason)> {
        if let Some(before) = self.before_probe.take() {
            let calls = if baseline.falls_to(round) { self.calls } else { before };
            return Some((calls, Reason::ProbeEnded));
        }
        match self.stretch.next(self.calls, round.latency() > baseline.plus(TARGET), round) {
            Some(Step::Begin(calls)) => return Some((calls, Reason::Probe)),
            Some(Step::Return(calls)) => return Some((calls, Reason::ProbeEnded)),
            Some(Step::Stay) => {
                return Some((self.calls, self.accept_slower_work(baseline, round)));
            }
            None => {}
        }
        let used = self.used(round);
        baseline.trust = baseline.trust.saturating_sub(1);
        let step = if round.latency() > baseline.plus(STUCK) { 1 } else { -1 };
        self.stuck_rounds = self.stuck_rounds.saturating_add_signed(step);
        let is_stuck = self.stuck_rounds >= STUCK_ROUNDS;

        // One lucky answer must not prove that a cut has helped.
        let floor = if self.is_proven || self.descent.is_none() { round.floor } else { round.fast };
        let room = round.throughput * (baseline.plus(TARGET) - floor) + SPARE_CALLS;
        if room >= 0.0 && !is_stuck && (self.is_proven || floor <= baseline.plus(LATE)) {
            self.is_proven |= self.descent.take().is_some();
            return round.has_held_back.then(|| self.raise(room, *baseline));
        }

        let deepest_cut = if self.descent.is_none() { DEEPEST_CUT } else { 2.0 };
        let descent = self.descent.get_or_insert(Descent::after(earlier_rate));
        descent.add(round);
        if is_stuck || descent.shows_no_queue(round, self.is_proven) {
            let calls = used.max(HEADROOM * descent.load_needed(round));
            return Some((calls, self.accept_slower_work(baseline, round)));
        }
        self.is_proven |= descent.has_helped(round);
        let calls = if self.is_proven {
            (used + room).max(used / 2.0)
        } else {
            used / (round.median / baseline.latency).clamp(2.0, deepest_cut)
        };
        Some((calls, Reason::Queue))
    }

    /// Makes the round's latency the baseline, and forgets the evidence against the old one.
    fn accept_slower_work(&mut self, baseline: &mut Baseline, round: &Measurement) -> Reason {
        (*baseline, self.descent, self.stuck_rounds) = (Baseline::in_doubt(round), None, 0);
        Reason::SlowerWork
    }

    /// A cut starts from the calls that there are, which may be far below the limit.
    fn used(&self, round: &Measurement) -> f64 {
        self.calls.min(round.demand.max(round.load))
    }

    /// A limit on trial doubles, so that it soon meets a queue or gets out of the way.
    fn raise(&mut self, room: f64, baseline: Baseline) -> (f64, Reason) {
        if self.is_proven && baseline.trust == 0 {
            self.before_probe = Some(self.calls);
            return (self.calls / 2.0, Reason::Probe);
        }
        let raise = if self.is_proven { room.min(self.calls) } else { self.calls };
        (self.calls + raise, Reason::Room)
    }
}

#[cfg(test)]
mod tests {
    use super::{LimitAlgorithm, Measurement, Reason, Vegas};

    /// A round of `load` calls to so many workers, who need `work` seconds for each.
    fn round(load: f64, workers: f64, work: f64) -> Measurement {
        let latency = work * (load / workers).max(1.0);
        Measurement {
            fast: latency,
            median: latency,
            floor: latency,
            throughput: load / latency,
            load,
            demand: 10_000.0,
            has_held_back: true,
            is_lost: false,
        }
    }

    /// It has learnt from `healthy`, and has just begun a limit of 200.
    fn limiting(healthy: Measurement) -> Vegas {
        let mut vegas = Vegas::default();
        assert_eq!(vegas.update(&healthy), None);
        vegas.start(200);
        vegas
    }

    /// Plays rounds that each fill the limit, and gives the reasons of the moves.
    fn play(vegas: &mut Vegas, rounds: usize, of: impl Fn(f64) -> Measurement) -> Vec<Reason> {
        (0..rounds).filter_map(|_| vegas.update(&of(vegas.limit()? as f64))).collect()
    }

    #[test]
    fn behind_a_queue_it_settles_a_little_above_the_workers() {
        let mut vegas = limiting(round(10.0, 20.0, 0.1));
        assert!(vegas.is_on_trial());
        let reasons = play(&mut vegas, 20, |load| round(load, 20.0, 0.1));
        assert!(!reasons.contains(&Reason::SlowerWork) && !vegas.is_on_trial(), "{reasons:?}");
        assert!((21..=27).contains(&vegas.limit().unwrap()), "{vegas:?}");
    }

    #[test]
    fn slower_work_gets_its_limit_back_and_never_ends_the_trial() {
        let mut vegas = limiting(round(10.0, 20.0, 0.1));
        let reasons = play(&mut vegas, 3, |load| round(load, f64::INFINITY, 0.5));
        assert_eq!(reasons, [Reason::Queue, Reason::SlowerWork, Reason::Room]);
        assert!(vegas.limit() > Some(400) && vegas.is_on_trial(), "{vegas:?}");
    }

    #[test]
    fn a_very_large_jump_needs_no_cut() {
        let mut vegas = limiting(round(10.0, 20.0, 0.1));
        assert_eq!(vegas.update(&round(20.0, f64::INFINITY, 10.0)), Some(Reason::SlowerWork));
        assert!(vegas.limit() >= Some(200));
    }

    #[test]
    fn probes_lower_a_baseline_that_was_learnt_behind_a_queue() {
        let mut vegas = limiting(round(100.0, 20.0, 0.1));
        play(&mut vegas, 40, |load| round(load, 20.0, 0.1));
        assert!((21..=33).contains(&vegas.limit().unwrap()), "{vegas:?}");
    }

    #[test]
    fn a_limit_too_small_to_cut_is_freed_when_the_work_stays_slow() {
        for work in [0.14, 0.15, 0.17, 0.19, 0.3] {
            let mut vegas = limiting(round(1.0, 1.0, 0.1));
            play(&mut vegas, 12, |load| round(load, 1.0, 0.08));
            assert_eq!(vegas.limit(), Some(2));
            play(&mut vegas, 60, |load| round(load, 100.0, work));
            assert!(vegas.limit() > Some(50), "{work}: {vegas:?}");
        }
    }

    #[test]
    fn losses_halve_it_until_that_proves_futile() {
        let mut vegas = limiting(round(10.0, 20.0, 0.1));
        let lost = |load| Measurement { is_lost: true, ..round(load, f64::INFINITY, 1.0) };
        let reasons = play(&mut vegas, 20, lost);
        assert_eq!(reasons, [&[Reason::Losses; 7][..], &[Reason::Futile]].concat());
        assert_eq!(vegas.limit(), None);
    }
}
