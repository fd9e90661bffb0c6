//! A sibling that waits for its caller's loan.
//!
//! The borrower may never finish, because the caller has stopped polling it in order to await this
//! waiter. A loop over `buffered` does that. So the waiter wakes the borrower now and then. If no poll
//! follows, the loan counts as lost.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;

use tokio::sync::futures::OwnedNotified;
use tokio::time::Instant;

use super::context::held::{self, Held, HeldId};
use crate::util::clock;

/// The time between two wake-ups of a borrower that does not respond.
const INTERVAL: Duration = Duration::from_millis(5);
/// One is too few, as `select!` polls its branches in random order.
const WAKE_UPS: u8 = 2;

pub(super) struct LoanWaiter {
    id: HeldId,
    /// Its place among the siblings that wait. A drop passes a wake-up on.
    place: Option<Pin<Box<OwnedNotified>>>,
    since: Instant,
    /// When it looks at the borrower again.
    pub(super) next_check: Instant,
    /// The borrower's polls as of the last wake-up, and the wake-ups that it has not responded to.
    unanswered: Option<(Option<u32>, u8)>,
}

impl LoanWaiter {
    pub(super) fn new(id: HeldId) -> Self {
        let now = clock::now();
        Self { id, place: None, since: now, next_check: now + INTERVAL, unanswered: None }
    }

    /// Has `waker` woken when the loan comes back.
    pub(super) fn register(&mut self, waker: &Waker) {
        let mut context = Context::from_waker(waker);
        while self.place.as_mut().is_none_or(|place| place.as_mut().poll(&mut context).is_ready()) {
            let waiters = |caller: &mut Held| Arc::clone(caller.waiters.get_or_insert_default());
            self.place = held::by_caller(self.id, waiters).map(|it| Box::pin(it.notified_owned()));
            if self.place.is_none() {
                return;
            }
        }
    }

    /// Whether nobody polls the borrower any more. Only one waiter is told so.
    pub(super) fn is_loan_lost(&mut self) -> bool {
        let now = clock::now();
        if now < self.next_check {
            return false;
        }
        self.next_check = now + INTERVAL;
        let polls = held::by_caller(self.id, |caller| caller.borrower_polls);
        match self.unanswered.take() {
            // Longer and longer pauses keep the cost of a long wait low.
            Some((seen, _)) if polls.is_none() || seen != polls => {
                self.next_check += now - self.since;
            }
            Some((_, WAKE_UPS)) => {
                note_borrower(self.id, None);
                return true;
            }
            unanswered => {
                self.unanswered = Some((polls, unanswered.map_or(1, |(_, count)| count + 1)));
                // It leaves its waker again when it is polled.
                if let Some(Some(borrower)) = held::by_caller(self.id, |it| it.borrower.take()) {
                    borrower.wake();
                }
            }
        }
        false
    }
}

/// Tells the caller that the loan is in use, and how to wake the sibling that has it.
pub(super) fn note_borrower(id: HeldId, mut waker: Option<Waker>) {
    held::by_caller(id, |caller| {
        caller.borrower_polls = caller.borrower_polls.wrapping_add(1);
        std::mem::swap(&mut caller.borrower, &mut waker);
    });
}
