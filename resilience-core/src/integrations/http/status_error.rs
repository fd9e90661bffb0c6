//! A bad status as an error that keeps `Retry-After`.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use http::StatusCode;

use super::delay::requested_delay;
use super::response::Response;
use super::status::is_servers_error;

/// Turns a 4xx or 5xx response into an error, as reqwest's method of this name does, but keeps its
/// `Retry-After` for the [`Rules`](super::Rules).
///
/// # Errors
///
/// The status is 4xx or 5xx.
pub fn error_for_status<R: Response>(response: R) -> Result<R, StatusError> {
    let status = response.status();
    if status.is_client_error() || is_servers_error(status) {
        return Err(StatusError(Answer { status, delay: requested_delay(response.headers()) }));
    }
    Ok(response)
}

/// A 4xx or 5xx response, from [`error_for_status`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StatusError(Answer);

/// The source of every [`StatusError`]. A transparent wrapper hides an error, but not its source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Answer {
    pub(super) status: StatusCode,
    pub(super) delay: Option<Duration>,
}

impl StatusError {
    /// The response's status.
    pub fn status(&self) -> StatusCode {
        self.0.status
    }

    /// The response's [`requested_delay`].
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.delay
    }
}

impl fmt::Display for StatusError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the server answered {}", self.status())
    }
}

impl Error for StatusError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.0)
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.delay {
            Some(delay) => write!(f, "retry after {delay:.0?}"),
            None if self.status.is_client_error() => f.write_str("client error"),
            None => f.write_str("server error"),
        }
    }
}

impl Error for Answer {}
