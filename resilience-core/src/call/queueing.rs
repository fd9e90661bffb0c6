//! An attempt that cannot start at once: its delay, and its waits at the gates.

use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::thread;

use tokio::task::coop;
use tokio::time::Instant;

use super::alarm::Alarm;
use super::attempt::{Attempt, Stage};
use super::cutoff::{self, Deadline};
use super::lineup::Lineup;
use super::parker;
use crate::algorithm::waiters::{Place, Wait};
use crate::outcome::OutcomeKind;
use crate::outcome::error::Unavailable;
use crate::outcome::failure_text::Remarks;
use crate::policy::bulkhead::Pool;
use crate::policy::rate_limit::Charge;
use crate::util::clock;

impl Attempt {
    /// Waits where the attempt stands, and tells whether the body may start. If its call's `deadline`
    /// passes first, it stays where it is.
    #[cold]
    pub(super) fn poll_wait(
        &mut self,
        lineup: Lineup<'_>,
        deadline: Option<Deadline>,
        mut alarm: Pin<&mut Alarm>,
        context: &mut Context<'_>,
    ) -> Poll<bool> {
        loop {
            let is_admitted = match self.stage {
                Stage::Refused(_) => return poll_refusal(context),
                _ if deadline.is_some_and(Deadline::has_passed) => return Poll::Ready(false),
                Stage::Delayed(delay) => {
                    ready!(alarm.as_mut().poll(context, || clock::now() + delay));
                    self.enter(lineup)
                }
                _ => match self.queue(lineup, context.waker()) {
                    Ok(is_admitted) => is_admitted,
                    Err(until) => {
                        let until = deadline.map_or(until, |deadline| deadline.at.min(until));
                        ready!(alarm.as_mut().poll_until(context, until));
                        false
                    }
                },
            };
            if is_admitted {
                alarm.clear();
                return Poll::Ready(true);
            }
        }
    }

    /// [`Self::poll_wait`] for a thread that may block.
    #[cold]
    pub(super) fn block(&mut self, lineup: Lineup<'_>) -> bool {
        let mut waker = None;
        loop {
            let step = match self.stage {
                Stage::Refused(_) => return false,
                Stage::Delayed(delay) => {
                    thread::sleep(delay);
                    Ok(self.enter(lineup))
                }
                _ => self.queue(lineup, waker.get_or_insert_with(parker::waker)),
            };
            match step {
                Ok(true) => return true,
                Ok(false) => {}
                Err(until) => thread::park_timeout(until - clock::now()),
            }
        }
    }

    /// Refuses an attempt that [`Self::enter`] left at a gate, for a caller that does not wait.
    pub(super) fn give_up(&mut self, lineup: Lineup<'_>) {
        let refusal = match self.stage {
            Stage::AtRateLimit(passed, _) => lineup.quotas.get(passed).map(Charge::refuse),
            Stage::AtBulkhead(_) => lineup.bulkhead.map(Pool::refuse),
            _ => None,
        };
        if let Some(refusal) = refusal {
            self.refuse(lineup, refusal);
        }
    }

    /// One step in a queue: whether the body may start now, or the moment until which to wait. The
    /// breaker is asked again, as it may have opened meanwhile.
    fn queue(&mut self, lineup: Lineup<'_>, waker: &Waker) -> Result<bool, Instant> {
        let passed =
            if let Stage::AtRateLimit(passed, _) = self.stage { Some(passed) } else { None };
        // Asked first, so that a call which the breaker refuses spends no turn.
        if passed.is_some() && !self.ask_again(lineup) {
            return Ok(false);
        }
        let wait = match &mut self.stage {
            Stage::AtRateLimit(passed, place) => wait_for_turn(lineup, *passed, place, waker),
            Stage::AtBulkhead(place) => lineup.bulkhead.map(|pool| pool.wait(place, waker)),
            _ => None,
        };
        let wait = wait.expect("an attempt queues only at a gate that it has");
        match (wait, passed) {
            (Wait::Until(moment), _) => Err(moment),
            (Wait::Refused(refusal), _) => Ok(self.refuse(lineup, refusal)),
            (Wait::Admitted, Some(passed)) => Ok(self.enter_limits(lineup, passed + 1)),
            (Wait::Admitted, None) => {
                self.stage = Stage::Permitted;
                Ok(self.ask_again(lineup) && self.start(lineup))
            }
        }
    }

    fn ask_again(&mut self, lineup: Lineup<'_>) -> bool {
        let admitted = lineup.circuit_breaker.map(|breaker| breaker.admit(&mut self.ticket));
        let Some(Err(refusal)) = admitted else { return true };
        self.refuse(lineup, refusal)
    }

    fn refuse(&mut self, lineup: Lineup<'_>, refusal: Unavailable) -> bool {
        self.leave(&lineup, OutcomeKind::Refused, Remarks::default());
        self.stage = Stage::Refused(refusal);
        false
    }
}

fn wait_for_turn(
    lineup: Lineup<'_>,
    passed: u32,
    place: &mut Place,
    waker: &Waker,
) -> Option<Wait> {
    let mut later = lineup.quotas.iter().skip(passed as usize + 1);
    if place.id.is_none()
        && let Some(hopeless) = later.find(|charge| charge.exceeds_rate())
    {
        return Some(Wait::Refused(hopeless.refuse()));
    }
    let time_left = cutoff::current().map(Deadline::remaining);
    Some(lineup.quotas.get(passed)?.wait(lineup.turn(), time_left, place, waker))
}

/// A refusal spends the task's budget, or a loop that is refused at once would never yield.
#[cold]
pub(super) fn poll_refusal(context: &mut Context<'_>) -> Poll<bool> {
    ready!(coop::poll_proceed(context)).made_progress();
    Poll::Ready(false)
}
