//! How far a call has come: its attempt, those before it, and what it has heard from further in.
//!
//! All but the healthy path is compiled once, in this crate. Each cold step is handed a `Lineup` made
//! on the spot: one that the healthy path shared with it would have to be written to memory there.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::time::Instant;

use super::alarm::Alarm;
use super::attempt::{Attempt, Stage};
use super::callers::{Listener, News};
use super::cutoff::{self, Deadline};
use super::flow::Flow;
use super::lineup::{Lineup, Policies};
use super::queueing::poll_refusal;
use crate::outcome::OutcomeKind;
use crate::outcome::failure_text::Remarks;
use crate::policy::retry::{Attempts, Retrier};

pub(super) struct Progress {
    pub(super) attempt: Attempt,
    /// `None` without a retry.
    pub(super) attempts: Option<Attempts>,
    /// It is open exactly while the attempt is [`Stage::Executing`].
    pub(super) listener: Listener,
    /// A fallback with two forms asks twice, and is announced once.
    pub(super) has_withheld: bool,
    /// From its own `total`. Once a stream has opened, the earliest that the opening had.
    pub(super) deadline: Option<Deadline>,
    has_deferred: bool,
}

impl Progress {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(lineup: Lineup<'_>, deadline: Option<Deadline>) -> Self {
        let attempts = lineup.retry.map(Retrier::begin);
        Self {
            attempt: Attempt::new(),
            attempts,
            listener: Listener::default(),
            has_withheld: false,
            deadline,
            has_deferred: false,
        }
    }

