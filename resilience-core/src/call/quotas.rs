//! A call's rate limits, and what it costs at each.

use std::cmp::Reverse;
use std::ops::Deref;

use crate::policy::rate_limit::{Charge, Limiter};

#[derive(Clone, Copy, Default)]
pub(super) enum Quotas<'a> {
    #[default]
    None,
    /// One turn of one limit.
    One(&'a Limiter),
    Listed(&'a dyn List),
}

pub(super) trait List {
    fn get(&self, index: u32) -> Option<Charge<'_>>;
}

impl<'a> Quotas<'a> {
    #[inline]
    pub(super) fn get(self, index: u32) -> Option<Charge<'a>> {
        match self {
            Self::One(limiter) if index == 0 => Some(Charge { limiter, cost: 1 }),
            Self::None | Self::One(_) => None,
            Self::Listed(list) => list.get(index),
        }
    }

    /// In the order in which they are taken.
    #[inline]
    pub(super) fn iter(self) -> impl Iterator<Item = Charge<'a>> {
        (0..).map_while(move |index| self.get(index))
    }
}

/// Rate limits that are spent all or none, each with its cost.
pub struct Charges<L, const N: usize>([(L, u64); N]);

impl<L: Deref<Target = Limiter>, const N: usize> Charges<L, N> {
    /// All calls take them in one order, so none holds a turn that another needs to free its own. The
    /// longest stretch is first: its refusal has the true wait, and a turn held there is least missed.
    #[inline]
    pub fn new(mut charges: [(L, u64); N]) -> Self {
        charges.sort_unstable_by_key(|(limiter, _)| (Reverse(limiter.per()), limiter.name()));
        Self(charges)
    }
}

impl<L: Deref<Target = Limiter>, const N: usize> List for Charges<L, N> {
    #[inline]
    fn get(&self, index: u32) -> Option<Charge<'_>> {
        let (limiter, cost) = self.0.get(index as usize)?;
        Some(Charge { limiter, cost: *cost })
    }
}
