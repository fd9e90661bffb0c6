//! What an error says about a gRPC call, however it is wrapped.

use std::error::Error;

use http::{HeaderMap, Response};
use tonic::{Code, Status};

use super::{pushback, undecodable};
use crate::integrations::error_chain::{forwarded_message, links};
use crate::rules::Handling;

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
        Self {
            code: status.code(),
            has_source: status.source().is_some(),
            is_undecodable: undecodable::is_status(status),
            handling: handling(status.code(), status.metadata().as_ref()),
        }
    }

    /// Of a response that has this code in its headers. tonic leaves a method's `Status` in the
    /// extensions of the response that it makes of it.
    pub(super) fn in_response<B>(code: Code, response: &Response<B>) -> Self {
        let (status, headers) = (response.extensions().get::<Status>(), response.headers());
        Self {
            code,
            has_source: status.is_some_and(|status| status.source().is_some()),
            is_undecodable: code == Code::Internal
                && status.map_or_else(|| undecodable::is_in(headers), undecodable::is_status),
            handling: handling(code, headers),
        }
    }

    /// The outermost status in the chain decides.
    pub(super) fn search(error: &(dyn Error + 'static)) -> Option<Self> {
        let by_type = links(error).find_map(|link| link.downcast_ref()).map(Self::of);
        by_type.or_else(|| links(error).find_map(Self::hidden))
    }

    /// A status behind a transparent wrapper. Its wording differs between tonic's releases, so it is
    /// compared with what this one prints.
    fn hidden(error: &(dyn Error + 'static)) -> Option<Self> {
        let message = forwarded_message(error)?;
        let head = message.split(", ").next();
        let code = (Code::Cancelled as i32..=Code::Unauthenticated as i32)
            .map(Code::from)
            .find(|&code| Status::new(code, "").to_string().split(", ").next() == head)?;
        let own_message = message.split_once("message: \"").map_or("", |(_, rest)| rest);
        Some(Self {
            code,
            has_source: error.source().is_some(),
            is_undecodable: code == Code::Internal && undecodable::is_message(own_message),
            handling: handling(code, &HeaderMap::new()),
        })
    }
}

fn handling(code: Code, metadata: &HeaderMap) -> Handling {
    let may_be_deadline = matches!(code, Code::DeadlineExceeded | Code::Cancelled);
    Handling { may_be_deadline, is_in_doubt: may_be_deadline, ..pushback::handling(metadata) }
}
