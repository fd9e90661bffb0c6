//! The function's return type, and how an [`Unavailable`] becomes its error.

use std::marker::PhantomData;
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Duration;

use super::abilities::Errors;
use super::response::MaybeResponse;
use super::site::Used;
use crate::call::{Call, Gate, Policies};
use crate::outcome::Outcome;
use crate::outcome::classifier::Classifier;
use crate::outcome::error::{Cause, Unavailable};
use crate::policy::fallback::FallbackSettings;

/// A `Result`, under any alias.
#[diagnostic::on_unimplemented(
    message = "a guarded function must return a `Result`, not `{Self}`",
    label = "a refused call needs an error to return",
    note = "write `Result<{Self}, E>`, with an `E` such as `resilience_core::Unavailable` or `anyhow::Error`",
    note = "to leave a method out of the attributes of its `impl` block, mark it `#[resilience_core::unguarded]`"
)]
pub trait IsResult: Sized {
    /// Its `T`.
    type Value;
    /// Its `E`.
    type Error;

    /// Carries the types to the places that infer from them.
    const WITNESS: Witness<Self, Self::Value, Self::Error>;

    /// The same value, under its plain type.
    fn plain(result: Option<Self>) -> Option<Result<Self::Value, Self::Error>>;
    /// The same value, under the written type.
    fn written(result: Result<Self::Value, Self::Error>) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T, E> IsResult for Result<T, E> {
    type Value = T;
    type Error = E;

    const WITNESS: Witness<Self, T, E> = Witness {
        describer: Errors(PhantomData),
        value_kind: MaybeResponse(PhantomData),
        written: PhantomData,
    };

    #[inline]
    fn plain(result: Option<Self>) -> Option<Self> {
        result
    }

    #[inline]
    fn written(result: Self) -> Self {
        result
    }
}

/// Stands for a return type `R` that is `Result<T, E>`. It is `Send` whatever they are.
pub struct Witness<R, T, E> {
    /// Its `pick()` writes an `E` as text.
    pub describer: Errors<E>,
    /// Its `sufficient` checks the rules, if the value is an HTTP response.
    pub value_kind: MaybeResponse<T>,
    written: PhantomData<Invariant<R>>,
}

pub(super) type Invariant<T> = fn(T) -> T;

/// A derived `Copy` would ask the same of the parameters.
macro_rules! copy {
    ($($Type:ident<$($T:ident),+>),+) => {$(
        impl<$($T),+> Clone for $Type<$($T),+> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($T),+> Copy for $Type<$($T),+> {}
    )+};
}
copy!(Witness<R, T, E>, Errors<E>, MaybeResponse<T>);

#[allow(clippy::unused_self, reason = "`self` brings the types")]
impl<R, T, E> Witness<R, T, E> {
    /// Never called. Returning it first gives the body its type, so that coercions work.
    pub fn never(self) -> R {
        unreachable!("only its type is used")
    }

    /// The fallback's `triage`, which also lets a failure through if it may not be answered with a value.
    #[inline]
    pub fn unless_withheld<P: Policies, G: Gate>(
        self,
        outcome: Outcome<T, E>,
        only_unavailable: bool,
        call: &mut Call<P, G>,
        responder: &Used<FallbackSettings>,
        convert: impl FnOnce(Unavailable) -> E,
    ) -> ControlFlow<Result<T, E>, Cause<T, E>> {
        let cause = responder.triage(outcome, only_unavailable)?;
        if call.may_fall_back(responder) {
            Continue(cause)
        } else {
            Break(responder.let_through(cause).into_result(convert))
        }
    }

    /// Gives a closure for `ignore` the type of its parameter, as the next three do for theirs.
    /// With its own type erased, a misfit is reported once, and the driver is not compiled again.
    #[inline]
    pub fn ignore(self, rule: &dyn Fn(&E) -> bool) -> &dyn Fn(&E) -> bool {
        rule
    }

