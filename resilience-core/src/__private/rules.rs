//! Fits `rules = …` to a function, and finds the HTTP response that no rule judges. The choices are
//! made by method look-up, as in `abilities`.
#![allow(clippy::unused_self, reason = "method look-up makes the choice")]

use std::marker::PhantomData;
use std::ops::Deref;

use super::returns::{Invariant, Witness};
use super::site::Site;
use crate::outcome::classifier::{ByBoth, ByErrors};
use crate::outcome::rules::{Rules, ValueRules};

impl<R, T, E> Witness<R, T, E> {
    /// Its `pick()` judges as much as `rules` can.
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

pub struct MaybeResponse<T>(pub(super) PhantomData<Invariant<T>>);
/// The value is an HTTP response.
pub struct IsResponse;
pub struct NoResponse;

#[cfg(feature = "http")]
impl<T: crate::http::Response> MaybeResponse<T> {
    #[inline]
    pub fn pick(self) -> IsResponse {
        IsResponse
    }
}

impl<T> Deref for MaybeResponse<T> {
    type Target = NoResponse;

    #[inline]
    fn deref(&self) -> &NoResponse {
        &NoResponse
    }
}

impl NoResponse {
    #[inline]
    pub fn pick(&self) -> Self {
        Self
    }
}

#[diagnostic::on_unimplemented(
    message = "no rule judges the status of this HTTP response, so a 503 would count as a success",
    label = "returns a response, whatever its status",
    note = "write `rules = resilience_core::http::Rules` (feature `reqwest`, or `http` for hyper), `http::ServerRules` on a handler, or for actix-web `fail_if = |response| response.status().is_server_error()`; if it is not a response, write `fail_if = |_| false`"
)]
pub trait Suffices<Kind> {}

#[diagnostic::do_not_recommend]
impl<J> Suffices<NoResponse> for J {}

#[diagnostic::do_not_recommend]
impl<W, E> Suffices<IsResponse> for ByBoth<'_, W, E> {}

/// Gives `judge` back, if it is enough for a value of this kind.
#[inline]
pub fn sufficient<Kind, J: Suffices<Kind>>(_: Kind, judge: J) -> J {
    judge
}
