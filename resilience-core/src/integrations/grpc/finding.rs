//! What an error says about a gRPC call, however it is wrapped.

use std::error::Error;

use http::{HeaderMap, Response};
use tonic::{Code, Status};

use super::{pushback, undecodable};
use crate::integrations::error_chain::{Link, forwarded_message, links};
use crate::integrations::unanswered;
use crate::outcome::rules::Handling;

/// How tonic's own `Unavailable` and `ResourceExhausted` begin, where they have no source and the
/// request may have been carried out.
const MADE_BY_TONIC: [&str; 4] = [
    "grpc-status header missing, mapped from HTTP status code 502",
    "grpc-status header missing, mapped from HTTP status code 504",
    "Error decompressing",
    "Cannot return body with more than",
];

pub(super) struct Finding {
    pub(super) code: Code,
    /// Whether the status stands for another error in this process.
    pub(super) has_source: bool,
    /// Whether tonic made it of a request that it could not decode.
    pub(super) is_undecodable: bool,
    pub(super) handling: Handling,
}

impl Finding {
    pub(super) fn of(status: &Status) -> Self {
        let metadata = status.metadata().as_ref();
        Self {
            is_undecodable: undecodable::is_status(status),
            ..Self::new(status.code(), status.message(), status.source(), metadata)
        }
    }

    /// Of a response that has this code in its headers. tonic leaves a method's `Status` in the
    /// extensions of the response that it makes of it.
    pub(super) fn in_response<B>(code: Code, response: &Response<B>) -> Self {
        let (status, headers) = (response.extensions().get::<Status>(), response.headers());
        let (message, source) = status.map_or(("", None), |it| (it.message(), it.source()));
        Self {
            is_undecodable: code == Code::Internal
                && status.map_or_else(|| undecodable::is_in(headers), undecodable::is_status),
            ..Self::new(code, message, source, headers)
        }
    }

    /// The outermost status in the chain decides.
    pub(super) fn search(error: Link<'_>) -> Option<Self> {
        let by_type = links(error).find_map(|link| link.downcast_ref()).map(Self::of);
        by_type.or_else(|| links(error).find_map(Self::hidden))
    }

    /// A status behind a transparent wrapper. Its wording differs between tonic's releases, so it is
    /// compared with what this one prints.
    fn hidden(error: Link<'_>) -> Option<Self> {
        let message = forwarded_message(error)?;
        let head = message.split(", ").next();
        let code = (Code::Cancelled as i32..=Code::Unauthenticated as i32)
            .map(Code::from)
            .find(|&code| Status::new(code, "").to_string().split(", ").next() == head)?;
        let own_message = message.split_once("message: \"").map_or("", |(_, rest)| rest);
        Some(Self {
            is_undecodable: code == Code::Internal && undecodable::is_message(own_message),
            ..Self::new(code, own_message, error.source(), &HeaderMap::new())
        })
    }

    fn new(code: Code, message: &str, source: Option<Link<'_>>, metadata: &HeaderMap) -> Self {
        // A status that came over the network has no source, so one with a source was made here.
        let local = source.map(unanswered::handling);
        let is_safe = matches!(code, Code::Unavailable | Code::ResourceExhausted)
            && local.is_none_or(|local| !local.is_in_doubt)
            && !MADE_BY_TONIC.iter().any(|opening| message.starts_with(opening));
        let handling = Handling {
            is_counted: local.is_none_or(|local| local.is_counted),
            is_in_doubt: !is_safe,
            may_be_deadline: matches!(code, Code::DeadlineExceeded | Code::Cancelled),
            ..pushback::handling(metadata)
        };
        Self { code, has_source: source.is_some(), is_undecodable: false, handling }
    }
}
