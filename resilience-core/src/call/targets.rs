//! The targets of a call with a failover, which it tries in turn.
//!
//! Each target gets an attempt with gates of its own. To the retry, all of them together are one attempt.

use std::collections::VecDeque;
use std::iter::{Fuse, Take};
use std::pin::Pin;
use std::time::Duration;

use super::attempt::Stage;
use super::context::{self, Deadline};
use super::driver::Call;
use super::gate::Gate;
use super::policies::Policies;
use super::race::Race;
use crate::outcome::classifier::Classifier;
use crate::outcome::error::{Cause, Unavailable, UnavailableKind};
use crate::outcome::failure_text::{self, Describe};
use crate::outcome::per_target::PerTarget;
use crate::outcome::rules::Handling;
use crate::outcome::{Outcome, OutcomeKind};
use crate::policy::failover::Router;

/// It is driven in a loop: [`take`](Self::take) a target, [aim](Call::aim) the call at it, run the body, and
/// [`finish`](Self::finish) that with no `await` between. After the loop comes [`end`](Self::end).
// `Target` is a parameter of its own, as a field of type `I::Item` can keep the future from being `Send`.
pub struct Targets<'a, I, Target, T, E> {
    router: &'a Router,
    rest: Take<Fuse<I>>,
    /// With a function in place of a bound, targets that are no iterator are reported once.
    next: fn(&mut Take<Fuse<I>>) -> Option<Target>,
    /// Taken from `rest`, to learn that there is one.
    peeked: Option<Target>,
    /// Those that had no room for a hedge, and so have not been tried.
    put_back: VecDeque<Target>,
    /// How often the call has moved on.
    moves: u32,
    is_decided: bool,
    /// What the caller gets if no further target does better.
    best: Option<Outcome<T, E>>,
    /// What all the failures so far allow a retry, which would ask each of their targets again.
    handling: Handling,
}

impl<'a, I, Target, T, E> Targets<'a, I, Target, T, E> {
    /// For one attempt of a call.
    #[inline]
    pub fn new(router: &'a Router, targets: I) -> Self
    where
        I: Iterator<Item = Target>,
    {
        Self {
            router,
            rest: targets.fuse().take(router.max_targets()),
            next: Iterator::next,
            peeked: None,
            put_back: VecDeque::new(),
            moves: 0,
            is_decided: false,
            best: None,
            handling: Handling::new(),
        }
    }

    /// Whether another target is to be tried.
    pub fn has_next(&mut self) -> bool {
        if !self.is_decided && self.peeked.is_none() {
            self.peeked = self.put_back.pop_front().or_else(|| (self.next)(&mut self.rest));
        }
        !self.is_decided && self.peeked.is_some()
    }

    /// That target.
    #[inline]
    pub fn take(&mut self) -> Option<Target> {
        if self.has_next() { self.peeked.take() } else { None }
    }

    /// Classifies and records the attempt at that target, and decides whether the call moves on.
    #[inline]
    pub fn finish<P: Policies, G: Gate>(
        &mut self,
        call: &mut Call<P, G>,
        result: Option<Result<T, E>>,
        rules: &impl Classifier<T, E>,
        describe: Describe<E>,
    ) {
        let ended = call.end_attempt(result, &PerTarget(rules), describe);
        self.decide(call, ended, rules, describe);
    }

    #[inline]
    fn decide<P: Policies, G: Gate>(
        &mut self,
        call: &mut Call<P, G>,
        (outcome, handling): (Outcome<T, E>, Handling),
        rules: &impl Classifier<T, E>,
        describe: Describe<E>,
    ) {
        let mut is_best = true;
        if let Outcome::Failed(cause) = &outcome {
            let text =
                || failure_text::of_cause(cause, describe, Some(&|value| rules.describe(value)));
            self.is_decided = !self.move_on(call, outcome.kind(), &text);
            self.handling.is_retried &= handling.is_retried;
            self.handling.delay = self.handling.delay.max(handling.delay);
            if let Some(Outcome::Failed(best)) = &self.best {
                is_best = Rank::of(cause, rules) <= Rank::of(best, rules);
            }
        } else {
            self.is_decided = true;
        }
        if is_best {
            self.best = Some(outcome);
        }
    }

    /// Prepares the call for the next target, unless there is none, or no time, or that could do harm.
    #[cold]
    fn move_on<P: Policies, G: Gate>(
        &mut self,
        call: &mut Call<P, G>,
        outcome: OutcomeKind,
        error: failure_text::ErrorText<'_>,
    ) -> bool {
        if call.state.attempt.earliest_deadline().is_some_and(Deadline::has_passed)
            || !self.has_next()
        {
            return false;
        }
        let may_have_taken_effect = outcome != OutcomeKind::Refused
            && (call.state.hazard().is_some() || call.gates.is_critical());
        if may_have_taken_effect && !call.policies.set().is_idempotent {
            self.router.withhold(error);
            return false;
        }
        self.moves += 1;
        self.router.move_on(self.moves, outcome, error);
        let attempt = &mut call.state.attempt;
        attempt.listener.next_attempt();
        attempt.is_repeated |= attempt.has_run;
        // It keeps its deadline, and asks the next gates with no delay.
        attempt.stage = Stage::Queued;
        attempt.trace.begin_attempt(&self.router.reporter, self.moves + 1, Some(error));
        true
    }

    /// Gives the outcome of all targets together, and decides whether a retry follows.
    ///
    /// `whole` is the gate of the breaker's name without a key. It knows what holds for all targets, even
    /// if there are none.
    #[inline]
    pub fn end<P: Policies, G: Gate>(
        &mut self,
        call: &mut Call<P, G>,
        whole: &impl Gate,
        rules: &impl Classifier<T, E>,
        describe: Describe<E>,
    ) -> Outcome<T, E> {
        let (set, state) = (call.policies.set(), &mut call.state);
        let outcome = self.best.take().unwrap_or_else(|| {
            let may_have_run = state.attempt.has_run || context::is_repeating();
            let refusal = self.router.refuse().after_running(may_have_run);
            state.attempt.trace.end(OutcomeKind::Refused, Some(&|| refusal.to_string()), None);
            Outcome::Failed(Cause::Unavailable(refusal))
        });
        self.router.end(outcome.kind(), self.moves > 0);
        if let Outcome::Success(_) = outcome {
            state.account(set, OutcomeKind::Success);
            return outcome;
        }
        // The failure may be that of any target.
        state.attempt.listener.recall_earlier();
        let outcome = PerTarget(rules).restore(outcome);
        state.repeat_or_end(&set, whole, &outcome, self.handling, rules, describe);
        outcome
    }
}

/// With a hedge, each step of the failover is a race, whose attempts all have different targets.
impl<I, Target, T, E> Targets<'_, I, Target, T, E> {
    /// The target for the attempt that `race` wants to start, if it wants one.
    pub fn take_for<P: Policies, G: Gate, F: Future>(
        &mut self,
        race: Pin<&mut Race<'_, P, G, (), F, T, E>>,
    ) -> Option<Target> {
        if !race.wants_body() {
            return None;
        }
        let target = self.peeked.take().or_else(|| (self.next)(&mut self.rest));
        if target.is_none() {
            race.decline();
        }
        target
    }

