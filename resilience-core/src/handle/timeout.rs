use super::guard::call_through;
use super::named::Handle;
use crate::outcome::error::Unavailable;
use crate::policy::timeout::TimeoutSettings;
use crate::registry::Registry;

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

impl Timeout {
    /// Runs `body`, and drops it if it takes too long.
    ///
    /// # Errors
    ///
    /// The body's error, or the timeout.
    pub fn call<T, E: From<Unavailable>>(
        &self,
        body: impl Future<Output = Result<T, E>>,
    ) -> impl Future<Output = Result<T, E>> {
        call_through(self.core(), (), body)
    }
}
