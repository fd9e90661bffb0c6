//! How far a call has come: its attempt, those before it, and what it has heard from further in.
//!
//! All but the healthy path is compiled once, in this crate. Each cold step is handed a `Lineup` made
//! on the spot: one that the healthy path shared with it would have to be written to memory there.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::alarm::Alarm;
use super::attempt::{Attempt, Stage};
use super::callers::{self, Listener, News};
use super::cutoff::{self, Deadline};
use super::flow::Flow;
use super::lineup::{Lineup, Policies};
use crate::circuit_breaker::Breaker;
use crate::error::Unavailable;
use crate::event::Withheld;
use crate::outcome::Verdict;
use crate::retry::{Attempts, Retrier};
use crate::rules::Handling;

pub(super) struct Progress {
    attempt: Attempt,
    /// `None` without a retry.
    attempts: Option<Attempts>,
    /// It is open exactly while the attempt is [`Stage::Executing`].
    listener: Listener,
    /// A fallback with two forms asks twice, and is announced once.
    has_withheld: bool,
    /// From its own `total`. Once a stream has opened, the earliest that the opening had.
    deadline: Option<Deadline>,
    /// Its deadline has passed, and excuses the calls in its body until that has been dropped.
    is_excusing: bool,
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
            is_excusing: false,
            has_deferred: false,
        }
    }

    /// It is known to be `None` without a timeout, so that its steps are compiled away.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn deadline(&self, lineup: Lineup<'_>) -> Option<Deadline> {
        lineup.total.and(self.deadline)
    }

    /// Tells whether the body may be polled now, or else that the attempt is refused or too late.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn poll_resume(
        &mut self,
        policies: &impl Policies,
        alarm: Pin<&mut Alarm>,
        context: &mut Context<'_>,
    ) -> Poll<bool> {
        let has_started = self.is_waiting_in_body();
        if !has_started
            && cutoff::current().is_some_and(Deadline::has_passed)
            && self.defer(context)
        {
            return Poll::Pending;
        }
        let is_through = has_started || self.is_over() && self.attempt.enter(policies.lineup());
        let deadline = self.deadline(policies.lineup());
        if !is_through
            && !ready!(self.attempt.poll_wait(policies.lineup(), deadline, alarm, context))
        {
            return Poll::Ready(false);
        }
        self.resume(policies.lineup());
        Poll::Ready(true)
    }

    /// Lets the owner of a deadline that has passed drop this call before its body starts. It does so
    /// once, as that owner may be blocked on it.
    #[cold]
    fn defer(&mut self, context: &Context<'_>) -> bool {
        if self.is_over() {
            self.attempt.stage = Stage::Delayed(Duration::ZERO);
        }
        let is_first = !mem::replace(&mut self.has_deferred, true);
        if is_first {
            context.waker().wake_by_ref();
        }
        is_first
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
        let due = self.attempt.due(policies.lineup());
        let deadline = self.deadline(policies.lineup());
        let due = due.into_iter().chain(deadline.map(|own| own.at)).min();
        let is_due = due.is_some_and(|due| alarm.poll_until(context, due).is_ready());
        // By the clock, as the alarm can be a tick late.
        if deadline.is_some() && self.is_out_of_time() || is_due {
            return Poll::Ready(());
        }
        self.suspend(policies);
        Poll::Pending
    }

    /// Whether the deadline of an attempt that is executing has passed.
    fn is_out_of_time(&mut self) -> bool {
        self.is_excusing = self.deadline.is_some_and(Deadline::has_passed);
        if self.is_excusing {
            cutoff::begin_excuse();
        }
        self.is_excusing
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
            timer.count_in_time(Verdict::Success);
        }
        if lineup.is_streaming {
            let deadlines = self.deadline.into_iter().chain(cutoff::current());
            self.deadline = deadlines.min_by_key(|deadline| deadline.at);
            self.attempt.open_stream(policies.lineup());
            return self.account(lineup, Verdict::Success);
        }
        if !self.attempt.try_succeed(lineup) {
            self.attempt.leave(policies.lineup(), Verdict::Success, None);
        }
        self.end(lineup, Verdict::Success);
    }

    /// Ends an attempt whose body has given any other answer.
    #[cold]
    pub(super) fn answered(&mut self, lineup: Lineup<'_>, verdict: Verdict, handling: Handling) {
        if let Some(timer) = lineup.timeout {
            timer.count_in_time(verdict);
        }
        if handling.is_in_doubt {
            News::IN_DOUBT.tell();
        }
        if verdict == Verdict::Refused {
            self.listener.recall_earlier();
        }
        let verdict = if verdict == Verdict::Failure { handling.verdict() } else { verdict };
        self.end_attempt(lineup, verdict, handling.delay);
    }

    /// Ends an attempt that has no result, and tells why it has none.
    #[cold]
    pub(super) fn unanswered(&mut self, lineup: Lineup<'_>) -> Unavailable {
        if let Stage::Refused(refusal) = &self.attempt.stage {
            // A refused attempt is the last, so any earlier one has run.
            let refusal =
                refusal.clone().after_running(self.has_repeated() || callers::are_repeating());
            self.attempt.stage = Stage::Delayed(Duration::ZERO);
            self.listener.recall_earlier();
            return refusal;
        }
        let timer = lineup
            .timeout
            .or(lineup.total)
            .expect("an attempt without a result has timed out or was refused");
        let has_started = matches!(self.attempt.stage, Stage::Executing);
        let timed_out = callers::note_timeout(timer.expire(), has_started);
        if !has_started {
            self.listener.recall_earlier();
        }
        self.end_attempt(
            lineup,
            if has_started { Verdict::TimedOut } else { Verdict::Refused },
            None,
        );
        timed_out.after_running(self.has_repeated())
    }

    fn end_attempt(&mut self, lineup: Lineup<'_>, verdict: Verdict, delay: Option<Duration>) {
        if mem::take(&mut self.is_excusing) {
            cutoff::end_excuse();
        }
        if lineup.listens() && matches!(self.attempt.stage, Stage::Executing) {
            self.listener.close();
        }
        self.attempt.leave(lineup, self.blame(lineup, verdict), delay);
    }

    /// What a verdict comes to, if a deadline is passing. Only the call's own can blame the
    /// dependency, for an attempt that had at least half of it.
    fn blame(&self, lineup: Lineup<'_>, verdict: Verdict) -> Verdict {
        if !matches!(verdict, Verdict::Failure | Verdict::TimedOut | Verdict::Dropped) {
            return verdict;
        }
        let had_half = |own: Deadline| {
            lineup.own_start(self.attempt.started).is_some_and(|began| own.leaves_half_from(began))
        };
        match self.deadline.filter(|own| own.is_passing()) {
            Some(own) if !had_half(own) => Verdict::Excused,
            // A hedged call's attempts are dropped by the call around them.
            Some(own) if verdict == Verdict::Dropped && own.has_passed() => Verdict::TimedOut,
            None if cutoff::is_excused() => Verdict::Excused,
            _ => verdict,
        }
    }

    /// Whether another attempt could follow the current one.
    #[inline]
    pub(super) fn may_repeat(&self) -> bool {
        self.attempts.as_ref().is_some_and(Attempts::may_repeat)
    }

    #[inline]
    fn has_repeated(&self) -> bool {
        self.attempts.as_ref().is_some_and(Attempts::has_repeated)
    }

    /// Schedules another attempt after a failed one, unless that could do harm or a limit forbids
    /// it. `requested` is the delay that the server asked for.
    #[cold]
    pub(super) fn repeat(&mut self, lineup: Lineup<'_>, requested: Option<Duration>) -> bool {
        let (Some(retrier), Some(attempts)) = (lineup.retry, &mut self.attempts) else {
            return false;
        };
        let delay = retrier.delay(attempts, requested);
        let breaker = lineup.circuit_breaker.or(lineup.runners_breaker);
        let mut deadlines = self.deadline.into_iter().chain(cutoff::current());
        if breaker.and_then(Breaker::open_for).is_some_and(|left| left > delay)
            || deadlines.any(|deadline| deadline.remaining() <= delay)
        {
            return false;
        }
        let hazards = [
            (News::CRITICAL_RAN, Withheld::RetryAfterCriticalCall),
            (News::TIMED_OUT, Withheld::RetryAfterTimeout),
            (News::IN_DOUBT, Withheld::RetryInDoubt),
        ];
        let hazard = hazards.into_iter().find(|&(fact, _)| self.listener.heard.has(fact));
        if let (Some((_, why)), false) = (hazard, lineup.is_idempotent) {
            retrier.withhold(why);
            return false;
        }
        if !retrier.schedule(attempts, delay) {
            return false;
        }
        self.listener.next_attempt();
        self.attempt.stage = Stage::Delayed(delay);
        true
    }

    /// Ends the call, after its last attempt.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn end(&mut self, lineup: Lineup<'_>, verdict: Verdict) {
        self.attempt.stage = Stage::Outside;
        self.account(lineup, verdict);
    }

    /// Tells the retry and the callers how the call has ended.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn account(&mut self, lineup: Lineup<'_>, verdict: Verdict) {
        if let (Some(retrier), Some(attempts)) = (lineup.retry, &self.attempts) {
            retrier.end(attempts, verdict);
        }
        if lineup.listens() {
            self.listener.end(verdict);
        }
        let is_critical = self.attempt.ticket.is_critical() || lineup.rides_on_critical;
        if verdict != Verdict::Success && is_critical {
            News::CRITICAL_FAILED.tell();
        }
    }

    #[inline]
    pub(super) fn is_over(&self) -> bool {
        matches!(self.attempt.stage, Stage::Outside)
    }

    #[inline]
    pub(super) fn is_repeating(&self) -> bool {
        matches!(self.attempt.stage, Stage::Delayed(_))
    }

    pub(super) fn flow<'a>(&'a mut self, lineup: Lineup<'a>) -> Option<Flow<'a>> {
        let Stage::Flowing(held) = &mut self.attempt.stage else { return None };
        Some(Flow { held, lineup, deadline: self.deadline })
    }

    /// Ends a call that is being dropped.
    #[cold]
    pub(super) fn abandon(&mut self, lineup: Lineup<'_>) {
        let has_panicked = matches!(self.attempt.stage, Stage::Executing);
        self.end_attempt(
            lineup,
            if has_panicked { Verdict::Failure } else { Verdict::Dropped },
            None,
        );
        self.end(lineup, Verdict::Dropped);
    }

    /// False if a value from the fallback would hide the failure of a critical call.
    pub(super) fn may_fall_back(&mut self, lineup: Lineup<'_>) -> bool {
        let would_fake = self.listener.heard.has(News::CRITICAL_FAILED);
        let Some(responder) = lineup.fallback.filter(|_| would_fake) else { return true };
        if !mem::replace(&mut self.has_withheld, true) {
            responder.withhold();
        }
        false
    }
}
