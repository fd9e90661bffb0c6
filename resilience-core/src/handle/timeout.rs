use std::time::Duration;

use super::guard::call_through;
use super::named::Handle;
use crate::outcome::error::Unavailable;
use crate::policy::timeout::{TimeoutSettings, names};
use crate::registry::Registry;
use crate::settings::Builder;

/// A timeout. [`timeout`](macro@crate::timeout) describes how it behaves.
///
/// ```
/// use std::{io, time::Duration};
/// use resilience_core::Timeout;
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> Result<(), resilience_core::DeclarationError> {
/// let dns = Timeout::builder("dns").after(Duration::from_secs(2)).register()?;
/// let answer: io::Result<()> = dns.call(std::future::pending()).await;
/// assert_eq!(answer.unwrap_err().kind(), io::ErrorKind::TimedOut);
/// # Ok(()) }
/// ```
pub type Timeout = Handle<TimeoutSettings>;

impl Registry {
    /// The timeout of this name.
    pub fn timeout(&self, name: &str) -> Option<Timeout> {
        self.find(name).map(Handle::of)
    }
}

impl Builder<TimeoutSettings> {
    /// Says that each call [computes](crate::guide::reference#computed-settings) its `after`. Calls then go
    /// through [`with_after`](Handle::with_after).
    pub fn computed_after(self) -> Self {
        self.computing(names::Position::after as usize)
    }

    /// The same for `total`, and [`with_total`](Handle::with_total).
    pub fn computed_total(self) -> Self {
        self.computing(names::Position::total as usize)
    }
}

impl Timeout {
    /// A handle whose calls have this `after`. A name that does not [compute](Builder::computed_after) it
    /// ignores this.
    #[must_use]
    pub fn with_after(&self, after: Duration) -> Self {
        Self { times: (after, self.times.1), ..self.clone() }
    }

    /// A handle whose calls have this `total`. A name that does not [compute](Builder::computed_total) it
    /// ignores this.
    #[must_use]
    pub fn with_total(&self, total: Duration) -> Self {
        Self { times: (self.times.0, total), ..self.clone() }
    }

    /// Runs `body`, and drops it if it takes too long.
    ///
    /// # Errors
    ///
    /// The body's error, or the timeout.
    pub fn call<T, E: From<Unavailable>>(
        &self,
        body: impl Future<Output = Result<T, E>>,
    ) -> impl Future<Output = Result<T, E>> {
        let (timer, (after, total)) = (self.core(), self.times);
        // The later of two timeouts takes the place of the earlier.
        call_through((timer, timer.is_computed().then(|| timer.for_call(after, total))), (), body)
    }
}