    /// Keeps a target that the race did not admit. It is tried if the race fails.
    pub fn put_back(&mut self, target: Target) {
        self.put_back.push_back(target);
    }

    /// [`Self::finish`] for an event of a race. Tells whether the race is over.
    pub fn finish_race<P: Policies, G: Gate, F: Future>(
        &mut self,
        race: Pin<&mut Race<'_, P, G, (), F, T, E>>,
        call: &mut Call<P, G>,
        result: Option<Result<T, E>>,
        rules: &impl Classifier<T, E>,
        describe: Describe<E>,
    ) -> bool {
        let ended = race.decide(call, result, &PerTarget(rules), describe);
        ended.map(|ended| self.decide(call, ended, rules, describe)).is_some()
    }
}

impl<P: Policies, G: Gate> Call<P, G> {
    /// Gives the next attempt the timeout and the gates of its target.
    #[inline]
    pub fn aim(&mut self, policies: P, gates: G) {
        (self.policies, self.gates) = (policies, gates);
    }

    /// Waits out a retry's delay, so that the targets are found after it.
    pub async fn await_delay(&mut self) {
        if let Stage::Delayed(delay) = self.state.attempt.stage {
            tokio::time::sleep(delay).await;
            self.state.attempt.end_delay(Stage::Queued);
        }
    }

    /// The same for a thread that may block.
    pub fn block_for_delay(&mut self) {
        if let Stage::Delayed(delay) = self.state.attempt.stage {
            std::thread::sleep(delay);
            self.state.attempt.end_delay(Stage::Queued);
        }
    }
}

/// Which failure the caller gets: the last of the lowest rank.
#[derive(PartialEq, PartialOrd)]
enum Rank {
    Failure,
    ConcernsTarget,
    /// With the time until it ends.
    Refusal(Duration),
}

impl Rank {
    fn of<T, E>(cause: &Cause<T, E>, rules: &impl Classifier<T, E>) -> Self {
        match cause {
            Cause::Unavailable(refusal) if refusal.is_refusal() => Self::of_refusal(refusal),
            _ if PerTarget(rules).is_demoted(cause) => Self::ConcernsTarget,
            _ => Self::Failure,
        }
    }

    /// A full bulkhead has room as soon as any call ends. Other refusals without a wait may last for good.
    fn of_refusal(refusal: &Unavailable) -> Self {
        let is_brief = refusal.kind() == UnavailableKind::BulkheadFull;
        let unknown = if is_brief { Duration::ZERO } else { Duration::MAX };
        Self::Refusal(refusal.retry_after().unwrap_or(unknown))
    }
}
