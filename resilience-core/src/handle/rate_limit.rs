use super::guard::call_through;
use super::named::Handle;
use crate::call::{Call, Gate};
use crate::outcome::error::Unavailable;
use crate::policy::rate_limit::{Cost, RateLimitSettings, rate_limits};
use crate::registry::Registry;

/// A rate limit. [`rate_limit`](macro@crate::rate_limit) describes how it behaves.
///
/// ```
/// use std::time::Duration;
/// use resilience_core::RateLimit;
///
/// let hour = Duration::from_secs(3600);
/// let resets = RateLimit::builder("password_reset").rate(1).per(hour).keyed().register()?;
/// assert!(resets.for_key(17).try_acquire().is_ok());
/// assert!(resets.for_key(17).try_acquire().is_err());
/// assert!(resets.for_key(18).try_acquire().is_ok());
/// # Ok::<(), resilience_core::DeclarationError>(())
/// ```
pub type RateLimit = Handle<RateLimitSettings>;

impl Registry {
    /// The rate limit of this name.
    pub fn rate_limit(&self, name: &str) -> Option<RateLimit> {
        self.find(name).map(Handle::of)
    }
}

impl RateLimit {
    /// A handle whose calls each spend this many tokens, as `cost = …` says.
    #[must_use]
    pub fn cost(&self, tokens: impl Cost) -> Self {
        Self { cost: tokens.turns(), ..self.clone() }
    }

    /// Runs `body` with a token, after waiting for one as far as `wait` allows.
    ///
    /// # Errors
    ///
    /// The body's error, or the refusal.
    pub fn call<T, E: From<Unavailable>>(
        &self,
        body: impl Future<Output = Result<T, E>>,
    ) -> impl Future<Output = Result<T, E>> {
        call_through((), self.gate(), body)
    }

    /// Takes a token, after waiting for it as far as `wait` allows.
    ///
    /// # Errors
    ///
    /// No token comes in time.
    pub async fn acquire(&self) -> Result<(), Unavailable> {
        Call::new((), self.gate()).admit().await.map(drop)
    }

    /// Takes a token without waiting. It needs no runtime.
    ///
    /// # Errors
    ///
    /// There is none now.
    pub fn try_acquire(&self) -> Result<(), Unavailable> {
        Call::new((), self.gate()).try_admit().map(drop)
    }

    fn gate(&self) -> impl Gate {
        rate_limits([(self.core(), self.cost)])
    }
}
