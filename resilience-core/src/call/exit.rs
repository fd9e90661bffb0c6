//! The end of an attempt. Every end but a plain success goes through [`Attempt::exit`].

use std::mem;
use std::time::Duration;

use super::attempt::{Attempt, Stage, StreamState};
use super::context::{self, Deadline, Facts};
use super::driver::Call;
use super::gate::{Gate, Reading};
use super::policies::{Policies, PolicySet};
use super::state::CallState;
use crate::outcome::OutcomeKind;
use crate::outcome::error::Unavailable;
use crate::outcome::failure_text::Remarks;
use crate::outcome::rules::Handling;

/// Releases the gates when it is dropped, even if a `tracing` subscriber panics before that.
pub(super) struct Release<'a, G: Gate + ?Sized>(pub(super) &'a mut G);

impl<G: Gate + ?Sized> Drop for Release<'_, G> {
    #[inline]
    fn drop(&mut self) {
        self.0.release();
    }
}

impl<P: Policies, G: Gate> Call<P, G> {
    /// Ends an attempt whose body has just succeeded.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn succeed(&mut self) {
        let Self { policies, gates, state: CallState { attempt, .. } } = self;
        let set = policies.set();
        attempt.end_poll(set, gates);
        if attempt.has_span(set) {
            attempt.stage = Stage::Suspended;
            attempt.trace.exit();
            attempt.trace.end(OutcomeKind::Success, None, gates.key());
        }
        if set.listens {
            attempt.listener.end_attempt();
        }
        if let Some(timer) = set.timeout {
            timer.count_in_time(OutcomeKind::Success);
        }
        if set.is_streaming {
            return attempt.open_stream(&policies.set(), gates);
        }
        if gates.try_succeed() {
            attempt.stage = Stage::Outside;
            gates.release();
        } else {
            self.succeed_with_sample();
        }
    }

    #[cold]
    fn succeed_with_sample(&mut self) {
        let Self { policies, gates, state: CallState { attempt, .. } } = self;
        attempt.stage = Stage::Suspended;
        attempt.exit(&policies.set(), gates, OutcomeKind::Success, Remarks::default());
        attempt.stage = Stage::Outside;
    }
}

impl Attempt {
    fn open_stream(&mut self, set: &PolicySet<'_>, gates: &mut impl Gate) {
        self.deadline = self.earliest_deadline();
        self.stage =
            Stage::Streaming(StreamState { reading: Reading::NotBegun, is_polling: false });
        gates.open_stream(&set.sample(OutcomeKind::Success, self.started, Remarks::default()));
    }

