//! The rest of a call that has answered with a stream, or with a response whose body is to come.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::alarm::Alarm;
use super::cutoff::{self, Deadline};
use super::lineup::{Lineup, Policies};
use super::riding;
use crate::outcome::OutcomeKind;
use crate::outcome::error::Unavailable;
use crate::outcome::failure_text::{ErrorText, Remarks};
use crate::outcome::rules::Handling;
use crate::policy::bulkhead::Pool;
use crate::policy::circuit_breaker::Permit;
use crate::util::clock;

/// What a busy runtime may take.
const LATE_WAKE_UP: Duration = Duration::from_millis(50);

/// What an attempt still holds after its opening.
#[derive(Clone, Copy)]
pub(super) struct Held {
    /// Until the verdict.
    pub(super) ticket: Option<Permit>,
    pub(super) has_permit: bool,
    /// Whether the opening took longer than `slow_call`.
    pub(super) was_slow: bool,
    pub(super) reading: Reading,
    /// A drop now is the stream's panic.
    pub(super) is_polling: bool,
    /// What it has left to a caller that it may outlive.
    pub(super) ridden: Option<Ridden>,
}

/// How far the consumer has come.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reading {
    NotBegun,
    Waiting,
    GotItem,
}

#[derive(Clone, Copy)]
pub(super) struct Ridden {
    has_own_breaker: bool,
}

impl Held {
    /// `lineup` is without the policies that the call rides on.
    pub(super) fn of(lineup: Lineup<'_>) -> Self {
        let may_outlive = lineup.rides && !riding::has_streaming_caller();
        Self {
            ticket: None,
            has_permit: lineup.bulkhead.is_some(),
            was_slow: false,
            reading: Reading::NotBegun,
            is_polling: false,
            ridden: may_outlive
                .then_some(Ridden { has_own_breaker: lineup.circuit_breaker.is_some() }),
        }
    }

    /// A stream that is read outside the caller on which it rode needs a permit and a verdict of its own.
    /// It is running already, so it is refused neither.
    fn stand_alone(&mut self, lineup: Lineup<'_>) {
        let Some(ridden) = self.ridden.take_if(|_| !riding::has_callers()) else { return };
        if let Some(pool) = lineup.bulkhead.filter(|_| !self.has_permit) {
            pool.take_beyond_limit();
            self.has_permit = true;
        }
        if let Some(breaker) = lineup.circuit_breaker.filter(|_| !ridden.has_own_breaker) {
            self.ticket = Some(breaker.free_permit()).filter(|ticket| ticket.admits());
        }
    }

    /// Only the first verdict counts.
    fn judge(&mut self, lineup: Lineup<'_>, verdict: OutcomeKind, remarks: Remarks<'_>) {
        if let (Some(ticket), Some(breaker)) = (self.ticket.take(), lineup.circuit_breaker) {
            let (verdict, gave_item) = (lineup.excuse(verdict), self.reading == Reading::GotItem);
            breaker.finish_stream(ticket, verdict, self.was_slow, gave_item, remarks);
        }
    }

    fn permit<'a>(&mut self, lineup: Lineup<'a>) -> Option<PoolPermit<'a>> {
        lineup.bulkhead.filter(|_| mem::take(&mut self.has_permit)).map(PoolPermit)
    }

    fn end(&mut self, lineup: Lineup<'_>, verdict: OutcomeKind) {
        let _permit = self.permit(lineup);
        // The only failure that comes with no item.
        self.judge(lineup, verdict, Remarks::saying(&|| "the stream panicked".into()));
    }

    /// The consumer has left, which is no fault of the dependency's. But a probe has proved nothing,
    /// and nor has a stream whose first item never came.
    pub(super) fn abandon(&mut self, lineup: Lineup<'_>) {
        let verdict = match self.ticket {
            _ if self.is_polling => OutcomeKind::Failure,
            _ if self.reading == Reading::Waiting => OutcomeKind::Dropped,
            Some(ticket) if ticket.is_probe() => OutcomeKind::Dropped,
            _ => OutcomeKind::Success,
        };
        self.end(lineup, verdict);
    }
}

/// Releases even if the breaker's report reaches a `tracing` subscriber that panics.
pub(super) struct PoolPermit<'a>(pub(super) &'a Pool);

impl Drop for PoolPermit<'_> {
    fn drop(&mut self) {
        self.0.release();
    }
}

