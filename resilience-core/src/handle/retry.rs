use std::cell::RefCell;

use super::named::Handle;
use crate::call::{Call, Idempotent, Policies};
use crate::outcome::Outcome;
use crate::outcome::classifier::Classifier;
use crate::outcome::error::Cause;
use crate::outcome::failure_text::by_type;
use crate::policy::retry::RetrySettings;
use crate::registry::Registry;

/// A retry. [`retry`](macro@crate::retry) describes how it behaves.
///
/// ```
/// use resilience_core::Retry;
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> Result<(), resilience_core::DeclarationError> {
/// let retry = Retry::builder("inventory").attempts(3).register()?;
/// let mut answers = [Err("busy"), Ok(12)].into_iter();
/// let stock = retry.call(|| std::future::ready(answers.next().unwrap())).await;
/// assert_eq!(stock, Ok(12));
/// # Ok(()) }
/// ```
pub type Retry = Handle<RetrySettings>;

impl Registry {
    /// The retry of this name.
    pub fn retry(&self, name: &str) -> Option<Retry> {
        self.find(name).map(Handle::of)
    }
}

impl Retry {
    /// A handle whose calls may run twice without harm, as the flag `idempotent` says. Only that
    /// lets it repeat an attempt in which a timeout fired or a `critical` call started.
    #[must_use]
    pub fn idempotent(&self) -> Self {
        Self { is_idempotent: true, ..self.clone() }
    }

    /// Runs a future from `attempt` until one succeeds or the retries end.
    ///
    /// # Errors
    ///
    /// The last attempt's error.
    pub async fn call<T, E, F>(&self, attempt: impl FnMut() -> F) -> Result<T, E>
    where
        F: Future<Output = Result<T, E>>,
    {
        self.call_when(attempt, |_| true).await
    }

    /// Like [`call`](Self::call), but retries only the errors that `when` accepts. Use it to stop
    /// at the refusal of a breaker inside `attempt`.
    ///
    /// # Errors
    ///
    /// The last attempt's error.
    pub async fn call_when<T, E, F>(
        &self,
        mut attempt: impl FnMut() -> F,
        mut when: impl FnMut(&E) -> bool,
    ) -> Result<T, E>
    where
        F: Future<Output = Result<T, E>>,
    {
        let mut call = self.begin();
        loop {
            // It is made only once its attempt has begun.
            let result = call.run(async { attempt().await }).await;
            let outcome = call.finish(&When(RefCell::new(&mut when)), by_type, result);
            if !call.is_repeating() {
                return last_result(outcome);
            }
        }
    }

    /// Like [`call_when`](Self::call_when), for synchronous code. It blocks the thread between
    /// attempts.
    ///
    /// # Errors
    ///
    /// The last attempt's error.
    pub fn call_sync<T, E>(
        &self,
        mut attempt: impl FnMut() -> Result<T, E>,
        mut when: impl FnMut(&E) -> bool,
    ) -> Result<T, E> {
        let mut call = self.begin();
        loop {
            let result = call.run_blocking(&mut attempt);
            let outcome = call.finish(&When(RefCell::new(&mut when)), by_type, result);
            if !call.is_repeating() {
                return last_result(outcome);
            }
        }
    }

    fn begin(&self) -> Call<impl Policies, ()> {
        Call::new((self.core(), self.is_idempotent.then_some(Idempotent)), ())
    }
}

/// Retries the errors that a closure accepts.
struct When<F>(RefCell<F>);

impl<T, E, F: FnMut(&E) -> bool> Classifier<T, E> for When<F> {
    fn when(&self, cause: &Cause<T, E>) -> Option<bool> {
        Some(matches!(cause, Cause::Error(error) if self.0.borrow_mut()(error)))
    }
}

fn last_result<T, E>(outcome: Outcome<T, E>) -> Result<T, E> {
    outcome.into_result(|_| unreachable!("a retry refuses nothing"))
}
