//! What a response's status means.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use http::StatusCode;

use super::delay::named_delay;
use super::response::Response;
use crate::outcome::rules::Handling;

/// All that the rules need of a response.
///
/// It is the source of every `StatusError`: a transparent wrapper hides an error, but not its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Answer {
    pub(super) status: StatusCode,
    /// It can be zero.
    named_delay: Option<Duration>,
}

/// The statuses about the client's account with this server, which say nothing of any other server.
pub(super) fn is_about_account(status: StatusCode) -> bool {
    matches!(
        status,
        StatusCode::UNAUTHORIZED | StatusCode::PAYMENT_REQUIRED | StatusCode::FORBIDDEN
    )
}

/// 5xx, or an invalid status above that, which RFC 9110 says to treat alike.
pub(super) fn is_servers_error(status: StatusCode) -> bool {
    status.as_u16() >= 500
}

impl Answer {
    pub(super) fn of(response: &impl Response) -> Self {
        Self { status: response.status(), named_delay: named_delay(response.headers()) }
    }

    pub(super) fn delay(self) -> Option<Duration> {
        self.named_delay.filter(|delay| !delay.is_zero())
    }

    pub(super) fn is_failure(self) -> bool {
        is_servers_error(self.status) || self.is_turned_away()
    }

    /// Whether the server says that it did not carry out the request, but may later.
    fn is_turned_away(self) -> bool {
        match self.status {
            StatusCode::REQUEST_TIMEOUT
            | StatusCode::TOO_MANY_REQUESTS
            | StatusCode::SERVICE_UNAVAILABLE => true,
            // GitHub, for one, throttles in this way.
            StatusCode::FORBIDDEN => self.named_delay.is_some(),
            _ => false,
        }
    }

    /// What to do about it as a failure.
    pub(super) fn handling(self) -> Handling {
        let handling = Handling::new().retry_after(self.delay());
        match self.status {
            // This request will never work, and others may.
            StatusCode::NOT_IMPLEMENTED | StatusCode::HTTP_VERSION_NOT_SUPPORTED => {
                handling.not_counted().not_retried()
            }
            _ if self.is_turned_away() => handling,
            _ => handling.in_doubt(),
        }
    }
}

/// For a status whose headers are lost.
impl From<StatusCode> for Answer {
    fn from(status: StatusCode) -> Self {
        Self { status, named_delay: None }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.delay() {
            Some(delay) => write!(f, "retry after {delay:.0?}"),
            None if self.status.is_client_error() => f.write_str("client error"),
            None => f.write_str("server error"),
        }
    }
}

impl Error for Answer {}
