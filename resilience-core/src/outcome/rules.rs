//! The public traits for rules. Rules say what a dependency's answers mean, once for all the functions
//! that call it.

use std::time::Duration;

/// Says what a dependency's errors mean. Write it as `rules = …` on a function's `circuit_breaker`,
/// `retry`, `failover` or `fallback`. Rules that also classify an `Ok` implement [`ValueRules`] for its type.
///
/// ```
/// use std::time::Duration;
///
/// use resilience_core::{Handling, Rules, circuit_breaker, retry};
///
/// #[derive(Debug)]
/// enum ApiError { NotFound, Conflict, QuotaSpent, Busy(Duration), Other }
/// # impl From<resilience_core::Unavailable> for ApiError {
/// #     fn from(_: resilience_core::Unavailable) -> Self { Self::Other }
/// # }
///
/// struct ApiRules;
///
/// impl Rules<ApiError> for ApiRules {
///     fn ignore(&self, error: &ApiError) -> bool {
///         matches!(error, ApiError::NotFound)
///     }
///
///     fn on_error(&self, error: &ApiError) -> Handling {
///         match error {
///             ApiError::Conflict => Handling::new().not_counted(),
///             ApiError::QuotaSpent => Handling::new().not_retried(),
///             ApiError::Busy(wait) => Handling::new().retry_after(*wait),
///             _ => Handling::new(),
///         }
///     }
/// }
///
/// #[circuit_breaker(name = "api", rules = ApiRules)]
/// #[retry]
/// async fn stock(sku: &str) -> Result<u32, ApiError> {
///     // …
/// #   Ok(1)
/// }
/// ```
///
/// Leave `Via` out. The ready-made rules use it to take both error types and boxes of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no rules for the error type `{E}`",
    label = "expected a value that implements `Rules<{E}>`",
    note = "the ready-made rules need an error type that implements `std::error::Error`, or a box of one such as `anyhow::Error`",
    note = "for a function or a closure, write `ignore = …` or `fail_if = …`"
)]
pub trait Rules<E, Via = ()> {
    /// Whether an error is the caller's own problem: not recorded, retried or replaced.
    fn ignore(&self, _error: &E) -> bool {
        false
    }

    /// Whether an ignored error concerns only the target that gave it, as a revoked key does. A
    /// [`failover`](macro@crate::failover) then tries the next target.
    fn concerns_target(&self, _error: &E) -> bool {
        false
    }

    /// What to do about any error that is not ignored.
    fn on_error(&self, _error: &E) -> Handling {
        Handling::new()
    }
}

/// The part of [`Rules`] that classifies an `Ok` of type `T`, such as a response with a status.
///
/// On a function that returns any other type, the same rules classify its errors alone.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no rules for a `{T}`",
    note = "on a layer, write `error_rules(…)` for rules that classify errors alone"
)]
pub trait ValueRules<T> {
    /// Whether a value is a failure.
    fn fail_if(&self, value: &T) -> bool;

    /// Whether a value that is no failure [concerns only its target](Rules::concerns_target).
    fn value_concerns_target(&self, _value: &T) -> bool {
        false
    }

    /// What to do about a value that is a failure.
    fn on_bad_value(&self, _value: &T) -> Handling {
        Handling::new()
    }

    /// What is wrong with it, such as its status, for the [log](crate::Event::error). It is asked only
    /// when somebody will read that.
    fn describe(&self, _value: &T) -> Option<String> {
        None
    }
}

/// What the policies do about one failure. A fallback may answer for it in any case.
#[derive(Clone, Copy, Debug, Eq)]
#[must_use]
#[allow(clippy::struct_excessive_bools, reason = "they are independent")]
pub struct Handling {
    pub(crate) is_counted: bool,
    pub(crate) is_retried: bool,
    pub(crate) is_in_doubt: bool,
    /// It is how a server ends a stream at the deadline that it was sent.
    pub(crate) may_be_deadline: bool,
    /// Ready-made rules found nothing that they know in the error.
    pub(crate) is_unidentified: bool,
    pub(crate) delay: Option<Duration>,
}

impl Handling {
    #[cfg(feature = "http")]
    pub(crate) const UNIDENTIFIED: Self = Self { is_unidentified: true, ..Self::new().in_doubt() };

    /// The breaker counts it, and a retry repeats it after its own delay.
    pub const fn new() -> Self {
        Self {
            is_counted: true,
            is_retried: true,
            is_in_doubt: false,
            may_be_deadline: false,
            is_unidentified: false,
            delay: None,
        }
    }

    /// Keeps it from the breaker, as it says nothing of the dependency's health: a deadlock, say.
    pub const fn not_counted(self) -> Self {
        Self { is_counted: false, ..self }
    }

    /// Ends the retries.
    pub const fn not_retried(self) -> Self {
        Self { is_retried: false, ..self }
    }

    /// The call may have taken effect, as when a connection breaks before the answer. As after a
    /// timeout, only an `idempotent` retry repeats it, its own or a [caller's](crate#calls-inside-calls).
    pub const fn in_doubt(self) -> Self {
        Self { is_in_doubt: true, ..self }
    }

    /// With the delay that the server asked for, if any. A retry waits at least that long, and a breaker
    /// that opens on such failures takes it for its automatic cooldown. Zero counts as no request.
    pub fn retry_after(self, delay: impl Into<Option<Duration>>) -> Self {
        Self { delay: delay.into(), ..self }
    }
}

/// Compares what the methods can set, so that a test can spell out any handling that it expects.
impl PartialEq for Handling {
    fn eq(&self, other: &Self) -> bool {
        let visible = |it: &Self| (it.is_counted, it.is_retried, it.is_in_doubt, it.delay);
        visible(self) == visible(other)
    }
}

impl Default for Handling {
    fn default() -> Self {
        Self::new()
    }
}
