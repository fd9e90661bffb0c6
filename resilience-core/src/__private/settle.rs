//! Adds a function's `settle` closures to its rules.

use super::returns::Witness;
use crate::outcome::classifier::Classifier;
use crate::outcome::error::Cause;
use crate::outcome::rules::Handling;
use crate::settings::Count;

/// Rules, and the `settle` of the rate limit at one position.
pub struct WithSettle<'f, Base, T, N> {
    base: Base,
    position: usize,
    tokens: &'f dyn Fn(&T) -> N,
    /// With a function in place of a bound, a wrong type is reported once.
    count: fn(N) -> Option<u32>,
}

#[allow(clippy::unused_self, reason = "`self` brings the types")]
impl<R, T, E> Witness<R, T, E> {
    /// Gives the closure the type of its parameter.
    pub fn settle<Base, N: Count>(
        self,
        base: Base,
        position: usize,
        tokens: &dyn Fn(&T) -> N,
    ) -> WithSettle<'_, Base, T, N> {
        WithSettle { base, position, tokens, count: N::count }
    }
}

#[warn(clippy::missing_trait_methods)]
impl<T, E, Base: Classifier<T, E>, N> Classifier<T, E> for WithSettle<'_, Base, T, N> {
    fn ignore(&self, error: &E) -> bool {
        self.base.ignore(error)
    }

    fn fail_if(&self, value: &T) -> bool {
        self.base.fail_if(value)
    }

    fn concerns_target(&self, answer: Result<&T, &E>) -> bool {
        self.base.concerns_target(answer)
    }

    fn handling(&self, cause: &Cause<T, E>) -> Handling {
        self.base.handling(cause)
    }

    fn describe(&self, value: &T) -> Option<String> {
        self.base.describe(value)
    }

    fn when(&self, cause: &Cause<T, E>) -> Option<bool> {
        self.base.when(cause)
    }

    fn settle<G>(&self, value: &T, gates: &mut G, tell: impl Fn(&mut G, usize, u32)) {
        if let Some(used) = (self.count)((self.tokens)(value)) {
            tell(gates, self.position, used);
        }
        self.base.settle(value, gates, tell);
    }
}
