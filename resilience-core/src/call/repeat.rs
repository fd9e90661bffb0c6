//! Whether another attempt follows one that has failed, or why not.

use std::time::Duration;

use super::attempt::Stage;
use super::callers::News;
use super::cutoff::{self, Deadline};
use super::lineup::Lineup;
use super::progress::Progress;
use crate::observe::event::{GiveUp, Withheld};
use crate::outcome::error::UnavailableKind;
use crate::outcome::failure_text::ErrorText;
use crate::policy::circuit_breaker::Breaker;

const HAZARDS: [(News, Withheld); 3] = [
    (News::CRITICAL_RAN, Withheld::RetryAfterCriticalCall),
    (News::TIMED_OUT, Withheld::RetryAfterTimeout),
    (News::IN_DOUBT, Withheld::RetryInDoubt),
];

impl Progress {
    /// Schedules another attempt after a failed one, unless that could do harm or a limit forbids
    /// it. `requested` is the delay that the server asked for.
    #[cold]
    pub(super) fn repeat(
        &mut self,
        lineup: &Lineup<'_>,
        requested: Option<Duration>,
        error: ErrorText<'_>,
    ) -> bool {
        let (Some(retrier), Some(attempts)) = (lineup.retry, &mut self.attempts) else {
            return false;
        };
        let delay = retrier.delay(attempts, requested);
        let breaker = lineup.circuit_breaker.or(lineup.runners_breaker);
        let deadlines = [self.deadline, cutoff::current()].into_iter().flatten();
        let time_left = deadlines.map(Deadline::remaining).min().unwrap_or(Duration::MAX);
        let open_for = breaker.and_then(Breaker::open_for);
        let hazard = HAZARDS.into_iter().find(|&(fact, _)| self.listener.heard.has(fact));
        let scheduled = if open_for.is_some_and(|left| left > delay.least) {
            Err(GiveUp::OpenBreaker)
        } else if time_left <= delay.least {
            Err(GiveUp::Deadline)
        } else if let (Some((_, why)), false) = (hazard, lineup.is_idempotent) {
            retrier.withhold(why, error);
            return false;
        } else {
            retrier.schedule(attempts, delay, time_left, error)
        };
        let Ok(delay) = scheduled.map_err(|why| retrier.give_up(attempts, why, error)) else {
            return false;
        };
        self.listener.next_attempt();
        self.attempt.stage = Stage::Delayed(delay);
        true
    }

    /// Ends the retries after a failure that is not to be repeated, or at the last attempt.
    #[inline]
    pub(super) fn decline_to_repeat(&self, lineup: &Lineup<'_>, error: ErrorText<'_>) {
        if let (Some(retrier), Some(attempts)) = (lineup.retry, &self.attempts) {
            let why = if attempts.may_repeat() { GiveUp::Excluded } else { GiveUp::Attempts };
            retrier.give_up(attempts, why, error);
        }
    }

    /// Ends the retries at a refusal. That of a first attempt has said all that there is to say.
    #[inline]
    pub(super) fn accept_refusal(
        &self,
        lineup: &Lineup<'_>,
        by: UnavailableKind,
        error: ErrorText<'_>,
    ) {
        let (Some(retrier), Some(attempts)) = (lineup.retry, &self.attempts) else { return };
        let why =
            if by == UnavailableKind::CircuitOpen { GiveUp::OpenBreaker } else { GiveUp::Refused };
        if attempts.has_repeated() {
            retrier.give_up(attempts, why, error);
        } else {
            retrier.count_give_up(why);
        }
    }
}
