//! The outcome of an attempt: its result, after the classifier has said what kind it is.

use crate::outcome::classifier::Classifier;
use crate::outcome::error::{Cause, Unavailable};
use crate::outcome::rules::Handling;

/// The classified result of one attempt.
// A tag of its own is cheaper to test than a niche in the error.
#[repr(u8)]
pub enum Outcome<T, E> {
    /// An `Ok` that `fail_if` let pass.
    Success(T),
    /// An `Err` that `ignore` called the caller's own problem.
    Ignored(E),
    /// Anything that a fallback may replace.
    Failed(Cause<T, E>),
}

/// An outcome without its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OutcomeKind {
    Success,
    Failure,
    /// A failure without an answer. Only the breaker is told the difference.
    TimedOut,
    Ignored,
    /// The caller gave up first, or its deadline is why the call failed.
    Dropped,
    /// A policy of the same function kept the body from starting.
    Refused,
}

impl OutcomeKind {
    pub(crate) fn is_failure(self) -> bool {
        matches!(self, Self::Failure | Self::TimedOut)
    }

    /// Whether the dependency has been heard from.
    pub(crate) fn is_answer(self) -> bool {
        matches!(self, Self::Success | Self::Failure | Self::Ignored)
    }
}

impl Handling {
    /// What the gates make of a failure.
    pub(crate) fn outcome(self) -> OutcomeKind {
        if self.is_counted { OutcomeKind::Failure } else { OutcomeKind::Ignored }
    }
}

impl<T, E> Outcome<T, E> {
    /// Whether it is a failure that a fallback is to answer.
    #[inline]
    pub fn wants_fallback(&self, only_unavailable: bool) -> bool {
        matches!(self, Self::Failed(cause) if !only_unavailable || matches!(cause, Cause::Unavailable(_)))
    }

    #[inline]
    pub(crate) fn classify(result: Result<T, E>, rules: &impl Classifier<T, E>) -> Self {
        match result {
            Ok(value) if rules.fail_if(&value) => Self::Failed(Cause::BadValue(value)),
            Ok(value) => Self::Success(value),
            Err(error) if rules.ignore(&error) => Self::Ignored(error),
            Err(error) => Self::Failed(Cause::Error(error)),
        }
    }

    #[inline]
    pub(crate) fn kind(&self) -> OutcomeKind {
        match self {
            Self::Success(_) => OutcomeKind::Success,
            Self::Ignored(_) => OutcomeKind::Ignored,
            Self::Failed(Cause::Unavailable(refusal)) if refusal.is_refusal() => {
                OutcomeKind::Refused
            }
            Self::Failed(_) => OutcomeKind::Failure,
        }
    }

    #[cfg(feature = "tower")]
    #[inline]
    pub(crate) fn map_error<Other>(self, convert: impl FnOnce(E) -> Other) -> Outcome<T, Other> {
        match self {
            Self::Success(value) => Outcome::Success(value),
            Self::Ignored(error) => Outcome::Ignored(convert(error)),
            Self::Failed(cause) => Outcome::Failed(match cause {
                Cause::Unavailable(unavailable) => Cause::Unavailable(unavailable),
                Cause::Error(error) => Cause::Error(convert(error)),
                Cause::BadValue(value) => Cause::BadValue(value),
            }),
        }
    }

    /// What the caller gets when there is no fallback.
    #[inline]
    pub(crate) fn into_result(self, convert: impl FnOnce(Unavailable) -> E) -> Result<T, E> {
        match self {
            Self::Success(value) => Ok(value),
            Self::Ignored(error) => Err(error),
            Self::Failed(cause) => cause.into_result(convert),
        }
    }
}