    /// Ends an attempt whose body has given any other answer.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn answered(
        &mut self,
        set: &PolicySet<'_>,
        gates: &mut impl Gate,
        outcome: OutcomeKind,
        handling: Handling,
        remarks: Remarks<'_>,
    ) {
        if let Some(timer) = set.timeout {
            timer.count_in_time(outcome);
        }
        if handling.is_in_doubt {
            context::tell(Facts::IN_DOUBT);
        }
        let outcome = if outcome == OutcomeKind::Failure { handling.outcome() } else { outcome };
        self.exit(set, gates, outcome, Remarks { delay: handling.delay, ..remarks });
    }

    /// Ends an attempt that has no result, and tells why it has none.
    #[inline]
    pub(super) fn unanswered(&mut self, set: &PolicySet<'_>, gates: &mut impl Gate) -> Unavailable {
        let may_have_run =
            matches!(self.stage, Stage::Executing) || self.has_run || context::is_repeating();
        let error = match mem::replace(&mut self.stage, Stage::Delayed(Duration::ZERO)) {
            Stage::Stopped { error, is_drill: false } => error,
            Stage::Stopped { error, is_drill: true } => self.fail_by_drill(set, gates, error),
            stage => {
                self.stage = stage;
                self.time_out(set, gates)
            }
        };
        error.after_running(may_have_run)
    }

    #[cold]
    #[inline(never)]
    fn fail_by_drill(
        &mut self,
        set: &PolicySet<'_>,
        gates: &mut impl Gate,
        error: Unavailable,
    ) -> Unavailable {
        self.stage = Stage::Queued;
        let text = || error.to_string();
        let remarks = Remarks { had_no_effect: true, ..Remarks::saying(&text) };
        self.answered(set, gates, OutcomeKind::Failure, Handling::new(), remarks);
        error
    }

    #[cold]
    #[inline(never)]
    fn time_out(&mut self, set: &PolicySet<'_>, gates: &mut impl Gate) -> Unavailable {
        let timer =
            set.timeout.expect("an attempt that has no result and was not stopped has timed out");
        let error = timer.expire(self.limit_reached(*set, timer), gates.key());
        let has_started = matches!(self.stage, Stage::Executing | Stage::Stalled(_));
        if has_started {
            self.listener.heard |= Facts::TIMED_OUT;
            context::tell(Facts::TIMED_OUT);
        }
        let outcome = if has_started { OutcomeKind::TimedOut } else { OutcomeKind::Refused };
        self.exit(set, gates, outcome, Remarks::saying(&|| error.to_string()));
        error
    }

    /// Ends an attempt that is being dropped.
    pub(super) fn abandon(&mut self, set: &PolicySet<'_>, gates: &mut impl Gate) {
        if matches!(self.stage, Stage::Executing) {
            let remarks = Remarks::saying(&|| "the call panicked".into());
            self.exit(set, gates, OutcomeKind::Failure, remarks);
        } else {
            self.exit(set, gates, OutcomeKind::Dropped, Remarks::default());
        }
    }

    /// Records the attempt, and then gives back all that it holds. So the call which gets its permit
    /// next finds the breaker open.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn exit(
        &mut self,
        set: &PolicySet<'_>,
        gates: &mut impl Gate,
        outcome: OutcomeKind,
        mut remarks: Remarks<'_>,
    ) {
        if matches!(self.stage, Stage::Executing) {
            self.suspend(*set, gates);
        }
        self.listener.end_attempt();
        if outcome == OutcomeKind::Refused {
            self.listener.recall_earlier();
        }
        match mem::replace(&mut self.stage, Stage::Delayed(Duration::ZERO)) {
            Stage::Outside | Stage::Delayed(_) | Stage::Stopped { is_drill: false, .. } => {
                return self.end_spans(gates, outcome, remarks);
            }
            Stage::Suspended => self.has_run = true,
            _ => {}
        }
        let is_in_question = (outcome.is_failure() || outcome == OutcomeKind::Dropped)
            && (self.deadline.is_some() || context::has_deadline());
        let blamed = if is_in_question { self.blame(set, outcome) } else { outcome };
        remarks.had_no_effect &= !self.listener.heard.has(Facts::HAS_RUN);
        self.has_been_pending = false;
        let gates = Release(gates);
        gates.0.record(&set.sample(blamed, self.started.take(), remarks));
        self.end_spans(gates.0, outcome, remarks);
    }

    #[inline]
    fn end_spans(&mut self, gates: &impl Gate, outcome: OutcomeKind, remarks: Remarks<'_>) {
        if self.trace.is_open() {
            self.trace.end(outcome, remarks.text, gates.key());
        }
    }

    /// What a failure or a drop comes to if a deadline is passing. Only the call's own deadline can blame
    /// the dependency, and only for an attempt that had at least half of it.
    fn blame(&self, set: &PolicySet<'_>, outcome: OutcomeKind) -> OutcomeKind {
        let had_half = |own: Deadline| {
            set.own_start(self.started).is_some_and(|began| own.leaves_half_from(began))
        };
        match self.deadline.filter(|own| own.is_passing()) {
            Some(own) if !had_half(own) => OutcomeKind::Dropped,
            // When one attempt of a race times out, the others are dropped.
            Some(own) if outcome == OutcomeKind::Dropped && own.has_passed() => {
                OutcomeKind::TimedOut
            }
            None if context::deadline().is_some_and(Deadline::is_passing) => OutcomeKind::Dropped,
            _ => outcome,
        }
    }
}
