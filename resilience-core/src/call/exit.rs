//! The end of an attempt. Every end but a plain success goes through [`Attempt::exit`].

use std::mem;
use std::time::Duration;

use super::attempt::{Attempt, Stage, StreamState};
use super::context::{self, Deadline, Facts};
use super::gate::{Gate, Reading};
use super::policies::{Policies, PolicySet};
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

impl Attempt {
    /// Ends an attempt whose body has just succeeded.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn succeed(&mut self, policies: &impl Policies, gates: &mut impl Gate) {
        let set = policies.set();
        self.end_poll(set, gates);
        if self.has_span(set) {
            self.stage = Stage::Suspended;
            self.trace.exit();
            self.trace.end(OutcomeKind::Success, None, gates.key());
        }
        if set.listens {
            self.listener.end_attempt();
        }
        if let Some(timer) = set.timeout {
            timer.count_in_time(OutcomeKind::Success);
        }
        if set.is_streaming {
            return self.open_stream(&policies.set(), gates);
        }
        if gates.try_succeed() {
            self.stage = Stage::Outside;
            gates.release();
        } else {
            self.succeed_with_sample(policies, gates);
        }
    }

    #[cold]
    fn succeed_with_sample(&mut self, policies: &impl Policies, gates: &mut impl Gate) {
        self.stage = Stage::Suspended;
        self.exit(&policies.set(), gates, OutcomeKind::Success, Remarks::default());
        self.stage = Stage::Outside;
    }

    fn open_stream(&mut self, set: &PolicySet<'_>, gates: &mut impl Gate) {
        self.deadline = self.earliest_deadline();
        self.stage =
            Stage::Streaming(StreamState { reading: Reading::NotBegun, is_polling: false });
        gates.open_stream(&set.sample(OutcomeKind::Success, self.started, Remarks::default()));
    }

    /// Ends an attempt whose body has given any other answer.
    #[cold]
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
    #[cold]
    pub(super) fn unanswered(&mut self, set: &PolicySet<'_>, gates: &mut impl Gate) -> Unavailable {
        let is_executing = matches!(self.stage, Stage::Executing);
        let may_have_run = is_executing || self.has_run || context::is_repeating();
        let has_started = is_executing || matches!(self.stage, Stage::Stalled(_));
        match mem::replace(&mut self.stage, Stage::Delayed(Duration::ZERO)) {
            Stage::Stopped { error, is_drill } => {
                if is_drill {
                    self.stage = Stage::Queued;
                    let text = || error.to_string();
                    let remarks = Remarks { had_no_effect: true, ..Remarks::saying(&text) };
                    self.answered(set, gates, OutcomeKind::Failure, Handling::new(), remarks);
                }
                error.after_running(may_have_run)
            }
            stage => {
                self.stage = stage;
                let timer = set.timeout.expect("any other attempt without a result has timed out");
                let timed_out = timer
                    .expire(self.limit_reached(*set, timer), gates.key())
                    .after_running(may_have_run);
                if has_started {
                    self.listener.heard |= Facts::TIMED_OUT;
                    context::tell(Facts::TIMED_OUT);
                }
                let outcome =
                    if has_started { OutcomeKind::TimedOut } else { OutcomeKind::Refused };
                self.exit(set, gates, outcome, Remarks::saying(&|| timed_out.to_string()));
                timed_out
            }
        }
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
        let has_deadline = self.deadline.is_some() || context::has_deadline();
        let blamed = if has_deadline { self.blame(set, outcome) } else { outcome };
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

    /// What an outcome comes to if a deadline is passing. Only the call's own deadline can blame the
    /// dependency, and only for an attempt that had at least half of it.
    fn blame(&self, set: &PolicySet<'_>, outcome: OutcomeKind) -> OutcomeKind {
        if !outcome.is_failure() && outcome != OutcomeKind::Dropped {
            return outcome;
        }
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
