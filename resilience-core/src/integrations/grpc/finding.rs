//! What an error says about a gRPC call, however it is wrapped.

use std::error::Error;

use tonic::{Code, Status};

use super::pushback;
use crate::integrations::error_chain::{forwarded_message, links};
use crate::rules::Handling;

pub(super) struct Finding {
    pub(super) code: Code,
    /// Whether the status stands for another error in this process.
    pub(super) has_source: bool,
    pub(super) handling: Handling,
}

impl Finding {
    pub(super) fn of(status: &Status) -> Self {
        let handling = pushback::handling(status.metadata().as_ref());
        Self { code: status.code(), has_source: status.source().is_some(), handling }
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
        Some(Self { code, has_source: error.source().is_some(), handling: Handling::new() })
    }
}
