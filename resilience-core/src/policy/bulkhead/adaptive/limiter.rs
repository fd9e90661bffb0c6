//! Feeds the timed calls to the limit algorithm, a round at a time, and decides when a limit begins and ends.

use super::algorithm::{LimitAlgorithm, Measurement, Reason};
use super::answers::Answers;
use super::hung_calls::HungCalls;
use super::round::{Round, seconds};
use super::signal::{Classifier, Signal};
use super::term::Term;
use super::tuning::{
    FEWEST_IN_FLIGHT, LULL_FACTOR, RECENT_CALLS, SERVER_CALM_ROUND, SERVER_PROOF, SERVER_SAMPLING,
    SHORTEST_LULL, SMALLEST_HALF,
};
use super::vegas::Vegas;
use crate::algorithm::latency::{Latency, SamplingInterval, toward};
use crate::outcome::OutcomeKind;
use crate::util::clock::Nanos;

/// What a timed call must hand back when it ends.
#[derive(Clone, Copy, Default)]
pub(crate) struct TimedCall {
    has_joined_a_round: bool,
}

/// Call [`review`](Self::review) after each `begin`, `end` and `hold_back`.
pub(crate) struct AdaptiveLimiter<A = Vegas> {
    algorithm: A,
    round: Round,
    classifier: Classifier,
    hung: HungCalls,
    latency: Latency,
    /// Present if it guards a server, where remote clients decide how long calls take and how they end.
    answers: Option<Answers>,
    recent_latency: Nanos,
    term: Term,
    last_held_back: Nanos,
    last_end: Nanos,
    interval: SamplingInterval,
    /// The calls that were timed or let pass.
    seen: u64,
    /// Whether a timed call has ended in time since the latest began.
    is_calm: bool,
}

impl<A: LimitAlgorithm> AdaptiveLimiter<A> {
    pub(crate) fn new(now: Nanos) -> Self {
        Self {
            algorithm: A::default(),
            round: Round::new(now),
            classifier: Classifier::default(),
            hung: HungCalls::default(),
            latency: Latency::default(),
            answers: None,
            recent_latency: 0,
            term: Term::ENDLESS,
            last_held_back: now,
            last_end: now,
            interval: SamplingInterval::default(),
            seen: 0,
            is_calm: false,
        }
    }

    /// The limit, if one is in force. Hung calls come on top of what the algorithm allows.
    pub(crate) fn limit(&self, now: Nanos) -> Option<u64> {
        let limit = self.algorithm.limit()?;
        let is_in_force = self.lapse(now).is_none() && !self.term.is_open();
        is_in_force.then(|| limit.saturating_add(self.hung.count()))
    }

    /// Whether a limit is in force that has not yet been seen to help. It should refuse no call.
    pub(crate) fn is_on_trial(&self) -> bool {
        self.algorithm.is_on_trial()
    }

    /// Whether a sample will not do, because the limit follows the throughput.
    pub(crate) fn needs_every_call(&self) -> bool {
        self.algorithm.limit().is_some()
    }

    /// How often a waiting call must ask for a review, as time alone can lift the limit.
    pub(crate) fn review_period(&self) -> Nanos {
        self.lull() / 4
    }

    /// Records the start of a timed call. Also gives the number of calls after it that need no timing.
    pub(crate) fn begin(
        &mut self,
        began: Nanos,
        is_inbound: bool,
        in_flight: u64,
        now: Nanos,
    ) -> (TimedCall, u64) {
        self.hung.begin(began);
        let mut interval = self.interval.next(self.seen, now);
        if is_inbound {
            self.answers.get_or_insert_default();
            interval /= SERVER_SAMPLING;
        }
        // While calls are late or do not end, every call is timed, so that a queue is seen at once.
        let untimed = if std::mem::take(&mut self.is_calm) { interval } else { 0 };
        self.seen += 1 + untimed;
        // With no limit, that count also has the calls that are not timed.
        let hung = if self.needs_every_call() { self.hung.count() } else { 0 };
        (TimedCall { has_joined_a_round: self.round.join(began, in_flight, hung) }, untimed)
    }

