//! An attempt's dealings with one rate limit.

use std::task::Waker;
use std::time::Duration;

use super::limiter::Limiter;
use super::schedule::{Taking, WaitAnswer, WaitRequest};
use crate::algorithm::waiters::{Place, Wait};
use crate::outcome::error::Unavailable;

/// What one attempt asks of one limit.
#[derive(Clone, Copy)]
pub(crate) struct TokenRequest<'a> {
    pub(crate) limiter: &'a Limiter,
    /// At least one.
    pub(crate) cost: u64,
}

impl TokenRequest<'_> {
    /// Takes the tokens if there are enough that no waiter needs.
    #[allow(clippy::inline_always, reason = "its caller knows `taking`, so half of it goes away")]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn try_take(self, taking: Taking) -> bool {
        let Self { limiter, cost } = self;
        let is_on_credit = match taking {
            Taking::Spend => limiter.credit.spend(cost, &limiter.clock),
            Taking::Hold => limiter.credit.hold(cost),
        };
        let is_taken = is_on_credit || limiter.take_from_schedule(taking, cost);
        if is_taken && taking == Taking::Spend {
            limiter.count_admission();
        }
        is_taken
    }

    /// Logs tokens that were taken with [`Taking::Hold`]. Those must come here or to
    /// [`Self::give_back`], exactly once.
    #[inline]
    pub(crate) fn spend_held(self) {
        let Self { limiter, cost } = self;
        limiter.count_admission();
        if !limiter.credit.spend_held(cost, &limiter.clock) {
            limiter.update(|schedule, now| schedule.spend_held(cost, now));
        }
    }

    pub(crate) fn give_back(self) {
        self.limiter.update(|schedule, now| schedule.give_back(self.cost, now));
    }

    /// Queues for the tokens, as far as the settings and the `time_left` allow, or asks whether they
    /// have come.
    pub(crate) fn wait(
        self,
        taking: Taking,
        time_left: Option<Duration>,
        place: &mut Place,
        waker: &Waker,
    ) -> Wait {
        let Self { limiter, cost } = self;
        let mut waker = Some(waker.clone());
        let ((answer, _old_waker), to_wake) = limiter.lock(|schedule, now| {
            let old_waker = place.id.and_then(|id| schedule.take_waker(id));
            (
                schedule.wait(WaitRequest { taking, cost, time_left }, place, &mut waker, now),
                old_waker,
            )
        });
        to_wake.into_iter().for_each(Waker::wake);
        match answer {
            WaitAnswer::Admitted => {
                if taking == Taking::Spend {
                    limiter.count_admission();
                }
                Wait::Admitted
            }
            WaitAnswer::AskAgainAt(moment) => Wait::Until(limiter.clock.instant(moment)),
            WaitAnswer::Refused(retry_after) => {
                Wait::Refused(limiter.announce_refusal(retry_after))
            }
        }
    }

    /// Whether no wait could help it.
    pub(crate) fn exceeds_rate(self) -> bool {
        self.limiter.read(|schedule, _| schedule.is_exceeded_by(self.cost))
    }

    /// Refuses a call that will not wait.
    pub(crate) fn refuse(self) -> Unavailable {
        let Self { limiter, cost } = self;
        limiter.announce_refusal(limiter.update(|schedule, now| schedule.refuse(cost, now)))
    }
}
