//! A bad status as an error that keeps the response's headers.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use http::{HeaderMap, StatusCode};

use super::answer::{Answer, is_servers_error};
use super::response::Response;

/// Turns a 4xx or 5xx response into an error, as reqwest's method of this name does, but keeps its
/// headers, so that the [`Rules`](super::Rules) can obey `Retry-After`.
///
/// # Errors
///
/// The status is 4xx or 5xx.
pub fn error_for_status<R: Response>(response: R) -> Result<R, StatusError> {
    error_for_status_ref(&response)?;
    Ok(response)
}

/// As [`error_for_status`], but it borrows the response, so that you can still read the body.
///
/// ```
/// use resilience_core::http::{StatusError, error_for_status_ref};
///
/// fn check(response: http::Response<String>) -> Result<String, (StatusError, String)> {
///     match error_for_status_ref(&response) {
///         Ok(_) => Ok(response.into_body()),
///         Err(error) => Err((error, response.into_body())),
///     }
/// }
///
/// let response = http::Response::builder().status(401).header("x-request-id", "7");
/// let (error, body) = check(response.body("wrong password".into())?).unwrap_err();
/// assert_eq!((error.status().as_u16(), &*body), (401, "wrong password"));
/// assert_eq!(error.headers()["x-request-id"], "7");
/// # Ok::<(), http::Error>(())
/// ```
///
/// # Errors
///
/// The status is 4xx or 5xx.
pub fn error_for_status_ref<R: Response>(response: &R) -> Result<&R, StatusError> {
    let status = response.status();
    if status.is_client_error() || is_servers_error(status) {
        let headers = Box::new(response.headers().clone());
        return Err(StatusError { answer: Answer::of(response), headers });
    }
    Ok(response)
}

/// A 4xx or 5xx response, from [`error_for_status`] or [`error_for_status_ref`].
#[derive(Clone, PartialEq, Eq)]
pub struct StatusError {
    answer: Answer,
    /// Boxed, to keep a caller's `Result` small.
    headers: Box<HeaderMap>,
}

impl StatusError {
    /// The response's status.
    pub fn status(&self) -> StatusCode {
        self.answer.status
    }

    /// The response's headers. The error never prints them, as they can hold cookies.
    pub fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    /// The response's [`requested_delay`](super::requested_delay).
    pub fn retry_after(&self) -> Option<Duration> {
        self.answer.delay()
    }
}

impl fmt::Debug for StatusError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StatusError")
            .field("status", &self.status())
            .field("retry_after", &self.retry_after())
            .finish_non_exhaustive()
    }
}

impl fmt::Display for StatusError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the server answered {}", self.status())
    }
}

impl Error for StatusError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.answer)
    }
}
