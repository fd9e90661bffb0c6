//! Rejects a fallback function that returns `Option<U>` where the protected function's value is
//! `Option<U>` too. Its `None` could be that value, or mean that it has no answer.
//!
//! No bound can say that two types differ. So method look-up goes down a chain of `Deref`s, and for
//! these types it finds a method whose bound never holds.
#![allow(clippy::unused_self, reason = "method look-up makes the choice")]

use std::marker::PhantomData;
use std::ops::Deref;

use super::returns::Invariant;

/// Has a method `must_be_unambiguous`, which does not compile if the output `O` is ambiguous.
pub struct Direct<T, O>(Awaited<T, O>);
pub struct Awaited<T, O>(PhantomData<Invariant<(T, O)>>);
pub struct Clear;

/// Nothing implements it.
#[diagnostic::on_unimplemented(
    message = "this fallback returns `Option<{Self}>`, as the function does; is its `None` the value, or no answer?",
    label = "a miss would reach the caller as `Ok(None)`",
    note = "if `None` is no answer and the failure should go through, take no `Cause` and return `Option<Option<{Self}>>`, as with `found.map(Some)`",
    note = "if the caller should get `Ok(None)`, return the function's own `Result`, as with `Ok(found)`, or write `value = None`"
)]
pub trait Unambiguous {}

impl<T, O> Direct<T, O> {
    pub(super) const NEW: Self = Self(Awaited(PhantomData));
}

impl<U> Direct<Option<U>, Option<U>> {
    pub fn must_be_unambiguous(&self)
    where
        U: Unambiguous,
    {
    }
}

impl<U, F: Future<Output = Option<U>>> Awaited<Option<U>, F> {
    pub fn must_be_unambiguous(&self)
    where
        U: Unambiguous,
    {
    }
}

impl Clear {
    #[inline]
    pub fn must_be_unambiguous(&self) {}
}

impl<T, O> Deref for Direct<T, O> {
    type Target = Awaited<T, O>;

    #[inline]
    fn deref(&self) -> &Awaited<T, O> {
        &self.0
    }
}

impl<T, O> Deref for Awaited<T, O> {
    type Target = Clear;

    #[inline]
    fn deref(&self) -> &Clear {
        &Clear
    }
}
