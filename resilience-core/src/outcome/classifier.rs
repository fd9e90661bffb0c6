//! The classifier tells the driver whether a result is a success, a failure or an ignored error, and
//! how to handle a failure. A user's rules, the arguments that replace their parts, and the layer's styles
//! are all adapted to this one trait.

use std::time::Duration;

use crate::outcome::error::Cause;
use crate::outcome::rules::{Handling, Rules, ValueRules};

/// Classifies the results of a function that returns `Result<T, E>`.
///
/// One that wraps another must pass on every method. `clippy::missing_trait_methods` checks that.
pub trait Classifier<T, E> {
    /// Whether an error is the caller's own problem.
    fn ignore(&self, _error: &E) -> bool {
        false
    }

    /// Whether an `Ok` is a failure.
    fn fail_if(&self, _value: &T) -> bool {
        false
    }

    /// Whether an answer that is no failure says something of one target alone.
    fn concerns_target(&self, _answer: Result<&T, &E>) -> bool {
        false
    }

    /// What to do about a failure.
    fn handling(&self, _cause: &Cause<T, E>) -> Handling {
        Handling::new()
    }

    /// What is wrong with a value that is a failure.
    fn describe(&self, _value: &T) -> Option<String> {
        None
    }

    /// Overrules whether it is retried. Asked only if another attempt could follow.
    fn when(&self, _cause: &Cause<T, E>) -> Option<bool> {
        None
    }

    /// Tells `gates` the tokens that an `Ok` has used, for each rate limit with `settle` by its position.
    #[inline]
    fn settle<G>(&self, _value: &T, _gates: &mut G, _tell: impl Fn(&mut G, usize, u32)) {}
}

/// Every `Ok` is a success, and every `Err` a failure.
#[derive(Clone, Copy, Debug)]
pub struct Plain;

impl<T, E> Classifier<T, E> for Plain {}

impl<E> Rules<E> for Plain {}

/// A function that can say in the log that its rules do not fit its errors.
pub(crate) trait Warn: Sync {
    fn warn_of_unidentified_error(&self);
}

/// Rules that have nothing to say of the value. With functions in place of a bound, rules that do
/// not fit are reported once.
pub struct ByErrors<'r, R, E> {
    rules: &'r R,
    ignore: fn(&R, &E) -> bool,
    concerns_target: fn(&R, &E) -> bool,
    on_error: fn(&R, &E) -> Handling,
    /// The function whose errors they classify. A layer has none.
    function: Option<&'static dyn Warn>,
}

impl<'r, R, E> ByErrors<'r, R, E> {
    #[inline]
    pub(crate) fn new<Via>(rules: &'r R, function: Option<&'static dyn Warn>) -> Self
    where
        R: Rules<E, Via>,
    {
        Self {
            rules,
            ignore: R::ignore,
            concerns_target: R::concerns_target,
            on_error: R::on_error,
            function,
        }
    }
}

impl<R, E> Clone for ByErrors<'_, R, E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R, E> Copy for ByErrors<'_, R, E> {}

impl<T, E, R> Classifier<T, E> for ByErrors<'_, R, E> {
    fn ignore(&self, error: &E) -> bool {
        (self.ignore)(self.rules, error)
    }

    fn concerns_target(&self, answer: Result<&T, &E>) -> bool {
        answer.is_err_and(|error| (self.concerns_target)(self.rules, error))
    }

    fn handling(&self, cause: &Cause<T, E>) -> Handling {
        let Cause::Error(error) = cause else { return Handling::new() };
        let handling = (self.on_error)(self.rules, error);
        if let Some(function) = self.function.filter(|_| handling.is_unidentified) {
            function.warn_of_unidentified_error();
        }
        handling
    }
}

/// Rules for the value too.
pub struct ByBoth<'r, R, E>(pub(crate) ByErrors<'r, R, E>);

impl<T, E, R: ValueRules<T>> Classifier<T, E> for ByBoth<'_, R, E> {
    fn ignore(&self, error: &E) -> bool {
        Classifier::<T, E>::ignore(&self.0, error)
    }

    #[inline]
    fn fail_if(&self, value: &T) -> bool {
        self.0.rules.fail_if(value)
    }

    #[inline]
    fn concerns_target(&self, answer: Result<&T, &E>) -> bool {
        match answer {
            Ok(value) => self.0.rules.value_concerns_target(value),
            Err(_) => self.0.concerns_target(answer),
        }
    }

    fn describe(&self, value: &T) -> Option<String> {
        self.0.rules.describe(value)
    }

    fn handling(&self, cause: &Cause<T, E>) -> Handling {
        match cause {
            Cause::BadValue(value) => self.0.rules.on_bad_value(value),
            _ => self.0.handling(cause),
        }
    }
}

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

#[warn(clippy::missing_trait_methods)]
impl<T, E, Base, I, F, W, A> Classifier<T, E> for Amended<Base, I, F, W, A>
where
    Base: Classifier<T, E>,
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

    #[inline]
    fn concerns_target(&self, answer: Result<&T, &E>) -> bool {
        self.base.concerns_target(answer)
    }

    fn handling(&self, cause: &Cause<T, E>) -> Handling {
        let handling = self.base.handling(cause);
        self.retry_after.apply(cause).map_or(handling, |delay| handling.retry_after(delay))
    }

    fn describe(&self, value: &T) -> Option<String> {
        self.base.describe(value)
    }

    fn when(&self, cause: &Cause<T, E>) -> Option<bool> {
        self.when.apply(cause).or_else(|| self.base.when(cause))
    }

    #[inline]
    fn settle<G>(&self, value: &T, gates: &mut G, tell: impl Fn(&mut G, usize, u32)) {
        self.base.settle(value, gates, tell);
    }
}
