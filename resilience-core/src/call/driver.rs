//! A call, as an attribute, a handle or the layer drives it.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use super::alarm::Alarm;
use super::cutoff::Deadline;
use super::flow::Flow;
use super::lineup::Policies;
use super::progress::Progress;
use crate::outcome::classifier::Classifier;
use crate::outcome::error::{Cause, Unavailable};
use crate::outcome::failure_text::{Describe, ErrorText};
use crate::outcome::rules::Handling;
use crate::outcome::{Outcome, OutcomeKind};
use crate::policy::timeout::Timer;

/// One call. Each of its attempts is:
///
/// 1. [`run`](Self::run), which passes the gates and polls the body;
/// 2. the drop of that body;
/// 3. [`finish`](Self::finish), with no `await` since the first step.
///
/// Another follows while it [`is_repeating`](Self::is_repeating). Dropped at any point, it gives
/// back what it holds.
pub struct Call<P: Policies> {
    policies: P,
    progress: Progress,
}

impl<P: Policies> Call<P> {
    /// A call that has passed no gate yet.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(policies: P) -> Self {
        let total = policies.lineup().total.and_then(Timer::total);
        Self::sharing(total.map(Deadline::after), policies)
    }

    /// The same, with a `total` that has begun already.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn sharing(deadline: Option<Deadline>, policies: P) -> Self {
        Self { progress: Progress::new(policies.lineup(), deadline), policies }
    }

    /// When its `total` ends.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn deadline(&self) -> Option<Deadline> {
        self.progress.deadline(self.policies.lineup())
    }

    /// Gives the body's result, or `None` if it is refused or times out.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn run<F>(&mut self, body: F) -> Run<'_, P, F> {
        Run { body, alarm: Alarm::new(), call: self }
    }

    /// One poll of [`Self::run`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn poll_run<F: Future + ?Sized>(
        &mut self,
        body: Pin<&mut F>,
        mut alarm: Pin<&mut Alarm>,
        context: &mut Context<'_>,
    ) -> Poll<Option<F::Output>> {
        let _scope = self.deadline().map(Deadline::enter);
        match self.progress.poll_resume(&self.policies, alarm.as_mut(), context) {
            Poll::Ready(true) => {}
            Poll::Ready(false) => return Poll::Ready(None),
            Poll::Pending => return Poll::Pending,
        }
        #[cfg(feature = "chaos")]
        if !std::task::ready!(self.progress.poll_drill(&self.policies, alarm.as_mut(), context)) {
            return Poll::Ready(None);
        }
        if let Poll::Ready(result) = body.poll(context) {
            return Poll::Ready(Some(result));
        }
        match self.progress.poll_overdue(&self.policies, alarm, context) {
            Poll::Ready(()) => Poll::Ready(None),
            Poll::Pending => Poll::Pending,
        }
    }

    /// Judges and records the attempt, and decides whether another follows.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn finish<T, E>(
        &mut self,
        result: Option<Result<T, E>>,
        rules: &impl Classifier<T, E>,
        describe: Describe<E>,
    ) -> Outcome<T, E> {
        self.finish_judged(result.map(|result| Outcome::classify(result, rules)), rules, describe)
    }

    /// The same for a body whose result has been judged, as a race's has.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn finish_judged<T, E>(
        &mut self,
        outcome: Option<Outcome<T, E>>,
        rules: &impl Classifier<T, E>,
        describe: Describe<E>,
    ) -> Outcome<T, E> {
        let Self { policies, progress } = self;
        match outcome {
            Some(Outcome::Success(value)) => {
                progress.succeed(policies);
                Outcome::Success(value)
            }
            // Most calls of an outage, which need no text.
            None if policies.lineup().retry.is_none() && progress.is_refused() => {
                let refusal = progress.unanswered(&policies.lineup());
                progress.end(policies.lineup(), OutcomeKind::Refused);
                Outcome::Failed(Cause::Unavailable(refusal))
            }
            // The outcome is only lent, or a success would pass through the memory that it comes back in.
            other => {
                let (lineup, has_answer) = (policies.lineup(), other.is_some());
                let unanswered =
                    || Outcome::Failed(Cause::Unavailable(progress.unanswered(&lineup)));
                let outcome = other.unwrap_or_else(unanswered);
                progress.suffer(&lineup, &outcome, has_answer, rules, describe);
                outcome
            }
        }
    }

    /// Before an attempt: whether another could follow it.
    #[inline]
    pub fn may_repeat(&self) -> bool {
        self.progress.may_repeat()
    }

    /// After [`Self::finish`]: whether another attempt follows.
    #[inline]
    pub fn is_repeating(&self) -> bool {
        self.progress.is_repeating()
    }

    /// After a failure: whether the fallback may answer with a value. If not, the log says why.
    pub fn may_fall_back(&mut self) -> bool {
        self.progress.may_fall_back(&self.policies.lineup())
    }

    /// [`Self::run`] for synchronous code.
    #[inline]
    pub fn run_blocking<R>(&mut self, body: impl FnOnce() -> R) -> Option<R> {
        let may_start = self.progress.resume_blocking(&self.policies);
        #[cfg(feature = "chaos")]
        let may_start = may_start && self.progress.pass_drill(self.policies.lineup(), true);
        may_start.then(body)
    }

    /// After [`Self::finish`], for a [`Streaming`](super::Streaming) call: its stream, if it has opened.
    pub(crate) fn flow(&mut self) -> Option<Flow<'_>> {
        self.progress.flow(self.policies.full_lineup())
    }

    #[cfg(all(feature = "tower", feature = "http"))]
    pub(crate) fn policies(&self) -> &P {
        &self.policies
    }

    /// Passes the gates for a body that runs elsewhere, and lasts until [`Self::report`] or a drop.
    pub(crate) async fn admit(mut self) -> Result<Self, Unavailable> {
        let mut alarm = pin!(Alarm::new());
        let is_admitted =
            poll_fn(|context| self.progress.poll_resume(&self.policies, alarm.as_mut(), context))
                .await;
        self.into_admitted(is_admitted)
    }

    /// The same, without waiting.
    pub(crate) fn try_admit(mut self) -> Result<Self, Unavailable> {
        let is_admitted = self.progress.try_resume(&self.policies);
        self.into_admitted(is_admitted)
    }

    /// The same for an attempt that nobody misses, so a limit that has no room counts no refusal.
    pub(super) fn admit_if_free(mut self) -> Option<Self> {
        self.progress.resume_if_free(&self.policies).then(|| self.into_admitted(true).ok())?
    }

    /// After [`Self::try_admit`]: ends the call if a drill makes it fail.
    #[cfg(feature = "chaos")]
    pub(crate) fn unless_drilled(mut self) -> Result<Self, Unavailable> {
        let lineup = self.policies.lineup();
        if self.progress.pass_drill(lineup, false) {
            return Ok(self);
        }
        let error = self.progress.unanswered(&lineup);
        self.progress.end(lineup, OutcomeKind::Failure);
        Err(error)
    }

    fn into_admitted(mut self, is_admitted: bool) -> Result<Self, Unavailable> {
        if !is_admitted {
            return Err(self.progress.unanswered(&self.policies.lineup()));
        }
        self.progress.suspend(&self.policies);
        Ok(self)
    }

    pub(super) fn is_waiting_in_body(&self) -> bool {
        self.progress.is_waiting_in_body()
    }

    /// After a [`Self::run`] that was only a part of the body, which another is to go on with.
    pub(super) fn suspend(&mut self) {
        self.progress.suspend(&self.policies);
    }

    /// What a drop does.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn end_early(&mut self) {
        if !self.progress.is_over() {
            self.abandon();
        }
    }

    #[cold]
    fn abandon(&mut self) {
        match self.flow() {
            Some(flow) => flow.held.abandon(flow.lineup),
            None => self.progress.abandon(&self.policies.lineup()),
        }
    }

    /// Ends a call whose body ran elsewhere.
    pub(crate) fn report(mut self, verdict: OutcomeKind, text: Option<ErrorText<'_>>) {
        let lineup = self.policies.lineup();
        self.progress.answered(&lineup, verdict, Handling::new(), text);
        self.progress.end(lineup, verdict);
    }
}

impl<P: Policies> Drop for Call<P> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        self.end_early();
    }
}

pin_project_lite::pin_project! {
    /// The future of [`Call::run`]. Unlike that of an `async fn`, it holds the body once.
    pub struct Run<'r, P: Policies, F> {
        #[pin]
        body: F,
        #[pin]
        alarm: Alarm,
        call: &'r mut Call<P>,
    }
}

impl<P: Policies, F: Future> Future for Run<'_, P, F> {
    type Output = Option<F::Output>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let body = this.body;
        // A debug build then compiles the step once, and not for each annotated function.
        #[cfg(debug_assertions)]
        let body: Pin<&mut dyn Future<Output = F::Output>> = body;
        this.call.poll_run(body, this.alarm, context)
    }
}