    /// It is known to be `None` without a timeout, so that its steps are compiled away.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn deadline(&self, lineup: Lineup<'_>) -> Option<Deadline> {
        if lineup.total.is_some() { self.deadline } else { None }
    }

    /// Tells whether the body may be polled now, or else that the attempt is refused or too late.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn poll_resume(
        &mut self,
        policies: &impl Policies,
        alarm: Pin<&mut Alarm>,
        context: &mut Context<'_>,
    ) -> Poll<bool> {
        let is_through = match self.attempt.stage {
            Stage::Outside if cutoff::current().is_none() => self.attempt.enter(policies.lineup()),
            Stage::Suspended => true,
            _ => false,
        };
        if !is_through && self.is_refused() {
            return poll_refusal(context);
        }
        if !is_through && !ready!(self.poll_gates(&policies.lineup(), alarm, context)) {
            return Poll::Ready(false);
        }
        self.resume(policies.lineup());
        Poll::Ready(true)
    }

    /// The way in for an attempt that waits, or is under a deadline.
    #[cold]
    fn poll_gates(
        &mut self,
        lineup: &Lineup<'_>,
        alarm: Pin<&mut Alarm>,
        context: &mut Context<'_>,
    ) -> Poll<bool> {
        // The owner of a deadline that has passed drops this call at its next poll. It gets one chance,
        // as it may be blocked on this call.
        if cutoff::current().is_some_and(Deadline::has_passed)
            && !mem::replace(&mut self.has_deferred, true)
        {
            if self.is_over() {
                self.attempt.stage = Stage::Delayed(Duration::ZERO);
            }
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        if self.is_over() && self.attempt.enter(*lineup) {
            return Poll::Ready(true);
        }
        self.attempt.poll_wait(*lineup, self.deadline(*lineup), alarm, context)
    }

    /// The same for synchronous code, which blocks its thread while it waits.
    #[inline]
    pub(super) fn resume_blocking(&mut self, policies: &impl Policies) -> bool {
        let is_through = self.is_over() && self.attempt.enter(policies.lineup())
            || self.attempt.block(policies.lineup());
        if is_through {
            self.resume_unseen(policies);
        }
        is_through
    }

    /// The same for a first attempt that joins no queue.
    pub(super) fn try_resume(&mut self, policies: &impl Policies) -> bool {
        let is_through = self.resume_if_free(policies);
        if !is_through {
            self.attempt.give_up(policies.lineup());
        }
        is_through
    }

    /// Otherwise it stays at the gate that has no room.
    pub(super) fn resume_if_free(&mut self, policies: &impl Policies) -> bool {
        let is_through = self.attempt.enter(policies.lineup());
        if is_through {
            self.resume_unseen(policies);
        }
        is_through
    }

    /// Starts a body of which it cannot be seen whether it waits.
    #[inline]
    fn resume_unseen(&mut self, policies: &impl Policies) {
        self.resume(policies.lineup());
        self.attempt.note_waiting(policies);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn resume(&mut self, lineup: Lineup<'_>) {
        self.attempt.resume(lineup);
        if lineup.rides_on_critical {
            News::CRITICAL_RAN.tell();
        }
        if lineup.listens() {
            self.listener.open(self.has_repeated());
        }
    }

    /// After a poll that left the body pending: ready if the attempt has timed out. It then stays
    /// executing, so that it hears of the critical calls that are dropped with its body.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn poll_overdue(
        &mut self,
        policies: &impl Policies,
        alarm: Pin<&mut Alarm>,
        context: &mut Context<'_>,
    ) -> Poll<()> {
        let (due, deadline) = (self.due(policies.lineup()), self.deadline(policies.lineup()));
        let is_due = due.is_some_and(|due| alarm.poll_until(context, due).is_ready());
        // By the clock, as the alarm can be a tick late.
        if deadline.is_some_and(Deadline::has_passed) || is_due {
            return Poll::Ready(());
        }
        self.suspend(policies);
        Poll::Pending
    }

    /// When the attempt or the call runs out of time, if either does.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn due(&self, lineup: Lineup<'_>) -> Option<Instant> {
        match (self.attempt.due(lineup), self.deadline(lineup)) {
            (Some(due), Some(own)) => Some(due.min(own.at)),
            (due, None) => due,
            (None, Some(own)) => Some(own.at),
        }
    }

    #[inline]
    pub(super) fn is_waiting_in_body(&self) -> bool {
        matches!(self.attempt.stage, Stage::Suspended)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn suspend(&mut self, policies: &impl Policies) {
        let lineup = policies.lineup();
        if lineup.listens() {
            self.listener.close();
        }
        self.attempt.suspend(lineup);
        self.attempt.note_waiting(policies);
    }

    /// Ends the attempt and the call, whose body has just succeeded.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn succeed(&mut self, policies: &impl Policies) {
        let lineup = policies.lineup();
        if lineup.listens() {
            self.listener.close();
        }
        if let Some(timer) = lineup.timeout {
            timer.count_in_time(OutcomeKind::Success);
        }
        if lineup.is_streaming {
            let deadlines = self.deadline.into_iter().chain(cutoff::current());
            self.deadline = deadlines.min_by_key(|deadline| deadline.at);
            self.attempt.open_stream(policies.lineup());
            return self.account(lineup, OutcomeKind::Success);
        }
        if !self.attempt.try_succeed(lineup) {
            self.attempt.leave(&policies.lineup(), OutcomeKind::Success, Remarks::default());
        }
        self.end(lineup, OutcomeKind::Success);
    }

    /// Whether another attempt could follow the current one.
    #[inline]
    pub(super) fn may_repeat(&self) -> bool {
        self.attempts.as_ref().is_some_and(Attempts::may_repeat)
    }

    #[inline]
    pub(super) fn has_repeated(&self) -> bool {
        self.attempts.as_ref().is_some_and(Attempts::has_repeated)
    }

    /// Ends the call, after its last attempt.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn end(&mut self, lineup: Lineup<'_>, verdict: OutcomeKind) {
        self.attempt.stage = Stage::Outside;
        self.account(lineup, verdict);
    }

    /// Tells the retry and the callers how the call has ended.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn account(&mut self, lineup: Lineup<'_>, verdict: OutcomeKind) {
        if let (Some(retrier), Some(attempts)) = (lineup.retry, &self.attempts) {
            retrier.end(attempts, verdict);
        }
        if lineup.listens() {
            self.listener.end(verdict);
        }
        let is_critical = self.attempt.ticket.is_critical() || lineup.rides_on_critical;
        if verdict != OutcomeKind::Success && is_critical {
            News::CRITICAL_FAILED.tell();
        }
    }

    #[inline]
    pub(super) fn is_over(&self) -> bool {
        matches!(self.attempt.stage, Stage::Outside)
    }

    #[inline]
    pub(super) fn is_refused(&self) -> bool {
        matches!(self.attempt.stage, Stage::Refused(_))
    }

    #[inline]
    pub(super) fn is_repeating(&self) -> bool {
        matches!(self.attempt.stage, Stage::Delayed(_))
    }

    pub(super) fn flow<'a>(&'a mut self, lineup: Lineup<'a>) -> Option<Flow<'a>> {
        let Stage::Flowing(held) = &mut self.attempt.stage else { return None };
        Some(Flow { held, lineup, deadline: self.deadline })
    }
}
