//! An attempt that does not succeed: how it ends, and who is to blame.

use std::mem;
use std::time::Duration;

use super::attempt::Stage;
use super::callers::{self, News};
use super::cutoff::{self, Deadline};
use super::lineup::Lineup;
use super::progress::Progress;
use crate::outcome::classifier::Classifier;
use crate::outcome::error::{Cause, Unavailable};
use crate::outcome::failure_text::{self, Describe, ErrorText, Remarks};
use crate::outcome::rules::Handling;
use crate::outcome::{Outcome, OutcomeKind};

impl Progress {
    /// Records an attempt with any outcome but a success, and decides whether another follows.
    #[cold]
    #[inline(never)]
    pub(super) fn suffer<T, E>(
        &mut self,
        lineup: &Lineup<'_>,
        outcome: &Outcome<T, E>,
        has_answer: bool,
        rules: &impl Classifier<T, E>,
        describe: Describe<E>,
    ) {
        let verdict = outcome.verdict();
        let Outcome::Failed(cause) = outcome else {
            self.answered(lineup, verdict, Handling::new(), None);
            return self.end(*lineup, verdict);
        };
        let handling =
            if verdict == OutcomeKind::Failure { rules.handling(cause) } else { Handling::new() };
        let text = &|| failure_text::of_cause(cause, describe, |value| rules.describe(value));
        if has_answer {
            self.answered(lineup, verdict, handling, Some(text));
        }
        match cause {
            _ if lineup.retry.is_none() => {}
            Cause::Unavailable(refusal) if verdict == OutcomeKind::Refused => {
                self.accept_refusal(lineup, refusal.kind(), text);
            }
            _ if self.may_repeat() && rules.when(cause).unwrap_or(handling.is_retried) => {
                if self.repeat(lineup, handling.delay, text) {
                    return;
                }
            }
            _ => self.decline_to_repeat(lineup, text),
        }
        self.end(*lineup, verdict);
    }

    /// Ends an attempt whose body has given any other answer.
    #[cold]
    pub(super) fn answered(
        &mut self,
        lineup: &Lineup<'_>,
        verdict: OutcomeKind,
        handling: Handling,
        text: Option<ErrorText<'_>>,
    ) {
        if let Some(timer) = lineup.timeout {
            timer.count_in_time(verdict);
        }
        if handling.is_in_doubt {
            News::IN_DOUBT.tell();
        }
        if verdict == OutcomeKind::Refused {
            self.listener.recall_earlier();
        }
        let verdict = if verdict == OutcomeKind::Failure { handling.verdict() } else { verdict };
        self.end_attempt(lineup, verdict, Remarks { delay: handling.delay, text });
    }

    /// Ends an attempt that has no result, and tells why it has none.
    #[cold]
    pub(super) fn unanswered(&mut self, lineup: &Lineup<'_>) -> Unavailable {
        if let Stage::Refused(refusal) = &self.attempt.stage {
            let refusal =
                refusal.clone().after_running(self.has_run(false) || callers::are_repeating());
            self.attempt.stage = Stage::Delayed(Duration::ZERO);
            self.listener.recall_earlier();
            return refusal;
        }
        #[cfg(feature = "chaos")]
        if let Some(error) = self.fail_by_drill(lineup) {
            return error;
        }
        let timer = lineup
            .timeout
            .or(lineup.total)
            .expect("an attempt without a result has timed out or was refused");
        let has_started = matches!(self.attempt.stage, Stage::Executing);
        let timed_out =
            timer.expire().after_running(self.has_run(has_started) || callers::are_repeating());
        if has_started {
            News::TIMED_OUT.tell();
        } else {
            self.listener.recall_earlier();
        }
        self.end_attempt(
            lineup,
            if has_started { OutcomeKind::TimedOut } else { OutcomeKind::Refused },
            Remarks::saying(&|| timed_out.to_string()),
        );
        timed_out
    }

    /// Whether a body of this call has started. A refused attempt is the last, so any earlier one has
    /// got past the gates, where only a drill can stop it.
    fn has_run(&self, is_past_gates: bool) -> bool {
        let has_run = is_past_gates || self.has_repeated();
        #[cfg(feature = "chaos")]
        let has_run = has_run && self.attempt.fate.has_run;
        has_run
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn end_attempt(&mut self, lineup: &Lineup<'_>, verdict: OutcomeKind, remarks: Remarks<'_>) {
        if lineup.listens() && matches!(self.attempt.stage, Stage::Executing) {
            self.listener.close();
        }
        if !lineup.has_gates() {
            return self.attempt.leave_ungated();
        }
        let may_change = self.deadline.is_some() || cutoff::current().is_some();
        let verdict = if may_change { self.blame(lineup, verdict) } else { verdict };
        self.attempt.leave(lineup, verdict, remarks);
    }

    /// What a verdict comes to, if a deadline is passing. Only the call's own can blame the
    /// dependency, for an attempt that had at least half of it.
    #[cold]
    fn blame(&self, lineup: &Lineup<'_>, verdict: OutcomeKind) -> OutcomeKind {
        if !matches!(verdict, OutcomeKind::Failure | OutcomeKind::TimedOut | OutcomeKind::Dropped) {
            return verdict;
        }
        let had_half = |own: Deadline| {
            lineup.own_start(self.attempt.started).is_some_and(|began| own.leaves_half_from(began))
        };
        match self.deadline.filter(|own| own.is_passing()) {
            Some(own) if !had_half(own) => OutcomeKind::Dropped,
            // A hedged call's attempts are dropped by the call around them.
            Some(own) if verdict == OutcomeKind::Dropped && own.has_passed() => {
                OutcomeKind::TimedOut
            }
            None if cutoff::is_passing() => OutcomeKind::Dropped,
            _ => verdict,
        }
    }

    /// Ends a call that is being dropped.
    #[cold]
    pub(super) fn abandon(&mut self, lineup: &Lineup<'_>) {
        let has_panicked = matches!(self.attempt.stage, Stage::Executing);
        if has_panicked {
            self.end_attempt(
                lineup,
                OutcomeKind::Failure,
                Remarks::saying(&|| "the call panicked".into()),
            );
        } else {
            self.end_attempt(lineup, OutcomeKind::Dropped, Remarks::default());
        }
        self.end(*lineup, OutcomeKind::Dropped);
    }

    /// False if a value from the fallback would hide the failure of a critical call.
    pub(super) fn may_fall_back(&mut self, lineup: &Lineup<'_>) -> bool {
        let would_fake = self.listener.heard.has(News::CRITICAL_FAILED);
        let Some(responder) = lineup.fallback.filter(|_| would_fake) else { return true };
        if !mem::replace(&mut self.has_withheld, true) {
            responder.withhold();
        }
        false
    }
}
