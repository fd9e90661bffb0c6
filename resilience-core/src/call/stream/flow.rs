//! The rest of a call that has answered with a stream, or with a response whose body is to come.
//!
//! The stream keeps the attempt's gates. It reports to whoever polls it, as a plain call does.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::time::Instant;
use tracing::Span;

use crate::call::alarm::Alarm;
use crate::call::attempt::{Attempt, Stage, StreamState};
use crate::call::context::{self, Deadline, Facts};
use crate::call::exit::Release;
use crate::call::gate::{Gate, Reading, Sample};
use crate::call::policies::PolicySet;
use crate::outcome::OutcomeKind;
use crate::outcome::error::Unavailable;
use crate::outcome::failure_text::{ErrorText, Remarks};
use crate::outcome::rules::Handling;
use crate::policy::timeout::{TimeLimit, Timer};
use crate::util::clock;

/// What a busy runtime may take.
const LATE_WAKE_UP: Duration = Duration::from_millis(50);

/// A call of any policies and gates.
pub trait StreamCall {
    /// After its last attempt: its stream, if that has opened and not ended.
    fn flow(&mut self) -> Option<Flow<'_>>;
}

/// What the rules make of an item.
#[derive(Clone, Copy)]
pub enum ItemOutcome {
    Good,
    Ignored,
    Failed(Handling),
}

/// A call whose stream is running. Dropping the call ends it.
pub struct Flow<'a> {
    attempt: &'a mut Attempt,
    set: PolicySet<'a>,
    gates: &'a mut dyn Gate,
    /// Whether `idle` and `lifetime` can end it.
    pub(crate) is_timed: bool,
    /// Where its events belong, if not in the current span.
    pub(super) span: Option<&'a mut Span>,
}

impl<'a> Flow<'a> {
    pub(crate) fn of(
        attempt: &'a mut Attempt,
        set: PolicySet<'a>,
        gates: &'a mut dyn Gate,
    ) -> Option<Self> {
        matches!(attempt.stage, Stage::Streaming(_)).then_some(Self {
            attempt,
            set,
            gates,
            is_timed: true,
            span: None,
        })
    }

    #[inline]
    fn state(&mut self) -> &mut StreamState {
        let Stage::Streaming(state) = &mut self.attempt.stage else {
            unreachable!("its end consumes it")
        };
        state
    }

