//! A call, as an attribute, a handle or the layer drives it.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use super::alarm::Alarm;
use super::attempt::Stage;
use super::context::{self, Deadline};
use super::gate::Gate;
use super::policies::Policies;
use super::state::CallState;
use super::stream::flow::{Flow, StreamCall};
use crate::outcome::classifier::Classifier;
use crate::outcome::error::{Cause, Unavailable};
use crate::outcome::failure_text::{Describe, ErrorText, Remarks};
use crate::outcome::rules::Handling;
use crate::outcome::{Outcome, OutcomeKind};
use crate::policy::fallback::Responder;
use crate::policy::retry::Attempts;
use crate::policy::timeout::Timer;

/// One call. Each of its attempts is:
///
/// 1. [`run`](Self::run), which passes the gates and polls the body;
/// 2. the drop of that body;
/// 3. [`finish`](Self::finish), with no `await` since the first step.
///
/// Another follows while it [`is_repeating`](Self::is_repeating). Dropped at any point, it gives
/// back what it holds.
pub struct Call<P: Policies, G: Gate> {
    pub(crate) policies: P,
    /// Those of the current attempt. They hold nothing between two attempts.
    pub(crate) gates: G,
    pub(super) state: CallState,
}

impl<P: Policies, G: Gate> Call<P, G> {
    /// A call that has passed no gate yet.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(policies: P, gates: G) -> Self {
        Self { state: CallState::new(&policies), policies, gates }
    }

    /// Passes the gates if this is a first attempt that has no deadline and need not wait. Otherwise the
    /// first poll does that, which must follow with no `await` between.
    ///
    /// It is a step of its own for speed: before the loop of an `await`, the compiler still knows the call's state.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn enter(&mut self) {
        let Self { policies, gates, state: CallState { attempt, .. } } = self;
        let is_plain = |timer: &Timer| timer.total().is_none() && !timer.leaves_no_time();
        if matches!(attempt.stage, Stage::Outside)
            && policies.set().timeout.is_none_or(is_plain)
            && !context::has_deadline()
        {
            attempt.enter(policies.set(), gates, true);
        }
    }

    /// Gives the body's result, or `None` if it is refused or times out. It must be awaited at once, as
    /// the attempt may already hold its permits.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn run<F>(&mut self, body: F) -> Run<'_, P, G, F> {
        self.enter();
        Run { body, alarm: Alarm::default(), call: self }
    }

    /// One poll of [`Self::run`]. An attempt that times out stays executing, so that it hears of the
    /// critical calls that are dropped with its body.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn poll_run<F: Future + ?Sized>(
        &mut self,
        body: Pin<&mut F>,
        mut alarm: Pin<&mut Alarm>,
        context: &mut Context<'_>,
    ) -> Poll<Option<F::Output>> {
        if let Some(timer) = self.policies.set().timeout
            && !matches!(self.state.attempt.stage, Stage::Suspended)
        {
            if let (Stage::Outside, Some(total)) = (&self.state.attempt.stage, timer.total()) {
                self.state.attempt.deadline = Some(Deadline::after(total));
            }
            if timer.leaves_no_time() {
                return Poll::Ready(None);
            }
        }
        let _scope = self.state.attempt.own_deadline(self.policies.set()).map(Deadline::enter);
        match self.poll_gates(alarm.as_mut(), context) {
            Poll::Ready(true) => {}
            Poll::Ready(false) => return Poll::Ready(None),
            Poll::Pending => {
                self.gates.note_pending(context.waker());
                return Poll::Pending;
            }
        }
        let Self { policies, gates, state: CallState { attempt, .. } } = self;
        attempt.resume(policies.set(), gates);
        if let Poll::Ready(result) = body.poll(context) {
            return Poll::Ready(Some(result));
        }
        if attempt.poll_timeout(policies.set(), alarm, context).is_ready() {
            return Poll::Ready(None);
        }
        attempt.suspend(policies.set(), gates);
        attempt.note_waiting(policies.set(), gates);
        gates.note_pending(context.waker());
        Poll::Pending
    }

    /// Tells whether the body may be polled now, or else that the attempt is refused or too late.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll_gates(&mut self, alarm: Pin<&mut Alarm>, context: &mut Context<'_>) -> Poll<bool> {
        if matches!(self.state.attempt.stage, Stage::Suspended) {
            Poll::Ready(true)
        } else {
            self.poll_wait(alarm, context)
        }
    }

    /// [`Self::run`] for synchronous code.
    #[inline]
    pub fn run_blocking<R>(&mut self, body: impl FnOnce() -> R) -> Option<R> {
        self.enter();
        let is_through = matches!(self.state.attempt.stage, Stage::Suspended);
        (is_through || self.block()).then(|| {
            self.resume_unseen();
            body()
        })
    }

    /// Starts a body of which it cannot be seen whether it waits.
    #[inline]
    fn resume_unseen(&mut self) {
        self.state.attempt.resume(self.policies.set(), &mut self.gates);
        self.state.attempt.note_waiting(self.policies.set(), &mut self.gates);
    }

    /// Classifies and records the attempt, and decides whether another follows.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn finish<T, E>(
        &mut self,
        rules: &impl Classifier<T, E>,
        describe: Describe<E>,
        result: Option<Result<T, E>>,
    ) -> Outcome<T, E> {
        self.finish_classified(
            result.map(|result| Outcome::classify(result, rules)),
            rules,
            describe,
        )
    }

    /// The same for a result that has been classified.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn finish_classified<T, E>(
        &mut self,
        outcome: Option<Outcome<T, E>>,
        rules: &impl Classifier<T, E>,
        describe: Describe<E>,
    ) -> Outcome<T, E> {
        match outcome {
            Some(Outcome::Success(value)) => {
                rules.settle(&value, &mut self.gates, G::settle);
                self.succeed();
                self.state.account(self.policies.set(), OutcomeKind::Success);
                Outcome::Success(value)
            }
            // Most calls of an outage, which need no rules.
            None if self.policies.set().retry.is_none() => {
                Outcome::Failed(Cause::Unavailable(self.end_unanswered()))
            }
            // The outcome is only lent, or a success would pass through the memory that it comes back in.
            other => {
                let has_answer = other.is_some();
                let outcome =
                    other.unwrap_or_else(|| Outcome::Failed(Cause::Unavailable(self.unanswered())));
                self.finish_unsuccessful(&outcome, has_answer, rules, describe);
                outcome
            }
        }
    }

    #[inline]
    fn unanswered(&mut self) -> Unavailable {
        self.state.attempt.unanswered(&self.policies.set(), &mut self.gates)
    }

    /// Ends a call whose only attempt was refused or has timed out.
    #[cold]
    #[inline(never)]
    fn end_unanswered(&mut self) -> Unavailable {
        let error = self.unanswered();
        self.state.end(&self.policies.set(), &self.gates, OutcomeKind::Refused);
        error
    }

    /// Ends an attempt that has not succeeded, and the call too unless another attempt follows.
    #[cold]
    #[inline(never)]
    fn finish_unsuccessful<T, E>(
        &mut self,
        outcome: &Outcome<T, E>,
        has_answer: bool,
        rules: &impl Classifier<T, E>,
        describe: Describe<E>,
    ) {
        let Self { policies, gates, state } = self;
        let set = policies.set();
        let handling = state.end_attempt(&set, gates, outcome, has_answer, rules, describe);
        if set.retry.is_some() {
            state.repeat_or_end(&set, gates, outcome, handling, rules, describe);
        } else {
            state.end(&set, gates, outcome.kind());
        }
    }

    /// Records an attempt of a race or a failover, and leaves open what becomes of the call.
    #[inline]
    pub(super) fn end_attempt<T, E>(
        &mut self,
        result: Option<Result<T, E>>,
        rules: &impl Classifier<T, E>,
        describe: Describe<E>,
    ) -> (Outcome<T, E>, Handling) {
        let has_answer = result.is_some();
        let outcome = match result {
            Some(result) => Outcome::classify(result, rules),
            None => Outcome::Failed(Cause::Unavailable(self.unanswered())),
        };
        if let Outcome::Success(value) = &outcome {
            rules.settle(value, &mut self.gates, G::settle);
            self.succeed();
            return (outcome, Handling::new());
        }
        let Self { policies, gates, state } = self;
        let handling =
            state.end_attempt(&policies.set(), gates, &outcome, has_answer, rules, describe);
        (outcome, handling)
    }

    /// Before an attempt: whether another could follow it.
    #[inline]
    pub fn may_repeat(&self) -> bool {
        self.state.attempts.as_ref().is_some_and(Attempts::may_repeat)
    }

    /// After [`Self::finish`]: whether another attempt follows.
    #[inline]
    pub fn is_repeating(&self) -> bool {
        matches!(self.state.attempt.stage, Stage::Delayed(_))
    }

    /// After a failure: whether the fallback may answer with a value. If not, the log says why.
    pub fn may_fall_back(&mut self, fallback: &Responder) -> bool {
        self.state.may_fall_back(fallback)
    }

    /// Passes the gates for a body that runs elsewhere, and lasts until [`Self::report`] or a drop.
    pub(crate) async fn admit(mut self) -> Result<Self, Unavailable> {
        self.enter();
        let mut alarm = pin!(Alarm::default());
        let is_admitted = poll_fn(|context| self.poll_gates(alarm.as_mut(), context)).await;
        self.into_admitted(is_admitted)
    }

    /// The same, without waiting.
    pub(crate) fn try_admit(mut self) -> Result<Self, Unavailable> {
        let Self { policies, gates, state: CallState { attempt, .. } } = &mut self;
        let is_admitted = attempt.enter(policies.set(), gates, false)
            || matches!(attempt.stage, Stage::Queued)
                && attempt.queue(&policies.set(), gates, None) == Ok(true);
        self.into_admitted(is_admitted)
    }

    fn into_admitted(mut self, is_admitted: bool) -> Result<Self, Unavailable> {
        if !is_admitted {
            return Err(self.unanswered());
        }
        self.resume_unseen();
        self.state.attempt.suspend(self.policies.set(), &mut self.gates);
        Ok(self)
    }

    /// Ends a call whose body ran elsewhere.
    pub(crate) fn report(mut self, outcome: OutcomeKind, text: Option<ErrorText<'_>>) {
        let set = self.policies.set();
        let remarks = Remarks { text, ..Remarks::default() };
        self.state.attempt.answered(&set, &mut self.gates, outcome, Handling::new(), remarks);
        self.state.end(&set, &self.gates, outcome);
    }

    #[cold]
    #[inline(never)]
    fn abandon(&mut self) {
        if let Some(flow) = self.flow() {
            return flow.abandon();
        }
        let set = self.policies.set();
        self.state.attempt.abandon(&set, &mut self.gates);
        self.state.end(&set, &self.gates, OutcomeKind::Dropped);
    }
}

