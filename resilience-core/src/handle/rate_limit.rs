use std::fmt;

use super::guard::call_through;
use super::named::Handle;
use crate::call::{Call, Gate};
use crate::outcome::error::Unavailable;
use crate::policy::rate_limit::{
    Cost, RateLimitSettings, SettlingGate, names, rate_limits, settling,
};
use crate::registry::{Lease, Registry};
use crate::settings::{Builder, Count};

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

impl Builder<RateLimitSettings> {
    /// Gives each key the `rate` that its calls [compute](crate::guide::reference#computed-settings). Calls
    /// then go through [`for_key`](Handle::for_key) and [`with_rate`](Handle::with_rate).
    pub fn computed_rate(self) -> Self {
        self.keyed().computing(names::Position::rate as usize)
    }
}

impl RateLimit {
    /// A handle whose calls give their key this `rate`, which can be any integer. A name that does not
    /// [compute](Builder::computed_rate) it ignores this.
    #[must_use]
    pub fn with_rate(&self, rate: impl Count) -> Self {
        self.with_limit(rate)
    }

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

    /// Takes the tokens of its [`cost`](Self::cost) as [`acquire`](Self::acquire) does, for work whose
    /// true cost is known only later.
    ///
    /// ```
    /// use resilience_core::RateLimit;
    ///
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let tokens = RateLimit::builder("model").rate(1000).register()?;
    /// let reservation = tokens.cost(800).reserve().await?;
    /// assert_eq!(tokens.snapshot().available, 200);
    /// reservation.settle(50);
    /// assert_eq!(tokens.snapshot().available, 950);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// The tokens do not come in time.
    pub async fn reserve(&self) -> Result<Reservation, Unavailable> {
        self.apply_limit();
        let gate = settling([(self.core.clone(), self.cost)], [true]);
        Call::new((), gate).admit().await.map(Reservation)
    }

    fn gate(&self) -> impl Gate {
        self.apply_limit();
        rate_limits([(self.core(), self.cost)])
    }
}

/// Tokens that were spent on an estimate, from [`RateLimit::reserve`]. It borrows nothing, so a stream can
/// own it and settle it at its end. If it is only dropped, the estimate stays spent.
#[must_use = "unused tokens come back only through `settle`"]
pub struct Reservation(Call<(), [SettlingGate<Lease<RateLimitSettings>>; 1]>);

impl Reservation {
    /// Corrects the estimate to the true cost, which can be any integer, as
    /// [`settle = …`](macro@crate::rate_limit#settling-the-cost) does. Pass zero for work that was not
    /// carried out.
    pub fn settle(mut self, tokens: impl Count) {
        if let Some(used) = tokens.count() {
            self.0.gates.settle(0, used);
        }
    }
}

impl fmt::Debug for Reservation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reservation").finish_non_exhaustive()
    }
}
