//! Fits `rules = …` to a function. The choices are made by method look-up, as in `abilities`.
#![allow(clippy::unused_self, reason = "method look-up makes the choice")]

use std::marker::PhantomData;
use std::ops::Deref;

use super::returns::{Invariant, Witness};
use super::site::Site;
use crate::outcome::classifier::{ByBoth, ByErrors};
use crate::outcome::rules::{Rules, ValueRules};

impl<R, T, E> Witness<R, T, E> {
    /// Its `pick()` classifies as much as `rules` can.
    #[inline]
    pub fn rules<'r, Via, W: Rules<E, Via>>(
        self,
        rules: &'r W,
        site: &'static Site,
    ) -> Both<'r, W, T, E> {
        Both(Errors(ByErrors::new(rules, Some(site))), PhantomData)
    }
}

pub struct Both<'r, W, T, E>(Errors<'r, W, E>, PhantomData<Invariant<T>>);
pub struct Errors<'r, W, E>(ByErrors<'r, W, E>);

impl<'r, W: ValueRules<T>, T, E> Both<'r, W, T, E> {
    #[inline]
    pub fn pick(&self) -> ByBoth<'r, W, E> {
        ByBoth(self.0.0)
    }
}

impl<'r, W, T, E> Deref for Both<'r, W, T, E> {
    type Target = Errors<'r, W, E>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'r, W, E> Errors<'r, W, E> {
    #[inline]
    pub fn pick(&self) -> ByErrors<'r, W, E> {
        self.0
    }
}
