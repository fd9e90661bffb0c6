//! What an error says about an HTTP call, however it is wrapped.

use http::header::{InvalidHeaderName, InvalidHeaderValue};
use http::method::InvalidMethod;
use http::uri::{InvalidUri, InvalidUriParts};

use super::answer::Answer;
use crate::integrations::error_chain::{Link, forwarded_message, links};

pub(super) enum Finding {
    Status(Answer),
    InvalidRequest,
    /// What it wraps, such as a redirect's invalid URI, is not the caller's.
    #[cfg(feature = "reqwest")]
    Transport,
}

impl Finding {
    /// The outermost HTTP error in the chain decides.
    pub(super) fn search(error: Link<'_>) -> Option<Self> {
        links(error).find_map(Self::by_type).or_else(|| links(error).find_map(Self::hidden_reqwest))
    }

    fn by_type(error: Link<'_>) -> Option<Self> {
        if let Some(&answer) = error.downcast_ref() {
            return Some(Self::Status(answer));
        }
        #[cfg(feature = "reqwest")]
        if let Some(error) = error.downcast_ref::<reqwest::Error>() {
            return Some(match error.status() {
                Some(status) => Self::Status(status.into()),
                None if error.is_builder() => Self::InvalidRequest,
                None => Self::Transport,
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

    /// A reqwest error behind a transparent wrapper, such as that of reqwest-middleware.
    fn hidden_reqwest(error: Link<'_>) -> Option<Self> {
        let message = forwarded_message(error)?;
        if message == "builder error" || message.starts_with("builder error for url (") {
            return error.source().map(|_| Self::InvalidRequest);
        }
        let code = message.strip_prefix("HTTP status ")?.split_once(" error (")?.1.get(..3)?;
        Some(Self::Status(code.parse::<http::StatusCode>().ok()?.into()))
    }
}
