//! Ready-made rules for HTTP calls (feature `http`).
//!
//! | The function returns | It needs |
//! |---|---|
//! | the response, whatever its status | `fail_if = `[`is_failure`], `ignore = `[`is_callers_fault`], `retry_after = `[`retry_after`] |
//! | a decoded body, with a bad status as an error | `ignore = `[`is_callers_fault`], `retry_after = `[`retry_after_error`] |
//!
//! ```
//! use resilience_core::{circuit_breaker, http, retry};
//!
//! #[circuit_breaker(fail_if = http::is_failure, ignore = http::is_callers_fault)]
//! #[retry(retry_after = http::retry_after)]
//! async fn get(client: &reqwest::Client, url: &str) -> std::io::Result<reqwest::Response> {
//!     client.get(url).send().await.map_err(std::io::Error::other)
//! }
//! ```
//!
//! `retry_after` only says how long to wait. Without `fail_if`, a returned 503 is a success and is
//! never retried. Without `ignore`, invalid URLs open the breaker.
//!
//! 5xx, 408 and 429 are failures: they are retried, count against the breaker, and go to the
//! fallback. A server that keeps saying 408 or 429 is not keeping up, and an open breaker gives it
//! the rest that it asks for. Every other 4xx is the caller's own problem, and does none of these.
//! A status above 599 counts as a 5xx everywhere.

mod cause;
mod delay;
mod not_a_response;
mod response;
mod status_error;

use std::error::Error;
use std::time::Duration;

use ::http::StatusCode;
use cause::Finding;
pub use delay::requested_delay;
use not_a_response::for_a_response_write_http_retry_after;
pub use response::Response;
pub use status_error::{StatusError, error_for_status};

pub use super::any_error::AnyError;
use super::failing_status::is_servers_error;
use crate::error::Cause;

/// For `fail_if`: whether the status is 5xx, 408 or 429.
///
/// Any other response is a success to the breaker, since the server has answered.
pub fn is_failure(response: &impl Response) -> bool {
    is_failing(response.status())
}

/// For `ignore`: whether the error is a 4xx other than 408 and 429, or a request that reqwest could
/// not build, such as one with an invalid URL.
///
/// It finds a `reqwest::Error` or a [`StatusError`] anywhere in the error's chain of sources, and
/// behind `#[error(transparent)]`. Any other error is a failure, such as a broken connection or a
/// body that does not decode.
pub fn is_callers_fault<Via>(error: &impl AnyError<Via>) -> bool {
    match Finding::search(error.as_error()) {
        Some(Finding::Status { status, .. }) => status.is_client_error() && !is_failing(status),
        Some(Finding::InvalidRequest) => true,
        Some(Finding::Transport) | None => false,
    }
}

/// For `retry_after`, on a function that returns the response: its [`requested_delay`], or that of
/// a [`StatusError`].
///
/// It does not make a response a failure: a returned 503 is retried only under
/// `fail_if = `[`is_failure`].
pub fn retry_after<Via>(cause: &Cause<impl Response, impl AnyError<Via>>) -> Option<Duration> {
    match cause {
        Cause::BadValue(response) => requested_delay(response.headers()),
        Cause::Error(error) => kept_delay(error.as_error()),
        Cause::Unavailable(_) => None,
    }
}

/// For `retry_after`, on a function that returns a decoded body: the delay that
/// [`error_for_status`] kept. reqwest's method of that name discards the header.
///
/// ```
/// # use resilience_core::{http, retry};
/// # type BoxError = Box<dyn std::error::Error + Send + Sync>;
/// #[retry(retry_after = http::retry_after_error)]
/// async fn text(client: &reqwest::Client, url: &str) -> Result<String, BoxError> {
///     Ok(http::error_for_status(client.get(url).send().await?)?.text().await?)
/// }
/// ```
///
/// On a function that returns the response it would miss the header, and so does not compile
/// ("type annotations needed"). Write [`retry_after`] there, which reads errors too.
///
/// ```compile_fail,E0283
/// # use resilience_core::{http, retry};
/// # type BoxError = Box<dyn std::error::Error + Send + Sync>;
/// #[retry(fail_if = http::is_failure, retry_after = http::retry_after_error)]
/// async fn get(client: &reqwest::Client, url: &str) -> Result<reqwest::Response, BoxError> {
///     Ok(client.get(url).send().await?)
/// }
/// ```
pub fn retry_after_error<Body, Via>(
    cause: &Cause<impl for_a_response_write_http_retry_after<Body>, impl AnyError<Via>>,
) -> Option<Duration> {
    let Cause::Error(error) = cause else { return None };
    kept_delay(error.as_error())
}

/// Whether a status says that the server is not keeping up.
fn is_failing(status: StatusCode) -> bool {
    is_servers_error(status)
        || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS)
}

fn kept_delay(error: &(dyn Error + 'static)) -> Option<Duration> {
    match Finding::search(error)? {
        Finding::Status { retry_after, .. } => retry_after,
        Finding::InvalidRequest | Finding::Transport => None,
    }
}
