//! What a call keeps from one attempt to the next, and whether another attempt follows.

use std::mem;
use std::time::Duration;

use super::attempt::{Attempt, Stage};
use super::context::{self, Deadline, Facts};
use super::gate::Gate;
use super::policies::{Policies, PolicySet};
use crate::observe::event::{GiveUp, Withheld};
use crate::outcome::classifier::Classifier;
use crate::outcome::error::{Cause, UnavailableKind};
use crate::outcome::failure_text::{self, Describe, ErrorText, Remarks};
use crate::outcome::rules::Handling;
use crate::outcome::{Outcome, OutcomeKind};
use crate::policy::fallback::Responder;
use crate::policy::retry::{Attempts, Retrier};

/// After any of these, only an `idempotent` function runs the body again.
const HAZARDS: [(Facts, Withheld); 3] = [
    (Facts::CRITICAL_RAN, Withheld::RetryAfterCriticalCall),
    (Facts::TIMED_OUT, Withheld::RetryAfterTimeout),
    (Facts::IN_DOUBT, Withheld::RetryInDoubt),
];

pub(super) struct CallState {
    pub(super) attempt: Attempt,
    /// `None` without a retry.
    pub(super) attempts: Option<Attempts>,
}

impl CallState {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(policies: &impl Policies) -> Self {
        // First, so that the rest is written in place and not copied there.
        let attempts = policies.set().retry.map(Retrier::begin);
        Self { attempt: Attempt::new(), attempts }
    }

    /// Ends an attempt that has not succeeded. Gives what the rules make of its outcome.
    #[inline]
    pub(super) fn end_attempt<T, E, G: Gate>(
        &mut self,
        set: &PolicySet<'_>,
        gates: &mut G,
        outcome: &Outcome<T, E>,
        has_answer: bool,
        rules: &impl Classifier<T, E>,
        describe: Describe<E>,
    ) -> Handling {
        let kind = outcome.kind();
        let Outcome::Failed(cause) = outcome else {
            self.attempt.answered(set, gates, kind, Handling::new(), Remarks::default());
            return Handling::new();
        };
        if kind == OutcomeKind::Refused {
            return Handling::new();
        }
        let mut handling = rules.handling(cause);
        if has_answer {
            let mut had_no_effect = false;
            match cause {
                _ if handling.is_in_doubt => {}
                Cause::BadValue(value) => rules.settle(value, gates, G::settle),
                _ => had_no_effect = handling.is_retried,
            }
            let text =
                || failure_text::of_cause(cause, describe, Some(&|value| rules.describe(value)));
            let remarks = Remarks { had_no_effect, ..Remarks::saying(&text) };
            self.attempt.answered(set, gates, kind, handling, remarks);
        }
        if self.attempts.as_ref().is_some_and(Attempts::may_repeat) {
            handling.is_retried = rules.when(cause).unwrap_or(handling.is_retried);
        }
        handling
    }

    /// After that attempt: schedules another, or ends the call.
    #[cold]
    #[inline(never)]
    pub(super) fn repeat_or_end<T, E>(
        &mut self,
        set: &PolicySet<'_>,
        gates: &impl Gate,
        outcome: &Outcome<T, E>,
        handling: Handling,
        rules: &impl Classifier<T, E>,
        describe: Describe<E>,
    ) {
        let kind = outcome.kind();
        if let (Outcome::Failed(cause), Some(retrier), Some(attempts)) =
            (outcome, set.retry, &self.attempts)
        {
            let text =
                &|| failure_text::of_cause(cause, describe, Some(&|value| rules.describe(value)));
            match cause {
                Cause::Unavailable(refusal) if kind == OutcomeKind::Refused => {
                    accept_refusal(retrier, attempts, refusal.kind(), text);
                }
                _ if !attempts.may_repeat() => retrier.give_up(attempts, GiveUp::Attempts, text),
                _ if !handling.is_retried => retrier.give_up(attempts, GiveUp::Excluded, text),
                _ if self.repeat(set, gates, handling.delay, text) => return,
                _ => {}
            }
        }
        self.end(set, gates, kind);
    }

    /// Schedules another attempt, unless that could do harm or a limit forbids it. `requested` is the
    /// delay that the server asked for.
    fn repeat(
        &mut self,
        set: &PolicySet<'_>,
        gates: &impl Gate,
        requested: Option<Duration>,
        error: ErrorText<'_>,
    ) -> bool {
        let hazard = self.hazard();
        let (Some(retrier), Some(attempts)) = (set.retry, &mut self.attempts) else { return false };
        let delay = retrier.delay(attempts, requested);
        let time_left = self.attempt.earliest_deadline().map_or(Duration::MAX, Deadline::remaining);
        let scheduled = if let Some(why) = gates.forbids_retry(delay.least) {
            Err(why)
        } else if time_left <= delay.least {
            Err(GiveUp::Deadline)
        } else if let (Some(why), false) = (hazard, set.is_idempotent) {
            retrier.withhold(why, error);
            return false;
        } else {
            retrier.schedule(attempts, delay, time_left, error)
        };
        let Ok(delay) = scheduled.map_err(|why| retrier.give_up(attempts, why, error)) else {
            return false;
        };
        self.attempt.listener.next_attempt();
        (self.attempt.stage, self.attempt.is_repeated) = (Stage::Delayed(delay), true);
        self.attempt.trace.begin_delay(&retrier.reporter, attempts.current(), error);
        true
    }

    /// Why the attempt that has just ended may have taken effect, if it may.
    pub(super) fn hazard(&self) -> Option<Withheld> {
        let heard = self.attempt.listener.heard;
        HAZARDS.into_iter().find_map(|(fact, why)| heard.has(fact).then_some(why))
    }

    /// Ends a call whose last attempt is over, however it went.
    #[inline]
    pub(super) fn end(&mut self, set: &PolicySet<'_>, gates: &impl Gate, outcome: OutcomeKind) {
        self.attempt.stage = Stage::Outside;
        self.account(*set, outcome);
        if outcome != OutcomeKind::Success && gates.is_critical() {
            context::tell(Facts::CRITICAL_FAILED);
        }
    }

    /// Tells the retry and the callers how the call has ended.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn account(&self, set: PolicySet<'_>, outcome: OutcomeKind) {
        if let (Some(retrier), Some(attempts)) = (set.retry, &self.attempts) {
            retrier.end(attempts, outcome);
        }
        if set.listens {
            self.attempt.listener.end_call(outcome == OutcomeKind::Success);
        }
    }

    /// False if a value from the fallback would hide the failure of a critical call.
    pub(super) fn may_fall_back(&mut self, fallback: &Responder) -> bool {
        let would_fake = self.attempt.listener.heard.has(Facts::CRITICAL_FAILED);
        if would_fake && !mem::replace(&mut self.attempt.has_withheld, true) {
            fallback.withhold();
        }
        !would_fake
    }
}

/// Ends the retries at a refusal. That of a first attempt has said all that there is to say.
fn accept_refusal(
    retrier: &Retrier,
    attempts: &Attempts,
    by: UnavailableKind,
    error: ErrorText<'_>,
) {
    let why =
        if by == UnavailableKind::CircuitOpen { GiveUp::OpenBreaker } else { GiveUp::Refused };
    if attempts.has_repeated() {
        retrier.give_up(attempts, why, error);
    } else {
        retrier.count_give_up(why);
    }
}
