//! A rate limit as a gate.
//!
//! Tokens count from the start of the body. If a later gate can delay or prevent that, they are only
//! held until it starts.

use std::cmp::Reverse;
use std::mem;
use std::ops::Deref;
use std::task::Waker;

use super::limiter::Limiter;
use super::request::TokenRequest;
use super::schedule::Taking;
use crate::algorithm::waiters::{Place, Wait};
use crate::call::context::{self, Deadline};
use crate::call::gate::{Gate, Gated, Lender};
use crate::observe::reporter::trace::Queue;
use crate::util::clock::Nanos;

pub struct RateLimitGate<P> {
    pub(super) limiter: P,
    pub(super) cost: u64,
    /// The part of the cost that its caller has paid.
    pub(super) borrowed: u64,
    place: Place,
    tokens: Tokens,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tokens {
    None,
    Awaited,
    Held,
    Spent,
}

impl Gated for Limiter {
    type Gate<P: Deref<Target = Self>> = RateLimitGate<P>;

    #[inline]
    fn gate<P: Deref<Target = Self>>(limiter: P) -> RateLimitGate<P> {
        RateLimitGate {
            limiter,
            cost: 1,
            borrowed: 0,
            place: Place::default(),
            tokens: Tokens::None,
        }
    }
}

/// The gates of several rate limits, each with its cost.
///
/// All calls pass them in one order, so none holds tokens that another needs to free its own. The longest
/// period is first: its refusal has the true wait, and tokens held there are least missed. Only a limit
/// that no wait could satisfy comes before it.
#[inline]
pub fn rate_limits<P: Deref<Target = Limiter>, const N: usize>(
    mut limits: [(P, u64); N],
) -> [RateLimitGate<P>; N] {
    limits.sort_unstable_by_key(|(limiter, cost)| {
        let is_possible = *cost == 1 || !TokenRequest { limiter, cost: *cost }.exceeds_rate();
        (is_possible, Reverse(limiter.per()), limiter.name())
    });
    limits.map(|(limiter, cost)| RateLimitGate { cost, ..Limiter::gate(limiter) })
}

impl<P: Deref<Target = Limiter>> RateLimitGate<P> {
    #[inline]
    fn request(&self) -> TokenRequest<'_> {
        TokenRequest { limiter: &self.limiter, cost: self.cost - self.borrowed }
    }

    /// [`Gate::start`], which also gives the moment at which the log has the tokens that it held.
    pub(super) fn start_dated(&mut self) -> Nanos {
        let cost = self.request().cost;
        (self.tokens, self.borrowed) = (Tokens::Spent, 0);
        if cost == 0 {
            return 0;
        }
        self.limiter.count_admission();
        self.limiter.update(|schedule, now| {
            schedule.spend_held(cost, now);
            now
        })
    }
}

#[inline]
fn way_to_take(is_last: bool) -> (Taking, Tokens) {
    if is_last { (Taking::Spend, Tokens::Spent) } else { (Taking::Hold, Tokens::Held) }
}

impl<P: Deref<Target = Limiter>> Gate for RateLimitGate<P> {
    #[inline]
    fn try_acquire(&mut self, is_last: bool) -> bool {
        if self.tokens == Tokens::None {
            let (taking, taken) = way_to_take(is_last);
            self.tokens = match self.request() {
                TokenRequest { cost: 0, .. } => Tokens::Spent,
                request if request.try_take(taking) => taken,
                _ => Tokens::Awaited,
            };
        }
        self.tokens != Tokens::Awaited
    }

    fn wait(&mut self, is_last: bool, waker: Option<&Waker>) -> Wait {
        if self.tokens != Tokens::Awaited {
            return Wait::Admitted;
        }
        let request = TokenRequest { limiter: &self.limiter, cost: self.cost - self.borrowed };
        let Some(waker) = waker else { return Wait::Refused(request.refuse()) };
        let ((taking, taken), time_left) =
            (way_to_take(is_last), context::deadline().map(Deadline::remaining));
        let wait = request.wait(taking, time_left, &mut self.place, waker);
        if matches!(wait, Wait::Admitted) {
            self.tokens = taken;
        }
        wait
    }

    #[inline]
    fn start(&mut self) {
        if mem::replace(&mut self.tokens, Tokens::Spent) == Tokens::Held {
            self.request().spend_held();
        }
        self.borrowed = 0;
    }

    #[inline]
    fn release(&mut self) {
        match mem::replace(&mut self.tokens, Tokens::None) {
            Tokens::Awaited => self.limiter.leave(&mut mem::take(&mut self.place)),
            Tokens::Held => self.request().give_back(),
            Tokens::None | Tokens::Spent => {}
        }
        self.borrowed = 0;
    }

    fn key(&self) -> Option<&str> {
        self.limiter.key.as_deref()
    }

    fn queue(&self) -> Option<Queue<'_>> {
        (self.tokens == Tokens::Awaited).then(|| (&*self.limiter.reporter, self.key()))
    }
}

/// The loan is the tokens that the call has spent. They pay for its first sibling.
impl<P: Deref<Target = Limiter>> Lender for RateLimitGate<P> {
    fn instance(&self) -> usize {
        std::ptr::from_ref(&*self.limiter).addr()
    }

    fn lend(&mut self) -> u64 {
        self.cost
    }

    fn borrow(&mut self, from: &mut u64) {
        // A cost above the rate must be refused whole.
        if self.tokens == Tokens::None
            && *from > 0
            && (*from >= self.cost || !self.request().exceeds_rate())
        {
            self.borrowed = self.cost.min(*from);
            *from -= self.borrowed;
        }
    }

    fn has_reserved(&self) -> bool {
        self.tokens == Tokens::Held
    }

    /// Only what a body that never started has not used.
    fn repay(&mut self, _: &mut u64, to: &mut u64) {
        *to += self.borrowed;
    }
}
