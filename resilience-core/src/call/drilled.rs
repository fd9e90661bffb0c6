//! A drill stands where the body would: behind all gates, and under the timeout.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::thread;
use std::time::Duration;

use super::alarm::Alarm;
use super::callers;
use super::fate::Lot;
use super::lineup::{Lineup, Policies};
use super::progress::Progress;
use crate::outcome::OutcomeKind;
use crate::outcome::error::Unavailable;
use crate::outcome::rules::Handling;
use crate::policy::circuit_breaker::Hit;
use crate::util::clock;

impl Progress {
    /// For an attempt that is executing: whether its body may be polled, or else that it has failed or
    /// timed out.
    #[inline]
    pub(super) fn poll_drill(
        &mut self,
        policies: &impl Policies,
        mut alarm: Pin<&mut Alarm>,
        context: &mut Context<'_>,
    ) -> Poll<bool> {
        let lineup = policies.lineup();
        let Some(wait_ends) = self.draw(lineup, true) else {
            return Poll::Ready(self.attempt.fate.lot != Lot::Fails);
        };
        if self.due(lineup).is_some_and(|due| due <= wait_ends) {
            return self.poll_overdue(policies, alarm, context).map(|()| false);
        }
        if alarm.as_mut().poll_until(context, wait_ends).is_pending() {
            self.suspend(policies);
            return Poll::Pending;
        }
        self.attempt.fate.spare();
        Poll::Ready(true)
    }

    /// The same for synchronous code.
    #[inline]
    pub(super) fn pass_drill(&mut self, lineup: Lineup<'_>, can_wait: bool) -> bool {
        if self.draw(lineup, can_wait).is_some() {
            thread::sleep(Duration::from_millis(self.attempt.fate.wait.into()));
            self.attempt.fate.spare();
        }
        self.attempt.fate.lot != Lot::Fails
    }

    /// Draws the attempt's lot if it has none, and tells until when it waits, if it does.
    #[inline]
    fn draw(&mut self, lineup: Lineup<'_>, can_wait: bool) -> Option<tokio::time::Instant> {
        let fate = &mut self.attempt.fate;
        if fate.lot == Lot::Undrawn {
            match lineup.circuit_breaker.and_then(|breaker| breaker.drill_hit(can_wait)) {
                None => fate.spare(),
                Some(Hit::Fail) => fate.lot = Lot::Fails,
                Some(Hit::Wait(wait)) => {
                    (fate.lot, fate.wait) =
                        (Lot::Waits, wait.as_millis().try_into().unwrap_or(u32::MAX));
                }
            }
        }
        let wait = Duration::from_millis(fate.wait.into());
        (fate.lot == Lot::Waits)
            .then(|| *self.attempt.started.get_or_insert_with(clock::now) + wait)
    }

    /// Ends an attempt that a drill has made fail, if this is one.
    pub(super) fn fail_by_drill(&mut self, lineup: &Lineup<'_>) -> Option<Unavailable> {
        let breaker = lineup.circuit_breaker.filter(|_| self.attempt.fate.lot == Lot::Fails)?;
        let error = breaker.drill_error();
        self.answered(lineup, OutcomeKind::Failure, Handling::new(), Some(&|| error.to_string()));
        Some(error.after_running(self.attempt.fate.has_run || callers::are_repeating()))
    }
}