impl<P: Policies, G: Gate> StreamCall for Call<P, G> {
    fn flow(&mut self) -> Option<Flow<'_>> {
        Flow::of(&mut self.state.attempt, self.policies.set(), &mut self.gates)
    }
}

impl<P: Policies, G: Gate> Drop for Call<P, G> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        if !matches!(self.state.attempt.stage, Stage::Outside) {
            self.abandon();
        }
    }
}

pin_project_lite::pin_project! {
    /// The future of [`Call::run`]. Unlike that of an `async fn`, it holds the body once.
    pub struct Run<'r, P: Policies, G: Gate, F: ?Sized> {
        call: &'r mut Call<P, G>,
        #[pin]
        alarm: Alarm,
        #[pin]
        body: F,
    }
}

impl<P: Policies, G: Gate, F: Future + ?Sized> Run<'_, P, G, F> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn step(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<F::Output>> {
        let this = self.project();
        this.call.poll_run(this.body, this.alarm, context)
    }
}

impl<P: Policies, G: Gate, F: Future> Future for Run<'_, P, G, F> {
    type Output = Option<F::Output>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self;
        // A debug build then compiles the step once, and not for each annotated function.
        #[cfg(debug_assertions)]
        let this: Pin<&mut Run<'_, P, G, dyn Future<Output = F::Output>>> = this;
        this.step(context)
    }
}
