//! A call made inside another under the same `impl` block rides on the instances that the other holds.
//!
//! While such a body is polled, what its call holds is on a stack of this thread's. So, as in
//! `callers`, siblings under `join!` never see each other, and `spawn` breaks the chain.

use std::cell::RefCell;
use std::ops::Deref;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::{array, ptr};

use super::lineup::{Lineup, Policies};
use super::quotas::{Charges, List, Quotas};
use crate::policy::rate_limit::{Charge, Limiter};

/// An instance under a block, both by address. Each key has a state of its own, and so another address.
type Hold = (usize, usize);

/// Stands for a block's retry and for each that replaces it, as any two would multiply their attempts.
/// No instance has this address.
const ANY_RETRY: usize = 0;
/// Marks a caller that lasts as long as its stream, which the streams opened inside it are taken to feed.
const ANY_STREAM: usize = 1;

/// A thread's stack starts so deep that it all but never grows.
const DEPTH: usize = 64;

thread_local! {
    static CALLERS: RefCell<Vec<Hold>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn has_callers() -> bool {
    CALLERS.try_with(|callers| !callers.borrow().is_empty()).unwrap_or(false)
}

pub(super) fn has_streaming_caller() -> bool {
    let is_stream = |&(_, instance): &Hold| instance == ANY_STREAM;
    CALLERS.try_with(|callers| callers.borrow().iter().any(is_stream)).unwrap_or(false)
}

/// The instances, up to `N`, that one call holds itself.
pub struct Holds<const N: usize> {
    block: usize,
    instances: [usize; N],
    count: usize,
}

impl<const N: usize> Holds<N> {
    /// For a call under the block that this static declares.
    #[inline]
    pub fn under<Block>(block: &'static Block) -> Self {
        Self { block: ptr::from_ref(block).addr(), instances: [0; N], count: 0 }
    }

    /// The policy, unless a caller holds it.
    #[inline]
    pub fn policy<P: Policies + Deref<Target: Sized>>(&mut self, policy: P) -> Unridden<P> {
        Unridden { is_ridden: !self.take(ptr::from_ref(&*policy).addr()), policy }
    }

    /// Notes that the call lasts as long as its stream.
    #[inline]
    pub fn stream(&mut self) {
        self.take(ANY_STREAM);
    }

    /// The same for the block's retry, or one that replaces it.
    #[inline]
    pub fn retry<P>(&mut self, retry: P) -> Option<P> {
        self.take(ANY_RETRY).then_some(retry)
    }

    /// The same for each of several rate limits.
    #[inline]
    pub fn charges<L: Deref<Target = Limiter>, const M: usize>(
        &mut self,
        charges: Charges<L, M>,
    ) -> UnriddenCharges<L, M> {
        let mut limits = Quotas::Listed(&charges).iter();
        let is_held = array::from_fn(|_| {
            limits.next().is_some_and(|charge| self.take(ptr::from_ref(charge.limiter).addr()))
        });
        drop(limits);
        UnriddenCharges { charges, is_held }
    }

    /// False if a caller holds it already. A thread that has begun to end has no callers.
    #[inline]
    fn take(&mut self, instance: usize) -> bool {
        let hold = (self.block, instance);
        if CALLERS.try_with(|callers| callers.borrow().contains(&hold)).unwrap_or(false) {
            return false;
        }
        self.instances[self.count] = instance;
        self.count += 1;
        true
    }

    /// Lets the calls that `body` makes ride on these.
    #[inline]
    pub fn share_with<F>(&self, body: F) -> Sharing<'_, F, Self> {
        Sharing { body, holds: self }
    }

    /// The same for synchronous code.
    #[inline]
    pub fn share_with_blocking<R>(&self, body: impl FnOnce() -> R) -> impl FnOnce() -> R {
        move || {
            let _shared = self.share();
            body()
        }
    }

    #[inline]
    fn share(&self) -> Option<Shared> {
        Shared::new(self.block, &self.instances[..self.count])
    }
}

/// A policy that is no part of the call if a caller holds it.
#[derive(Clone, Copy)]
pub struct Unridden<P> {
    policy: P,
    is_ridden: bool,
}

impl<P: Policies> Policies for Unridden<P> {
    #[inline]
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
        if !self.is_ridden || lineup.is_full {
            return self.policy.join(lineup);
        }
        let breaker = self.policy.lineup().circuit_breaker;
        lineup.rides = true;
        lineup.rides_on_critical |= breaker.is_some_and(|it| it.free_permit().is_critical());
    }
}

/// Those of a call's rate limits that no caller holds.
pub struct UnriddenCharges<L, const M: usize> {
    charges: Charges<L, M>,
    is_held: [bool; M],
}

impl<L: Deref<Target = Limiter>, const M: usize> List for UnriddenCharges<L, M> {
    fn get(&self, index: u32) -> Option<Charge<'_>> {
        let mut held = (0..).zip(self.is_held).filter(|&(_, is_held)| is_held);
        self.charges.get(held.nth(index as usize)?.0)
    }
}

impl<L: Deref<Target = Limiter>, const M: usize> Policies for UnriddenCharges<L, M> {
    #[inline]
    fn join<'a>(&'a self, lineup: &mut Lineup<'a>) {
        if lineup.is_full {
            self.charges.join(lineup);
        } else if self.is_held.contains(&true) {
            lineup.quotas = Quotas::Listed(self);
        }
    }
}

/// A call's holds are on the stack until this is dropped, by a panic too.
struct Shared {
    below: usize,
}

impl Shared {
    fn new(block: usize, instances: &[usize]) -> Option<Self> {
        let push = |callers: &RefCell<Vec<Hold>>| {
            let mut callers = callers.borrow_mut();
            let below = callers.len();
            callers.reserve(DEPTH.saturating_sub(below));
            callers.extend(instances.iter().map(|&instance| (block, instance)));
            Self { below }
        };
        CALLERS.try_with(push).ok()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let _ = CALLERS.try_with(|callers| callers.borrow_mut().truncate(self.below));
    }
}

pin_project_lite::pin_project! {
    /// The future of [`Holds::share_with`].
    pub struct Sharing<'h, F, H> {
        #[pin]
        body: F,
        holds: &'h H,
    }
}

impl<F: Future, const N: usize> Future for Sharing<'_, F, Holds<N>> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let _shared = this.holds.share();
        this.body.poll(context)
    }
}
