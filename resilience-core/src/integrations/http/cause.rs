//! What an error says about an HTTP call, however it is wrapped.

use std::error::Error;
use std::iter::successors;
use std::time::Duration;

use http::StatusCode;

use super::status_error::{StatusError, Wait};

pub(super) enum Finding {
    Status { status: StatusCode, retry_after: Option<Duration> },
    InvalidRequest,
    Transport,
}

impl Finding {
    /// The outermost HTTP error in the chain decides.
    pub(super) fn search(error: &(dyn Error + 'static)) -> Option<Self> {
        successors(Some(error), |&error| error.source())
            .find_map(|error| Self::by_type(error).or_else(|| Self::by_message(error)))
    }

    fn by_type(error: &(dyn Error + 'static)) -> Option<Self> {
        if let Some(error) = error.downcast_ref::<StatusError>() {
            return Some(Self::Status { status: error.status(), retry_after: error.retry_after() });
        }
        if let Some(&Wait { status, delay }) = error.downcast_ref() {
            return Some(Self::Status { status, retry_after: Some(delay) });
        }
        let error = error.downcast_ref::<reqwest::Error>()?;
        Some(match error.status() {
            Some(status) => Self::Status { status, retry_after: None },
            None if error.is_builder() => Self::InvalidRequest,
            None => Self::Transport,
        })
    }

    /// `#[error(transparent)]` and `io::Error` take the error that they wrap out of the chain and leave
    /// only its message. Without this, a 404 behind them would be retried and open the breaker.
    fn by_message(error: &dyn Error) -> Option<Self> {
        let message = error.to_string();
        // One that has a source is left to that `Wait`, which knows the delay too.
        if error.source().is_none()
            && let Some(status) = StatusError::status_in(&message)
        {
            return Some(Self::Status { status, retry_after: None });
        }
        if message == "builder error" || message.starts_with("builder error for url (") {
            return Some(Self::InvalidRequest);
        }
        let code = message.strip_prefix("HTTP status client error (")?.get(..3)?;
        Some(Self::Status { status: code.parse().ok()?, retry_after: None })
    }
}
