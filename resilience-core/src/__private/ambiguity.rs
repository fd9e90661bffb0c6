//! Rejects a fallback function that returns `Option<U>` where the protected function's value is
//! `Option<U>` too. Its `None` could be that value, or mean that it has no answer.
//!
//! No bound can say that two types differ. But method look-up prefers a type's own method to a trait's,
//! and for these types it finds one whose bound never holds.

use std::marker::PhantomData;
use std::ops::ControlFlow;

use super::returns::Invariant;

/// The caller's result, or else what has to go on to get it.
pub(super) type Unless<T, E, Next> = ControlFlow<Result<T, E>, Next>;

/// What has become of an output `O`, which a fallback has given in place of a `T`.
pub struct Answered<O, T, E, Next>(
    pub(super) Unless<T, E, Next>,
    pub(super) PhantomData<Invariant<O>>,
);

/// Nothing implements it.
#[diagnostic::on_unimplemented(
    message = "this fallback returns `Option<{Self}>`, as the function does; is its `None` the value, or no answer?",
    label = "a miss would reach the caller as `Ok(None)`",
    note = "if `None` is no answer and the failure should go through, take no `Cause` and return `Option<Option<{Self}>>`, as with `found.map(Some)`",
    note = "if the caller should get `Ok(None)`, return the function's own `Result`, as with `Ok(found)`, or write `value = None`"
)]
pub trait Unambiguous {}

impl<U, E, Next> Answered<Option<U>, Option<U>, E, Next> {
    pub fn must_be_unambiguous(self) -> Unless<Option<U>, E, Next>
    where
        U: Unambiguous,
    {
        self.0
    }
}

/// For every other answer.
pub trait Clear<T, E, Next> {
    /// Lets it pass.
    fn must_be_unambiguous(self) -> Unless<T, E, Next>;
}

impl<O, T, E, Next> Clear<T, E, Next> for Answered<O, T, E, Next> {
    #[inline(always)]
    fn must_be_unambiguous(self) -> Unless<T, E, Next> {
        self.0
    }
}