    pub(crate) fn end(&mut self, call: TimedCall, began: Nanos, outcome: OutcomeKind, now: Nanos) {
        let took = now.saturating_sub(began);
        let is_late = seconds(took) > self.algorithm.late();
        let mut signal = self.classifier.classify(outcome, is_late, now);
        if let Some(answers) = &mut self.answers {
            let is_answer = matches!(signal, Signal::InTime | Signal::Late);
            if !(is_answer && answers.record(began, is_late, now)) {
                signal = Signal::Nothing;
            }
            self.algorithm.allow(seconds(answers.own_work()));
        }
        if matches!(signal, Signal::InTime | Signal::Late) {
            self.latency.learn(took, now);
        }
        if signal == Signal::InTime {
            self.term.record_answer_in_time(began);
        }
        if signal != Signal::Nothing {
            self.last_end = now;
            self.recent_latency = toward(self.recent_latency, took, RECENT_CALLS);
        }
        self.is_calm = !is_late;
        self.hung.end(began);
        self.round.end(began, call.has_joined_a_round, took, signal);
    }

    /// Records that a call has found no permit. That may be because of `max`, and not of the limit.
    pub(crate) fn hold_back(&mut self, max: u64, now: Nanos) {
        if self.limit(now).is_some_and(|limit| limit <= max) {
            self.last_held_back = now;
            self.round.hold_back();
        }
    }

    /// Brings a limit into force, moves it or lifts it. Gives the reason if it did.
    pub(crate) fn review(&mut self, in_flight: u64, waiting: u64, now: Nanos) -> Option<Reason> {
        let has_limit = self.algorithm.limit().is_some();
        self.hung.update(in_flight, has_limit, self.latency.hopeless(), now);
        let change = if has_limit { self.end_or_renew(now) } else { self.start(in_flight, now) };
        change.or_else(|| self.finish_round(in_flight + waiting, now))
    }

    /// The late round goes on, and gives the first measurement of the limit.
    fn start(&mut self, in_flight: u64, now: Nanos) -> Option<Reason> {
        let mut calls = in_flight.saturating_sub(self.hung.count());
        let is_late = match &self.answers {
            Some(answers) => answers.are_all_late(now),
            None => self.round.is_late(self.algorithm.late(), now),
        };
        (is_late && calls >= FEWEST_IN_FLIGHT).then(|| {
            // On a server the round may date from before the queue, which has grown all the while.
            if self.answers.is_some() {
                (self.round, self.term) = (Round::new(now), Term::starting_at(now));
                calls = calls.min((calls / 2).max(SMALLEST_HALF));
            }
            self.algorithm.start(calls);
            self.last_held_back = now;
            Reason::LatencyRose
        })
    }

    fn end_or_renew(&mut self, now: Nanos) -> Option<Reason> {
        let lapse = self.lapse(now);
        if lapse.is_some() {
            self.algorithm.lift();
            self.term = Term::ENDLESS;
            self.answers.iter_mut().for_each(Answers::forget_late_run);
        }
        let reason = lapse.or_else(|| self.term.review(now))?;
        (self.round, self.last_held_back) = (Round::new(now), now);
        Some(reason)
    }

    fn finish_round(&mut self, demand: u64, now: Nanos) -> Option<Reason> {
        let measurement = self.measure(demand, now);
        if measurement.is_some() || self.has_round_hung() {
            self.round = Round::new(now);
        }
        let reason = self.algorithm.update(&measurement?)?;
        if reason == Reason::Futile {
            self.classifier.ignore_losses(now);
        }
        Some(reason)
    }

    /// On a server, a round lasts until the other clients have had time for an answer.
    fn measure(&self, demand: u64, now: Nanos) -> Option<Measurement> {
        let round = self.round.measure(demand, self.hung.count(), now)?;
        let Some(answers) = &self.answers else { return Some(round) };
        let floor = round.fast.min(seconds(answers.fastest()));
        let moves_baseline = self.algorithm.limit().is_none() && self.algorithm.late().is_finite();
        let length = if moves_baseline { SERVER_CALM_ROUND } else { SERVER_PROOF };
        (self.round.age(now) >= length).then_some(Measurement { floor, ..round })
    }

    /// Whether other calls have ended long after the round's own should have.
    fn has_round_hung(&self) -> bool {
        self.round.waited(self.last_end).is_some_and(|waited| waited >= self.latency.hopeless())
    }

    fn lapse(&self, now: Nanos) -> Option<Reason> {
        let is_long_ago = |moment: Nanos| now.saturating_sub(moment) >= self.lull();
        if self.term.is_refuted() {
            Some(Reason::Expired)
        } else if is_long_ago(self.last_held_back) {
            Some(Reason::Unused)
        } else {
            is_long_ago(self.last_end).then_some(Reason::Silence)
        }
    }

    /// A limit lapses when no call is held back, or none ends, for this long.
    fn lull(&self) -> Nanos {
        self.recent_latency.saturating_mul(LULL_FACTOR).max(SHORTEST_LULL)
    }
}
