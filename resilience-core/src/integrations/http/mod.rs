//! Ready-made rules for HTTP (feature `http`, or `reqwest` for calls made with that).
//!
//! [`Rules`] fit a function that returns the response, and one that decodes the body:
//!
//! ```
//! # #[cfg(feature = "reqwest")] mod example {
//! use resilience_core::{circuit_breaker, http, retry};
//! # type BoxError = Box<dyn std::error::Error + Send + Sync>;
//!
//! #[circuit_breaker(name = "wiki", rules = http::Rules)]
//! #[retry(idempotent)]
//! async fn page(client: &reqwest::Client, url: &str) -> Result<reqwest::Response, BoxError> {
//!     Ok(client.get(url).send().await?)
//! }
//!
//! #[circuit_breaker(name = "wiki", rules = http::Rules)]
//! #[retry(idempotent)]
//! async fn text(client: &reqwest::Client, url: &str) -> Result<String, BoxError> {
//!     Ok(http::error_for_status(client.get(url).send().await?)?.text().await?)
//! }
//! # }
//! ```
//!
//! Both only read, so they say `idempotent`. Without that flag, a retry repeats a request only if it is
//! known not to have been carried out. Every other failure is [in doubt](crate::Handling::in_doubt). The manual has
//! [the table of results](crate::guide::recipes#an-http-client), where a status above 599 counts as a 5xx, and
//! [the cases that no client can see](crate::guide::recipes#what-no-client-can-see).
//!
//! A server that keeps saying 408 or 429 is not keeping up, and an open breaker gives it the rest that it
//! asks for.
//!
//! [`is_failure`], [`is_callers_fault`] and [`retry_after`] or [`retry_after_error`] are parts of the
//! rules, which can be written one by one. **The parts do not know what is in doubt,** and they count and
//! retry a 501. Use `rules` for a write.
//!
//! # `Retry-After`
//!
//! | Its value | The retry |
//! |---|---|
//! | seconds, such as `2` or `1.75` | waits that long, and a little longer at random |
//! | a date | waits until then, measured from the response's `Date` if it has one |
//! | zero, past or malformed | uses its own backoff |
//! | above `max_delay` | ends, and the caller gets this result |
//!
//! `retry-after-ms` and `x-ms-retry-after-ms` are obeyed too. reqwest's own `error_for_status()` discards
//! the headers. So after it, no delay is obeyed, and every 403 is the caller's problem.
//!
//! # Errors
//!
//! The function's error can be `anyhow::Error`, a boxed error, `io::Error` or your own type. The rules
//! search its chain of sources for a [`StatusError`], an error of reqwest, reqwest-middleware or hyper, or
//! one of the `http` crate's errors for an invalid request. So a `thiserror` variant needs `#[from]`,
//! `#[source]` or `#[error(transparent)]`. The last of these hides the `http` crate's errors.
//!
//! The rules cannot identify an error that was turned into a string, as in `bail!("{status}")`. The log
//! warns of that once for each function. To add the response's body to an error, use
//! [`error_for_status_ref`], and keep its `StatusError` as the source.

mod answer;
mod cause;
mod delay;
mod not_a_response;
mod parts;
mod response;
mod rules;
mod status_error;

pub use delay::requested_delay;
pub use parts::{is_callers_fault, is_failure, retry_after, retry_after_error};
pub use response::Response;
pub use rules::{Rules, ServerRules};
pub use status_error::{StatusError, error_for_status, error_for_status_ref};

pub use super::any_error::AnyError;
