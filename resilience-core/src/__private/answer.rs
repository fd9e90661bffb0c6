//! What a fallback function gives in the end: `T`, `Result<T, E>` or `Option<T>`.

use std::marker::PhantomData;

use super::returns::{Convert, Invariant};
use crate::outcome::error::Cause;
use crate::policy::fallback::Serving;

/// An output from which the caller's result can be made. `Kept` is what that takes.
#[diagnostic::on_unimplemented(
    message = "this fallback returns `{Self}`, which cannot stand in for the function's result",
    label = "expected `{T}` or `Result<{T}, {E}>`",
    note = "a fallback that takes no `Cause` may also return `Option<{T}>`, where `None` lets the failure through"
)]
pub trait Answer<T, E, Unused, Kept> {
    /// Keeps what is needed of the cause.
    fn keep(unused: Unused) -> Kept;
}

/// Makes the caller's result from a fallback's output. `C` converts a refusal that is let through.
pub trait Finish<C, Output, T, E> {
    /// Counts the answer, and makes the result.
    fn finish(self, output: Output, serving: Serving<'_, E>, converter: C) -> Result<T, E>;
}

pub struct IsValue<T, E>(PhantomData<Invariant<(T, E)>>);
pub struct IsResult<T, E>(PhantomData<Invariant<(T, E)>>);
pub struct IsOption<T, E>(Cause<T, E>);

#[diagnostic::do_not_recommend]
impl<T, E, Unused> Answer<T, E, Unused, IsValue<T, E>> for T {
    fn keep(_: Unused) -> IsValue<T, E> {
        IsValue(PhantomData)
    }
}

#[diagnostic::do_not_recommend]
impl<T, E, Unused> Answer<T, E, Unused, IsResult<T, E>> for Result<T, E> {
    fn keep(_: Unused) -> IsResult<T, E> {
        IsResult(PhantomData)
    }
}

#[diagnostic::do_not_recommend]
impl<T, E> Answer<T, E, Cause<T, E>, IsOption<T, E>> for Option<T> {
    fn keep(cause: Cause<T, E>) -> IsOption<T, E> {
        IsOption(cause)
    }
}

impl<C, T, E> Finish<C, T, T, E> for IsValue<T, E> {
    fn finish(self, value: T, serving: Serving<'_, E>, _: C) -> Result<T, E> {
        serving.served();
        Ok(value)
    }
}

impl<C, T, E> Finish<C, Result<T, E>, T, E> for IsResult<T, E> {
    fn finish(self, result: Result<T, E>, serving: Serving<'_, E>, _: C) -> Result<T, E> {
        match &result {
            Ok(_) => serving.served(),
            Err(error) => serving.failed(error),
        }
        result
    }
}

impl<C: Convert<E>, T, E> Finish<C, Option<T>, T, E> for IsOption<T, E> {
    fn finish(self, value: Option<T>, serving: Serving<'_, E>, converter: C) -> Result<T, E> {
        let Some(value) = value else {
            serving.declined();
            return self.0.into_result(|unavailable| converter.convert(unavailable));
        };
        serving.served();
        Ok(value)
    }
}
