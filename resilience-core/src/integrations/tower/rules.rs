//! What classifies a layer's calls: its style, under its `rules`, under its `ignore` and `fail_if`.

use std::fmt;
use std::marker::PhantomData;

use crate::outcome::Outcome;
use crate::outcome::classifier::{Amended, ByBoth, ByErrors, Classifier, Unset};
use crate::outcome::error::Cause;
use crate::outcome::rules::{Handling, Rules, ValueRules};

pub(super) type LayerRules<Style, I, F, R> = Amended<Base<Style, R>, I, F>;

pub struct Base<Style, R> {
    pub(super) style: Style,
    pub(super) rules: R,
}

/// What was given to [`rules`](super::LayerBuilder::rules). `Via` is inferred, as in [`Rules`].
pub struct AllRules<R, Via = ()>(pub(super) R, pub(super) PhantomData<fn(Via)>);

/// What was given to [`error_rules`](super::LayerBuilder::error_rules).
pub struct ErrorRules<R, Via = ()>(pub(super) R, pub(super) PhantomData<fn(Via)>);

impl<T, E, Style: Classifier<T, E>> Classifier<T, E> for Base<Style, Unset> {
    fn ignore(&self, error: &E) -> bool {
        self.style.ignore(error)
    }

    fn fail_if(&self, response: &T) -> bool {
        self.style.fail_if(response)
    }

    fn describe(&self, value: &T) -> Option<String> {
        self.style.describe(value)
    }

    fn handling(&self, cause: &Cause<T, E>) -> Handling {
        self.style.handling(cause)
    }
}

impl<T, E, Style, R: Rules<E, Via> + ValueRules<T>, Via> Classifier<T, E>
    for Base<Style, AllRules<R, Via>>
{
    fn ignore(&self, error: &E) -> bool {
        self.rules.0.ignore(error)
    }

    fn fail_if(&self, response: &T) -> bool {
        self.rules.0.fail_if(response)
    }

    fn describe(&self, value: &T) -> Option<String> {
        self.rules.0.describe(value)
    }

    fn handling(&self, cause: &Cause<T, E>) -> Handling {
        ByBoth(ByErrors::new(&self.rules.0, None)).handling(cause)
    }
}

impl<T, E, Style: Classifier<T, E>, R: Rules<E, Via>, Via> Classifier<T, E>
    for Base<Style, ErrorRules<R, Via>>
{
    fn ignore(&self, error: &E) -> bool {
        self.rules.0.ignore(error)
    }

    fn fail_if(&self, response: &T) -> bool {
        self.style.fail_if(response)
    }

    fn describe(&self, value: &T) -> Option<String> {
        self.style.describe(value)
    }

    fn handling(&self, cause: &Cause<T, E>) -> Handling {
        match cause {
            Cause::Error(error) => self.rules.0.on_error(error),
            _ => self.style.handling(cause),
        }
    }
}

/// What the rules have made of an outcome. They need the service's own error, and only the one that
/// it is converted to is known to have a text.
pub(super) struct Settled<'r, J, E, Converted> {
    rules: &'r J,
    handling: Handling,
    /// The style's look at an error that could not be identified before it was converted.
    identify: fn(&Converted) -> Option<Handling>,
    error: PhantomData<fn(E)>,
}

impl<'r, J, E, Converted> Settled<'r, J, E, Converted> {
    pub(super) fn new<T>(
        outcome: Option<&Outcome<T, E>>,
        rules: &'r J,
        identify: fn(&Converted) -> Option<Handling>,
    ) -> Self
    where
        J: Classifier<T, E>,
    {
        let handling = match outcome {
            Some(Outcome::Failed(cause)) => rules.handling(cause),
            _ => Handling::new(),
        };
        Self { rules, handling, identify, error: PhantomData }
    }
}

impl<T, E, Converted, J: Classifier<T, E>> Classifier<T, Converted>
    for Settled<'_, J, E, Converted>
{
    fn describe(&self, value: &T) -> Option<String> {
        self.rules.describe(value)
    }

    fn handling(&self, cause: &Cause<T, Converted>) -> Handling {
        match cause {
            Cause::Error(error) if self.handling.is_unidentified => {
                (self.identify)(error).unwrap_or(self.handling)
            }
            _ => self.handling,
        }
    }
}

impl<R, Via> fmt::Debug for AllRules<R, Via> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AllRules").finish_non_exhaustive()
    }
}

impl<R, Via> fmt::Debug for ErrorRules<R, Via> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ErrorRules").finish_non_exhaustive()
    }
}
