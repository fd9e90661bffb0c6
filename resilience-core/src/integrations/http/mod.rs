//! Ready-made rules for HTTP (feature `http`, or `reqwest` for calls made with that).
//!
//! [`Rules`] fit a function that returns the response, and one that decodes the body:
//!
//! ```
//! use resilience_core::{circuit_breaker, http, retry};
//! # type BoxError = Box<dyn std::error::Error + Send + Sync>;
//!
//! #[circuit_breaker(name = "wiki", rules = http::Rules)]
//! #[retry]
//! async fn page(client: &reqwest::Client, url: &str) -> Result<reqwest::Response, BoxError> {
//!     Ok(client.get(url).send().await?)
//! }
//!
//! #[circuit_breaker(name = "wiki", rules = http::Rules)]
//! #[retry]
//! async fn text(client: &reqwest::Client, url: &str) -> Result<String, BoxError> {
//!     Ok(http::error_for_status(client.get(url).send().await?)?.text().await?)
//! }
//! ```
//!
//! 5xx, 408 and 429 are failures: they are retried, count against the breaker, and go to the
//! fallback. A server that keeps saying 408 or 429 is not keeping up, and an open breaker gives it
//! the rest that it asks for. Every other 4xx is the caller's own problem, and does none of these.
//! A status above 599 counts as a 5xx everywhere. After reqwest's own timeout, or a body that does not
//! decode, the request may have taken effect, so only an `idempotent` retry repeats it.
//!
//! The rules are made of [`is_failure`], [`is_callers_fault`] and [`retry_after`] or
//! [`retry_after_error`], which can also be written one by one.
//!
//! # `Retry-After`
//!
//! | Its value | The retry |
//! |---|---|
//! | seconds | waits that long, and a little longer at random |
//! | a date | waits until then, measured from the response's `Date` if it has one |
//! | zero, past or malformed | uses its own back-off |
//! | above `max_delay` | ends, and the caller gets this result |
//!
//! reqwest's own `error_for_status()` is judged as [`error_for_status`] is, but discards the header.
//!
//! # Errors
//!
//! The function's error can be `anyhow::Error`, a boxed error, `io::Error` or your own type. The rules
//! search its chain of sources, by type, for a [`StatusError`], a `reqwest::Error`, or one of the
//! `http` crate's errors for an invalid request. So a `thiserror` variant needs `#[from]` or
//! `#[source]`, and an error that was turned into a string is a failure like any other.
//!
//! `#[error(transparent)]` hides the type that it wraps. A `StatusError` is found behind it all the
//! same, and a `reqwest::Error` by its message, but the `http` crate's errors are not. Without the
//! feature `reqwest`, its errors are also known by their message, and the log asks for the feature.

mod cause;
mod delay;
mod not_a_response;
mod parts;
mod response;
mod rules;
mod status;
mod status_error;

pub use delay::requested_delay;
pub use parts::{is_callers_fault, is_failure, retry_after, retry_after_error};
pub use response::Response;
pub use rules::{Rules, ServerRules};
pub use status_error::{StatusError, error_for_status};

pub use super::any_error::AnyError;
