//! An error that no policy made.

use std::time::Duration;

use crate::outcome::error::{Origins, Unavailable, UnavailableKind};
use crate::util::clock::nanos;

/// Makes an [`Unavailable`] as the instance of this name would, to test the code that handles one.
///
/// The name need not be declared, and nothing is counted.
///
/// ```
/// use std::time::Duration;
/// use resilience_core::{UnavailableKind, testing};
///
/// let error = testing::unavailable(UnavailableKind::CircuitOpen, "payment")
///     .retry_after(Duration::from_secs(5))
///     .build();
/// assert_eq!(error.to_string(), "circuit breaker `payment` is open");
/// ```
pub fn unavailable(kind: UnavailableKind, name: &'static str) -> UnavailableBuilder {
    UnavailableBuilder {
        kind,
        name,
        retry_after: (kind == UnavailableKind::RateLimited).then_some(Duration::from_secs(1)),
        may_have_run: kind == UnavailableKind::TimedOut,
    }
}

/// What [`unavailable`] gives.
#[derive(Clone, Copy, Debug)]
#[must_use = "call `build()` to get the error"]
pub struct UnavailableBuilder {
    kind: UnavailableKind,
    name: &'static str,
    retry_after: Option<Duration>,
    may_have_run: bool,
}

impl UnavailableBuilder {
    /// Sets [`Unavailable::retry_after`]. By default `RateLimited` has one second, and the others
    /// have none.
    pub fn retry_after(self, wait: impl Into<Option<Duration>>) -> Self {
        Self { retry_after: wait.into(), ..self }
    }

    /// Sets [`Unavailable::may_have_run`]. By default it is true only of a timeout.
    pub fn may_have_run(self, may_have_run: bool) -> Self {
        Self { may_have_run, ..self }
    }

    /// The error.
    pub fn build(self) -> Unavailable {
        let error = Origins::of(self.name).error(self.kind, self.retry_after.map(nanos));
        error.after_running(self.may_have_run)
    }
}