    /// One step of the stream. `text` gives that of an item which is a failure.
    ///
    /// After `None`, or the `Err` that says that it has timed out, drop the stream and
    /// then call [`Self::end`].
    #[inline]
    pub(crate) fn poll_item<Item>(
        &mut self,
        mut alarm: Pin<&mut Alarm>,
        context: &mut Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<Option<Item>>,
        classify: impl FnOnce(&Item) -> ItemOutcome,
        text: impl Fn(&Item) -> String,
    ) -> Poll<Option<Result<Item, Unavailable>>> {
        /// A consumer may catch the stream's panic, and keep the stream.
        struct Suspend<'g>(&'g mut dyn Gate);
        impl Drop for Suspend<'_> {
            fn drop(&mut self) {
                self.0.suspend();
            }
        }

        if let Some(timer) = self.timer().filter(|_| self.is_too_old()) {
            let was_waiting = alarm.sleep.is_some() && !alarm.is_overdue_by(LATE_WAKE_UP);
            return Poll::Ready(Some(Err(self.outlive(timer, was_waiting))));
        }
        let reading = self.state().reading.max(Reading::Waiting);
        *self.state() = StreamState { reading, is_polling: true };
        self.tell_if_critical(Facts::CRITICAL_RAN);
        self.gates.resume(&mut self.attempt.started);
        let suspend = Suspend(self.gates);
        let poll = poll(context);
        drop(suspend);
        self.state().is_polling = false;

        let Poll::Ready(item) = poll else {
            return self.poll_timeout(alarm, context).map(|timed_out| Some(Err(timed_out)));
        };
        alarm.as_mut().clear();
        let Some(item) = item else { return Poll::Ready(None) };
        match classify(&item) {
            ItemOutcome::Failed(handling) => self.fail(handling, &|| text(&item)),
            outcome => {
                if matches!(outcome, ItemOutcome::Ignored) {
                    self.tell_if_critical(Facts::CRITICAL_FAILED);
                }
                if reading == Reading::Waiting {
                    self.state().reading = Reading::GotItem;
                    let _span = self.span.as_deref().map(Span::enter);
                    self.gates.note_first_item();
                }
            }
        }
        Poll::Ready(Some(Ok(item)))
    }

    /// Records a failure. A server that was told the opening's deadline may end the stream by it, which
    /// a slow consumer learns only much later.
    pub(crate) fn fail(&mut self, handling: Handling, text: ErrorText<'_>) {
        if handling.is_in_doubt {
            context::tell(Facts::IN_DOUBT);
        }
        self.tell_if_critical(Facts::CRITICAL_FAILED);
        let own = self.attempt.deadline.filter(|_| handling.may_be_deadline);
        let is_too_late = own.into_iter().chain(context::deadline()).any(Deadline::is_passing);
        let outcome = match handling.outcome() {
            OutcomeKind::Failure if is_too_late => OutcomeKind::Dropped,
            outcome => outcome,
        };
        let sample =
            self.sample(outcome, Remarks { delay: handling.delay, ..Remarks::saying(text) });
        let _span = self.span.as_deref().map(Span::enter);
        self.gates.record(&sample);
    }

    #[inline]
    fn timer(&self) -> Option<&'a Timer> {
        self.set.timeout.filter(|_| self.is_timed)
    }

    #[inline]
    fn end_of_life(&self) -> Option<Instant> {
        self.attempt.end_of_life(self.timer()?)
    }

    #[inline]
    fn is_too_old(&self) -> bool {
        self.end_of_life().is_some_and(|end| end <= clock::now())
    }

    /// For a stream that is pending. `idle` counts only while the consumer waits, so it never cuts off a
    /// slow one.
    fn poll_timeout(
        &mut self,
        mut alarm: Pin<&mut Alarm>,
        context: &mut Context<'_>,
    ) -> Poll<Unavailable> {
        let Some(timer) = self.timer() else { return Poll::Pending };
        let (idle, end) = (timer.idle(), self.end_of_life());
        let Some(idle) = idle else {
            let Some(end) = end else { return Poll::Pending };
            return alarm.poll_until(context, end).map(|()| self.outlive(timer, true));
        };
        // A consumer that waits is woken in time. One that comes late was busy, and may only now have let
        // the stream go on.
        if alarm.is_overdue_by((idle / 20).max(LATE_WAKE_UP)) {
            alarm.as_mut().clear();
        }
        ready!(alarm.poll(context, || end.into_iter().fold(clock::now() + idle, Instant::min)));
        if self.is_too_old() {
            return Poll::Ready(self.outlive(timer, true));
        }
        // A server that answers its client's messages has had less than `idle` since the last.
        let is_clients = self.set.upload().is_some_and(|upload| upload.has_ended_wait_within(idle));
        Poll::Ready(self.time_out(timer, TimeLimit::Idle, !is_clients, &|| {
            format!("the stream was idle for {idle:?}")
        }))
    }

    /// Ends a stream at its `lifetime`. A slow consumer or a remote client may be why it took so long.
    fn outlive(&mut self, timer: &Timer, was_waiting: bool) -> Unavailable {
        let is_failure = was_waiting && self.set.inbound.is_none();
        self.time_out(timer, TimeLimit::Lifetime, is_failure, &|| {
            "the stream outlasted its lifetime".into()
        })
    }

    fn time_out(
        &mut self,
        timer: &Timer,
        limit: TimeLimit,
        is_failure: bool,
        text: ErrorText<'_>,
    ) -> Unavailable {
        context::tell(Facts::TIMED_OUT);
        self.tell_if_critical(Facts::CRITICAL_FAILED);
        let outcome = if is_failure { OutcomeKind::TimedOut } else { OutcomeKind::Dropped };
        let sample = self.sample(outcome, Remarks::saying(text));
        let _span = self.span.as_deref().map(Span::enter);
        self.gates.record(&sample);
        timer.expire(limit, self.gates.key()).after_running(true)
    }

    /// The stream has ended. With no failure so far, it has succeeded.
    pub(crate) fn end(mut self) {
        self.state().reading = Reading::GotItem;
        self.exit(OutcomeKind::Success);
    }

    /// The consumer has left, which is no fault of the dependency's.
    pub(crate) fn abandon(mut self) {
        self.tell_if_critical(Facts::CRITICAL_FAILED);
        let outcome = match *self.state() {
            StreamState { is_polling: true, .. } => OutcomeKind::Failure,
            StreamState { reading: Reading::Waiting, .. } => OutcomeKind::Dropped,
            _ => OutcomeKind::Success,
        };
        self.exit(outcome);
    }

    fn exit(mut self, outcome: OutcomeKind) {
        // The only failure that comes with no item.
        let sample = self.sample(outcome, Remarks::saying(&|| "the stream panicked".into()));
        self.attempt.stage = Stage::Outside;
        let gates = Release(self.gates);
        // A stream that is kept after its end must not keep the span open.
        let _span = self.span.map(|span| mem::replace(span, Span::none()).entered());
        gates.0.record(&sample);
    }

    fn sample<'r>(&mut self, outcome: OutcomeKind, remarks: Remarks<'r>) -> Sample<'r> {
        Sample { reading: Some(self.state().reading), ..self.set.sample(outcome, None, remarks) }
    }

    #[inline]
    fn tell_if_critical(&self, facts: Facts) {
        if self.gates.is_critical() {
            context::tell(facts);
        }
    }
}
