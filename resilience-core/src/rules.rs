//! What an outcome means. Written rules, ready-made ones and the layer's styles all say it here.

use std::time::Duration;

use crate::error::Cause;

/// Judges the results of a function that returns `Result<T, E>`.
pub trait Rules<T, E> {
    /// Whether an error is the caller's own problem: not recorded, retried or replaced.
    fn ignore(&self, _error: &E) -> bool {
        false
    }

    /// Whether an `Ok` is a failure.
    fn fail_if(&self, _value: &T) -> bool {
        false
    }

    /// Whether a failure may be retried.
    fn when(&self, _cause: &Cause<T, E>) -> bool {
        true
    }

    /// The delay that the server asked for.
    fn retry_after(&self, _cause: &Cause<T, E>) -> Option<Duration> {
        None
    }
}

/// Every `Ok` is a success, and every `Err` a failure.
#[derive(Clone, Copy, Debug)]
pub struct Plain;

impl<T, E> Rules<T, E> for Plain {}

/// In place of a key or a rule that was not given.
#[derive(Clone, Copy, Debug)]
pub struct Unset;

/// A function that replaces one of the rules, or [`Unset`].
#[diagnostic::on_unimplemented(
    message = "this rule does not take `&{Input}`",
    note = "`ignore` takes the error, and `fail_if` the response"
)]
pub trait Part<Input, Output> {
    /// `None` if it is not set.
    fn apply(&self, input: &Input) -> Option<Output>;
}

impl<Input, Output> Part<Input, Output> for Unset {
    #[inline]
    fn apply(&self, _: &Input) -> Option<Output> {
        None
    }
}

impl<Input, Output, F: Fn(&Input) -> Output> Part<Input, Output> for F {
    #[inline]
    fn apply(&self, input: &Input) -> Option<Output> {
        Some(self(input))
    }
}

/// Rules, some of which are replaced.
#[allow(missing_docs, reason = "named after the rules")]
pub struct Amended<Base, I = Unset, F = Unset, W = Unset, A = Unset> {
    pub base: Base,
    pub ignore: I,
    pub fail_if: F,
    pub when: W,
    pub retry_after: A,
}

impl<T, E, Base, I, F, W, A> Rules<T, E> for Amended<Base, I, F, W, A>
where
    Base: Rules<T, E>,
    I: Part<E, bool>,
    F: Part<T, bool>,
    W: Part<Cause<T, E>, bool>,
    A: Part<Cause<T, E>, Option<Duration>>,
{
    #[inline]
    fn ignore(&self, error: &E) -> bool {
        self.ignore.apply(error).unwrap_or_else(|| self.base.ignore(error))
    }

    #[inline]
    fn fail_if(&self, value: &T) -> bool {
        self.fail_if.apply(value).unwrap_or_else(|| self.base.fail_if(value))
    }

    fn when(&self, cause: &Cause<T, E>) -> bool {
        self.when.apply(cause).unwrap_or_else(|| self.base.when(cause))
    }

    fn retry_after(&self, cause: &Cause<T, E>) -> Option<Duration> {
        self.retry_after.apply(cause).unwrap_or_else(|| self.base.retry_after(cause))
    }
}
