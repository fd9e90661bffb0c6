//! Finds the HTTP response that no rule classifies. Method look-up prefers a type's own method to a
//! trait's, where that applies.
#![allow(clippy::unused_self, reason = "method look-up makes the choice")]

use std::marker::PhantomData;

use crate::outcome::classifier::ByBoth;

pub struct MaybeResponse<T>(pub(super) PhantomData<fn(T) -> T>);
/// The value is an HTTP response.
pub struct IsResponse;

#[diagnostic::on_unimplemented(
    message = "no rule classifies the status of this HTTP response, so a 503 would count as a success",
    label = "returns a response, whatever its status",
    note = "write `rules = resilience_core::http::Rules` (feature `reqwest`, or `http` for hyper), `http::ServerRules` on a handler, or for actix-web `fail_if = |response| response.status().is_server_error()`; if it is not a response, write `fail_if = |_| false`"
)]
pub trait ClassifiesStatus {}

#[diagnostic::do_not_recommend]
impl<W, E> ClassifiesStatus for ByBoth<'_, W, E> {}

impl IsResponse {
    /// Gives the rules back, if they are enough for a response.
    #[inline(always)]
    pub fn sufficient<W: ClassifiesStatus>(self, rules: W) -> W {
        rules
    }
}

#[cfg(feature = "http")]
impl<T: crate::http::Response> MaybeResponse<T> {
    #[inline(always)]
    pub fn sufficient<W: ClassifiesStatus>(self, rules: W) -> W {
        rules
    }
}

/// For any other value.
pub trait NoResponse: Sized {
    /// Gives the rules back.
    #[inline(always)]
    fn sufficient<W>(self, rules: W) -> W {
        rules
    }
}

impl<T> NoResponse for MaybeResponse<T> {}
