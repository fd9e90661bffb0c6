//! What a fallback function returns: `T`, `Result<T, E>` or `Option<T>`, now or from a future.
//!
//! Nothing is held across the `await` that is not needed after it, so that a `T` or `E` which is not
//! `Send` does not cost the function its `Send`.

use std::future::Pending;
use std::marker::PhantomData;
use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Deref;

use super::returns::{Convert, Invariant, Witness};
use crate::error::Cause;
use crate::fallback::Serving;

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
pub trait Finish<C, E> {
    /// The fallback's output.
    type Output;
    /// The caller's result.
    type Result;

    /// Counts the answer, and makes the result.
    fn finish(self, output: Self::Output, serving: Serving<'_, E>) -> Self::Result;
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

impl<C, T, E> Finish<C, E> for IsValue<T, E> {
    type Output = T;
    type Result = Result<T, E>;

    fn finish(self, value: T, serving: Serving<'_, E>) -> Result<T, E> {
        serving.served();
        Ok(value)
    }
}

impl<C, T, E> Finish<C, E> for IsResult<T, E> {
    type Output = Result<T, E>;
    type Result = Result<T, E>;

    fn finish(self, result: Result<T, E>, serving: Serving<'_, E>) -> Result<T, E> {
        match &result {
            Ok(_) => serving.served(),
            Err(error) => serving.failed(error),
        }
        result
    }
}

impl<C: Convert<E>, T, E> Finish<C, E> for IsOption<T, E> {
    type Output = Option<T>;
    type Result = Result<T, E>;

    fn finish(self, value: Option<T>, serving: Serving<'_, E>) -> Result<T, E> {
        let Some(value) = value else { return self.0.into_result(C::convert) };
        serving.served();
        Ok(value)
    }
}

/// Has a method `timing` that gives `Later` if `O` is a future, and `Now` through `Deref` if not.
#[inline]
pub fn probe<O>(_output: &O) -> Probe<O> {
    Probe(PhantomData)
}

pub struct Probe<O>(PhantomData<Invariant<O>>);

#[allow(clippy::unused_self, reason = "method look-up makes the choice")]
impl<O: Future> Probe<O> {
    pub fn timing(&self) -> Later {
        Later
    }
}

impl<O> Deref for Probe<O> {
    type Target = Now;

    fn deref(&self) -> &Now {
        &Now
    }
}

/// The fallback is synchronous.
pub struct Now;

/// The fallback is asynchronous.
pub struct Later;

/// An output that is ready, or a future of one; each with what is kept to finish it.
type Started<O, F, Kept, KeptLater> = ControlFlow<(O, Kept), (F, KeptLater)>;

#[allow(clippy::unused_self, reason = "method look-up makes the choice")]
impl Now {
    pub fn timing(&self) -> Self {
        Self
    }

    pub fn start<R, T, E, O, Unused, Kept>(
        self,
        _: Witness<R, T, E>,
        unused: Unused,
        output: O,
    ) -> Started<O, Pending<()>, Kept, Unreached<Result<T, E>>>
    where
        O: Answer<T, E, Unused, Kept>,
    {
        Break((output, O::keep(unused)))
    }
}

#[allow(clippy::unused_self, reason = "method look-up makes the choice")]
impl Later {
    pub fn start<R, T, E, F: Future, Unused, Kept>(
        self,
        _: Witness<R, T, E>,
        unused: Unused,
        future: F,
    ) -> Started<(), F, Unreached<Result<T, E>>, Kept>
    where
        F::Output: Answer<T, E, Unused, Kept>,
    {
        Continue((future, F::Output::keep(unused)))
    }
}

/// Gives a type to the branch that a fallback does not take. It is never made.
pub struct Unreached<R>(PhantomData<Invariant<R>>);

impl<C, E, R> Finish<C, E> for Unreached<R> {
    type Output = ();
    type Result = R;

    fn finish(self, (): (), _: Serving<'_, E>) -> R {
        unreachable!("a fallback is either synchronous or asynchronous")
    }
}