    /// The same for a stream, which keeps it.
    pub fn lasting_ignore<F: Fn(&E) -> bool>(self, rule: F) -> F {
        rule
    }

    #[inline]
    pub fn fail_if(self, rule: &dyn Fn(&T) -> bool) -> &dyn Fn(&T) -> bool {
        rule
    }

    #[inline]
    pub fn when(self, rule: &dyn Fn(&Cause<T, E>) -> bool) -> &dyn Fn(&Cause<T, E>) -> bool {
        rule
    }

    #[inline]
    pub fn retry_after(
        self,
        rule: &dyn Fn(&Cause<T, E>) -> Option<Duration>,
    ) -> &dyn Fn(&Cause<T, E>) -> Option<Duration> {
        rule
    }

    /// What the rules say of a bad value.
    pub fn describe_value(self, rules: &impl Classifier<T, E>, value: &T) -> Option<String> {
        rules.describe(value)
    }

    /// A `value` fallback's answer.
    #[inline]
    pub fn value(self, value: T) -> Result<T, E> {
        Ok(value)
    }

    /// An `error` fallback's answer.
    #[inline]
    pub fn error(self, unavailable: Unavailable, convert: impl FnOnce(Unavailable) -> E) -> E {
        convert(unavailable)
    }

    /// What the caller gets when there is no fallback.
    #[inline]
    pub fn outcome(
        self,
        outcome: Outcome<T, E>,
        convert: impl FnOnce(Unavailable) -> E,
    ) -> Result<T, E> {
        outcome.into_result(convert)
    }

    /// What the caller gets when the fallback lets a failure through.
    #[inline]
    pub fn failure(
        self,
        cause: Cause<T, E>,
        convert: impl FnOnce(Unavailable) -> E,
    ) -> Result<T, E> {
        cause.into_result(convert)
    }
}

/// A way from [`Unavailable`] to `E`.
#[diagnostic::on_unimplemented(
    message = "the error type `{E}` cannot express a refused call",
    label = "`{E}` does not implement `From<Unavailable>`",
    note = "if it is yours, implement `From<resilience_core::Unavailable>`; with thiserror, add a variant `Unavailable(#[from] Unavailable)`",
    note = "if it is another crate's, as `reqwest::Error` is, return `anyhow::Result<T>` or `Result<T, Box<dyn std::error::Error + Send + Sync>>`, and end the body in `Ok(…?)`",
    note = "or keep a type whose values you can make, with `error = |unavailable| …` in `#[fallback]`, alone or beside its `fn` or `value`",
    note = "under a timeout or a retry, even a fallback with a value needs this, as it never answers for a failed `critical` call"
)]
pub trait Convert<E> {
    /// Converts.
    fn convert(self, unavailable: Unavailable) -> E;
}

/// Converts with `From`.
pub struct ViaFrom;

#[diagnostic::do_not_recommend]
impl<E: From<Unavailable>> Convert<E> for ViaFrom {
    #[inline]
    fn convert(self, unavailable: Unavailable) -> E {
        unavailable.into()
    }
}

/// Converts with a closure, such as the `error` that stands beside a fallback function.
pub struct ViaError<F>(pub F);

#[diagnostic::do_not_recommend]
impl<E, F: FnOnce(Unavailable) -> E> Convert<E> for ViaError<F> {
    fn convert(self, unavailable: Unavailable) -> E {
        self.0(unavailable)
    }
}

/// For a function with no policy that can refuse.
pub struct Impossible;

impl Impossible {
    /// Never called.
    #[allow(clippy::needless_pass_by_value, reason = "it stands in for a conversion")]
    pub fn never<E>(unavailable: Unavailable) -> E {
        unreachable!("no policy of this function can say that {unavailable}")
    }
}

impl<E> Convert<E> for Impossible {
    fn convert(self, unavailable: Unavailable) -> E {
        Self::never(unavailable)
    }
}
