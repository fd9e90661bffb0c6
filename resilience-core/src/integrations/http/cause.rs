//! What an error says about an HTTP call, however it is wrapped.

use std::error::Error;
use std::time::Duration;

use http::StatusCode;
use http::header::{InvalidHeaderName, InvalidHeaderValue};
use http::method::InvalidMethod;
use http::uri::{InvalidUri, InvalidUriParts};

use super::status_error::Answer;
use crate::integrations::error_chain::{forwarded_message, links};

pub(super) enum Finding {
    Status {
        status: StatusCode,
        retry_after: Option<Duration>,
    },
    InvalidRequest,
    /// What it wraps, such as a redirect's invalid URI, is not the caller's.
    #[cfg(feature = "reqwest")]
    Transport {
        /// It timed out after it connected, or failed in the answer's body.
        may_have_arrived: bool,
    },
}

impl Finding {
    /// The outermost HTTP error in the chain decides.
    pub(super) fn search(error: &(dyn Error + 'static)) -> Option<Self> {
        links(error).find_map(Self::by_type).or_else(|| links(error).find_map(Self::hidden_reqwest))
    }

    /// Whether the server may have acted on the request.
    pub(super) fn is_in_doubt(&self) -> bool {
        match self {
            #[cfg(feature = "reqwest")]
            Self::Transport { may_have_arrived } => *may_have_arrived,
            _ => false,
        }
    }

    fn by_type(error: &(dyn Error + 'static)) -> Option<Self> {
        if let Some(&Answer { status, delay }) = error.downcast_ref() {
            return Some(Self::Status { status, retry_after: delay });
        }
        #[cfg(feature = "reqwest")]
        if let Some(error) = error.downcast_ref::<reqwest::Error>() {
            return Some(match error.status() {
                Some(status) => Self::Status { status, retry_after: None },
                None if error.is_builder() => Self::InvalidRequest,
                None => Self::Transport {
                    may_have_arrived: error.is_timeout() && !error.is_connect()
                        || error.is_decode(),
                },
            });
        }
        let is_invalid = error.is::<http::Error>()
            || error.is::<InvalidUri>()
            || error.is::<InvalidUriParts>()
            || error.is::<InvalidMethod>()
            || error.is::<InvalidHeaderName>()
            || error.is::<InvalidHeaderValue>();
        is_invalid.then_some(Self::InvalidRequest)
    }

    /// A reqwest error whose type is out of sight: behind a transparent wrapper, or for want of the
    /// feature. Without this, its 404 would be retried and open the breaker.
    fn hidden_reqwest(error: &(dyn Error + 'static)) -> Option<Self> {
        let message = forwarded_message(error)?;
        let finding =
            if message == "builder error" || message.starts_with("builder error for url (") {
                error.source().map(|_| Self::InvalidRequest)?
            } else {
                let code = message.strip_prefix("HTTP status client error (")?.get(..3)?;
                Self::Status { status: code.parse().ok()?, retry_after: None }
            };
        #[cfg(not(feature = "reqwest"))]
        ask_for_the_feature();
        Some(finding)
    }
}

#[cfg(not(feature = "reqwest"))]
fn ask_for_the_feature() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    static HAS_ASKED: AtomicBool = AtomicBool::new(false);
    if !HAS_ASKED.swap(true, Relaxed) {
        tracing::warn!(
            target: "resilience",
            "the HTTP rules know a reqwest error only by its message; \
             turn on the feature `reqwest` of resilience-core"
        );
    }
}
