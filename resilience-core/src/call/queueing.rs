//! An attempt that cannot start at once: its delay, its waits at the gates, and the deadline over both.

use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::thread;
use std::time::Duration;

use tokio::task::coop;
use tokio::time::Instant;

use super::alarm::Alarm;
use super::attempt::{Attempt, Stage};
use super::context::{self, Deadline};
use super::driver::Call;
use super::gate::Gate;
use super::parker;
use super::policies::{Policies, PolicySet};
use super::state::CallState;
use crate::algorithm::waiters::Wait;
use crate::outcome::OutcomeKind;
use crate::outcome::error::Unavailable;
use crate::outcome::failure_text::Remarks;
use crate::util::clock;

impl<P: Policies, G: Gate> Call<P, G> {
    /// Waits where the attempt stands, and tells whether the body may start.
    #[cold]
    pub(super) fn poll_wait(
        &mut self,
        mut alarm: Pin<&mut Alarm>,
        context: &mut Context<'_>,
    ) -> Poll<bool> {
        let Self { policies, gates, state: CallState { attempt, .. } } = self;
        let set = &policies.set();
        loop {
            if attempt.is_too_late() {
                if attempt.own_deadline(*set).is_some_and(Deadline::has_passed) {
                    return Poll::Ready(false);
                }
                if attempt.defer(context.waker()) {
                    return Poll::Pending;
                }
                attempt.refuse_as_too_late(set, gates);
            }
            let may_start = match attempt.stage {
                Stage::Stopped { .. } => {
                    // Without this, a loop that is refused at once would never yield.
                    ready!(coop::poll_proceed(context)).made_progress();
                    return Poll::Ready(false);
                }
                Stage::Stalled(until) => {
                    attempt.note_waiting(*set, gates);
                    if attempt.due(*set).is_some_and(|due| due <= until) {
                        return attempt.poll_timeout(*set, alarm, context).map(|()| false);
                    }
                    ready!(alarm.as_mut().poll_until(context, until));
                    true
                }
                Stage::Outside => attempt.enter(*set, gates, true),
                Stage::Delayed(delay) => {
                    ready!(alarm.as_mut().poll(context, || clock::now() + delay));
                    attempt.end_delay(Stage::Outside);
                    false
                }
                _ => match attempt.queue(set, gates, Some(context.waker())) {
                    Ok(may_start) => may_start,
                    Err(until) => {
                        ready!(alarm.as_mut().poll_until(context, until));
                        false
                    }
                },
            };
            if may_start {
                alarm.clear();
                return Poll::Ready(true);
            }
        }
    }

    /// [`Self::poll_wait`] for a thread that may block.
    #[cold]
    pub(super) fn block(&mut self) -> bool {
        let Self { policies, gates, state: CallState { attempt, .. } } = self;
        let set = &policies.set();
        let mut waker = None;
        loop {
            if attempt.is_too_late() {
                attempt.refuse_as_too_late(set, gates);
            }
            let may_start = match attempt.stage {
                Stage::Stopped { .. } => return false,
                Stage::Stalled(until) => {
                    thread::sleep(until - clock::now());
                    true
                }
                Stage::Outside => attempt.enter(*set, gates, true),
                Stage::Delayed(delay) => {
                    thread::sleep(delay);
                    attempt.end_delay(Stage::Outside);
                    false
                }
                _ => attempt
                    .queue(set, gates, Some(waker.get_or_insert_with(parker::waker)))
                    .unwrap_or_else(|until| {
                        thread::park_timeout(until - clock::now());
                        false
                    }),
            };
            if may_start {
                return true;
            }
        }
    }
}

impl Attempt {
    /// Ends the delay before the attempt, which goes on at `stage`.
    pub(super) fn end_delay(&mut self, stage: Stage) {
        self.trace.end_delay();
        self.stage = stage;
    }

    /// One step at the gates: whether the body may start now, or the moment until which to wait.
    #[inline]
    pub(super) fn queue(
        &mut self,
        set: &PolicySet<'_>,
        gates: &mut impl Gate,
        waker: Option<&Waker>,
    ) -> Result<bool, Instant> {
        let wait = if self.trace.is_open() {
            self.wait_in_span(gates, waker)
        } else {
            gates.wait(true, waker)
        };
        match wait {
            Wait::Admitted => Ok(self.start(*set, gates, waker.is_some())),
            Wait::Until(until) => {
                if let Some(queue) = gates.queue() {
                    self.trace.wait_in(queue);
                }
                if gates.is_critical() {
                    context::note_critical_call();
                }
                Err(context::deadline().map_or(until, |it| it.at.min(until)))
            }
            Wait::Refused(refusal) => {
                self.refuse(set, gates, refusal);
                Ok(false)
            }
        }
    }

    /// Asks the gates, so that their events are in the attempt's span, and ends a wait that is over.
    #[cold]
    #[inline(never)]
    fn wait_in_span(&mut self, gates: &mut impl Gate, waker: Option<&Waker>) -> Wait {
        let _span = self.trace.entered();
        let wait = gates.wait(true, waker);
        self.trace.advance_to(gates.queue());
        wait
    }

    /// The owner of a deadline that has passed drops this call when its poll ends, and gives its own
    /// error. But it may be in another task, or be blocked on this call, so its chances are limited.
    #[cold]
    fn defer(&mut self, waker: &Waker) -> bool {
        const CHANCES: u32 = 255;
        if self.deferrals == CHANCES {
            return false;
        }
        self.deferrals += 1;
        if matches!(self.stage, Stage::Outside) {
            // So that a drop ends the call.
            self.stage = Stage::Delayed(Duration::ZERO);
        }
        waker.wake_by_ref();
        true
    }

    /// Whether a deadline has passed before it got through the gates.
    #[inline]
    fn is_too_late(&self) -> bool {
        matches!(self.stage, Stage::Outside | Stage::Delayed(_) | Stage::Queued)
            && context::deadline().is_some_and(Deadline::has_passed)
    }

    /// A function with no gate and no timeout has no such error, and must go on.
    #[cold]
    #[inline(never)]
    fn refuse_as_too_late(&mut self, set: &PolicySet<'_>, gates: &mut impl Gate) {
        if gates.can_refuse() || set.timeout.is_some() {
            self.refuse(set, gates, Deadline::error());
        }
    }

    #[inline]
    fn refuse(&mut self, set: &PolicySet<'_>, gates: &mut impl Gate, refusal: Unavailable) {
        self.exit(set, gates, OutcomeKind::Refused, Remarks::saying(&|| refusal.to_string()));
        self.stage = Stage::Stopped { error: refusal, is_drill: false };
    }
}
