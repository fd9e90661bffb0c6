//! Finds the plain method of a guarded `impl` block that returns a future under another name. The
//! choice is made by method look-up, as in `abilities`.
#![allow(clippy::unused_self, reason = "method look-up makes the choice")]

use std::marker::PhantomData;
use std::ops::Deref;

use super::returns::Invariant;

pub struct Returned<R>(PhantomData<Invariant<R>>);
pub struct FutureOfResult;
pub struct SomethingElse;

/// Its `pick()` says what an `R` is.
#[inline]
pub fn returned<R>() -> Returned<R> {
    Returned(PhantomData)
}

impl<R: Future<Output = Result<T, E>>, T, E> Returned<R> {
    #[inline]
    pub fn pick(&self) -> FutureOfResult {
        FutureOfResult
    }
}

impl<R> Deref for Returned<R> {
    type Target = SomethingElse;

    #[inline]
    fn deref(&self) -> &SomethingElse {
        &SomethingElse
    }
}

impl SomethingElse {
    #[inline]
    pub fn pick(&self) -> Self {
        Self
    }
}

#[diagnostic::on_unimplemented(
    message = "this method returns a future that the attributes of its `impl` block cannot guard",
    label = "a future of a `Result`",
    note = "make it an `async fn`, or end its body in `Box::pin(async move {{ … }})` and write the `Result` out in its return type",
    note = "to leave it out, mark it `#[resilience_core::unguarded]`"
)]
pub trait MayBeLeftOut {}

#[diagnostic::do_not_recommend]
impl MayBeLeftOut for SomethingElse {}

/// Compiles only for what needs no guard.
#[inline]
pub fn left_out(_: impl MayBeLeftOut) {}
