//! The rules as a failover applies them. An answer that concerns only its target, such as a revoked key,
//! is a failure while other targets are left. No gate counts it.

use super::Outcome;
use super::classifier::Classifier;
use super::error::Cause;
use super::rules::Handling;

pub(crate) struct PerTarget<'r, R>(pub(crate) &'r R);

impl<R> PerTarget<'_, R> {
    /// Whether this is a failure only because it concerns one target.
    pub(crate) fn is_demoted<T, E>(&self, cause: &Cause<T, E>) -> bool
    where
        R: Classifier<T, E>,
    {
        match cause {
            Cause::Error(error) => self.0.concerns_target(Err(error)) && self.0.ignore(error),
            Cause::BadValue(value) => self.0.concerns_target(Ok(value)) && !self.0.fail_if(value),
            Cause::Unavailable(_) => false,
        }
    }

    /// The outcome as the function's own rules have it.
    pub(crate) fn restore<T, E>(&self, outcome: Outcome<T, E>) -> Outcome<T, E>
    where
        R: Classifier<T, E>,
    {
        let is_demoted = matches!(&outcome, Outcome::Failed(cause) if self.is_demoted(cause));
        match outcome {
            Outcome::Failed(Cause::Error(error)) if is_demoted => Outcome::Ignored(error),
            Outcome::Failed(Cause::BadValue(value)) if is_demoted => Outcome::Success(value),
            other => other,
        }
    }
}

#[warn(clippy::missing_trait_methods)]
impl<T, E, R: Classifier<T, E>> Classifier<T, E> for PerTarget<'_, R> {
    fn ignore(&self, error: &E) -> bool {
        self.0.ignore(error) && !self.0.concerns_target(Err(error))
    }

    #[inline]
    fn fail_if(&self, value: &T) -> bool {
        self.0.fail_if(value) || self.0.concerns_target(Ok(value))
    }

    fn concerns_target(&self, answer: Result<&T, &E>) -> bool {
        self.0.concerns_target(answer)
    }

    fn handling(&self, cause: &Cause<T, E>) -> Handling {
        if self.is_demoted(cause) { Handling::new().not_counted() } else { self.0.handling(cause) }
    }

    fn describe(&self, value: &T) -> Option<String> {
        self.0.describe(value)
    }

    fn when(&self, cause: &Cause<T, E>) -> Option<bool> {
        if self.is_demoted(cause) { None } else { self.0.when(cause) }
    }

    #[inline]
    fn settle<G>(&self, value: &T, gates: &mut G, tell: impl Fn(&mut G, usize, u32)) {
        self.0.settle(value, gates, tell);
    }
}
