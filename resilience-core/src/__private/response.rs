//! Finds the HTTP response that no rule judges. The choice is made by method look-up, as in `abilities`.
#![allow(clippy::unused_self, reason = "method look-up makes the choice")]

use std::marker::PhantomData;
use std::ops::Deref;

use crate::outcome::classifier::ByBoth;

pub struct MaybeResponse<T>(pub(super) PhantomData<fn(T) -> T>);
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
    message = "no rule classifies the status of this HTTP response, so a 503 would count as a success",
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
