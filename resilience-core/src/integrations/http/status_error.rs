//! A bad status as an error that keeps `Retry-After`.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use http::StatusCode;

use super::delay::requested_delay;
use super::response::Response;
use crate::integrations::failing_status::is_servers_error;

/// Turns a 4xx or 5xx response into an error, as reqwest's method of this name does, but keeps its
/// `Retry-After` for [`retry_after_error`](super::retry_after_error).
///
/// # Errors
///
/// The status is 4xx or 5xx.
pub fn error_for_status<R: Response>(response: R) -> Result<R, StatusError> {
    let status = response.status();
    if status.is_client_error() || is_servers_error(status) {
        let wait = requested_delay(response.headers()).map(|delay| Wait { status, delay });
        return Err(StatusError { status, wait });
    }
    Ok(response)
}

/// A 4xx or 5xx response, from [`error_for_status`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StatusError {
    status: StatusCode,
    wait: Option<Wait>,
}

/// The source of a [`StatusError`] that has a `Retry-After`. A transparent wrapper hides an error,
/// but not its source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Wait {
    pub(super) status: StatusCode,
    pub(super) delay: Duration,
}

const PREFIX: &str = "the server answered ";

impl StatusError {
    /// The response's status.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// The response's [`requested_delay`].
    pub fn retry_after(&self) -> Option<Duration> {
        self.wait.as_ref().map(|wait| wait.delay)
    }

    /// The status, if this is exactly the message of a `StatusError`.
    pub(super) fn status_in(message: &str) -> Option<StatusCode> {
        let text = message.strip_prefix(PREFIX)?;
        let status: StatusCode = text.get(..3)?.parse().ok()?;
        (text == status.to_string()).then_some(status)
    }
}

impl fmt::Display for StatusError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}", self.status)
    }
}

impl Error for StatusError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.wait.as_ref()?)
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "retry after {:.0?}", self.delay)
    }
}

impl Error for Wait {}