/// A call whose stream is running. Dropping the call ends it.
pub(crate) struct Flow<'a> {
    pub(super) held: &'a mut Held,
    pub(super) lineup: Lineup<'a>,
    /// The earliest that its opening had.
    pub(super) deadline: Option<Deadline>,
}

impl Flow<'_> {
    /// One step of the stream. `failure` says whether an item is one, and `text` which.
    ///
    /// After `None`, or the `Err` that says that it has been idle for too long, drop the stream and
    /// then call [`Self::end`].
    pub(crate) fn poll_item<Item>(
        &mut self,
        mut alarm: Pin<&mut Alarm>,
        context: &mut Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<Option<Item>>,
        failure: impl FnOnce(&Item) -> Option<Handling>,
        text: impl Fn(&Item) -> String,
    ) -> Poll<Option<Result<Item, Unavailable>>> {
        self.held.stand_alone(self.lineup);
        self.held.reading = self.held.reading.max(Reading::Waiting);
        self.held.is_polling = true;
        let poll = poll(context);
        self.held.is_polling = false;
        let Poll::Ready(item) = poll else {
            return self.poll_idle(alarm, context).map(|timed_out| Some(Err(timed_out)));
        };
        alarm.as_mut().clear();
        if let (Some(item), Some(ticket)) = (&item, self.held.ticket) {
            match failure(item) {
                Some(handling) => self.fail(handling, &|| text(item)),
                None if ticket.is_probe() => {
                    self.held.judge(self.lineup, OutcomeKind::Success, Remarks::default());
                }
                None => self.held.reading = Reading::GotItem,
            }
        }
        Poll::Ready(item.map(Ok))
    }

    /// Records a failure. A server that was told the opening's deadline may end the stream by it, which
    /// a slow consumer learns only much later.
    pub(crate) fn fail(&mut self, handling: Handling, text: ErrorText<'_>) {
        let is_too_late = cutoff::is_passing()
            || handling.may_be_deadline && self.deadline.is_some_and(Deadline::is_passing);
        let verdict = match handling.verdict() {
            OutcomeKind::Failure if is_too_late => OutcomeKind::Dropped,
            verdict => verdict,
        };
        self.held.judge(self.lineup, verdict, Remarks { delay: handling.delay, text: Some(text) });
    }

    /// The time counts only while the consumer waits, so a slow one is never cut off.
    fn poll_idle(
        &mut self,
        mut alarm: Pin<&mut Alarm>,
        context: &mut Context<'_>,
    ) -> Poll<Unavailable> {
        let limit = self.lineup.timeout.and_then(|timer| Some((timer, timer.idle()?)));
        let Some((timer, idle)) = limit else { return Poll::Pending };
        // A consumer that waits is woken in time. One that comes late was busy, and may only now have let
        // the stream go on.
        if alarm.is_overdue_by((idle / 20).max(LATE_WAKE_UP)) {
            alarm.as_mut().clear();
        }
        ready!(alarm.poll(context, || clock::now() + idle));
        // A server that answers its client's messages has had less than `idle` since the last.
        let is_excused =
            self.lineup.upload.is_some_and(|upload| upload.has_ended_wait_within(idle));
        let verdict = if is_excused { OutcomeKind::Dropped } else { OutcomeKind::TimedOut };
        let text = || format!("the stream was idle for {idle:?}");
        self.held.judge(self.lineup, verdict, Remarks::saying(&text));
        Poll::Ready(timer.expire().after_running(true))
    }

    /// Gives back all that it holds. With no verdict so far, it has succeeded.
    pub(crate) fn end(&mut self) {
        self.held.end(self.lineup, OutcomeKind::Success);
    }
}

/// For a layer, whose response bodies are more than a row of items.
#[cfg(all(feature = "tower", feature = "http"))]
impl Flow<'_> {
    /// Leaves it to the caller to release the permit, and tells whether there is one.
    pub(crate) fn disown_permit(&mut self) -> bool {
        mem::take(&mut self.held.has_permit)
    }

    /// Keeps `idle` from ending it.
    pub(crate) fn leave_untimed(&mut self) {
        self.lineup.timeout = None;
    }
}

/// Marks a call whose success is only an opening.
pub struct Streaming;

impl Policies for Streaming {
    #[inline]
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
        lineup.is_streaming = true;
    }
}
