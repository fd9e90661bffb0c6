use std::pin::pin;

use super::named::Handle;
use crate::call::{Call, Race};
use crate::outcome::classifier::Plain;
use crate::outcome::failure_text::by_type;
use crate::policy::hedge::HedgeSettings;
use crate::registry::Registry;

/// A hedge. [`hedge`](macro@crate::hedge) describes how it behaves.
///
/// ```
/// use std::time::Duration;
///
/// use resilience_core::Hedge;
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> Result<(), resilience_core::DeclarationError> {
/// let hedge = Hedge::builder("search").after(Duration::from_millis(50)).register()?;
/// let mut replicas = [("busy", 900), ("idle", 10)].into_iter();
/// let answer = hedge.call_idempotent(|| {
///     let (replica, millis) = replicas.next().unwrap();
///     async move {
///         tokio::time::sleep(Duration::from_millis(millis)).await;
///         std::io::Result::Ok(replica)
///     }
/// });
/// assert_eq!(answer.await.unwrap(), "idle");
/// # Ok(()) }
/// ```
pub type Hedge = Handle<HedgeSettings>;

impl Registry {
    /// The hedge of this name.
    pub fn hedge(&self, name: &str) -> Option<Hedge> {
        self.find(name).map(Handle::of)
    }
}

impl Hedge {
    /// Runs a future from `attempt`, and others beside it while it is slow, until one succeeds.
    /// Calling it is your word that running twice does no harm.
    ///
    /// # Errors
    ///
    /// All attempts have failed: the first one's error.
    pub async fn call_idempotent<T, E, F>(&self, mut attempt: impl FnMut() -> F) -> Result<T, E>
    where
        F: Future<Output = Result<T, E>>,
    {
        let mut call = Call::new(self.core(), ());
        let mut race = pin!(Race::new(self.core(), || ()));
        loop {
            if race.wants_body() {
                race.as_mut().start_with(&call, &mut attempt);
            }
            let result = race.as_mut().next(&mut call).await;
            if let Some(outcome) = race.as_mut().finish(&mut call, result, &Plain, by_type) {
                return outcome.into_result(|_| unreachable!("a hedge refuses nothing"));
            }
        }
    }
}
