//! The `Internal` that tonic makes of a request that it cannot decode.
//!
//! It has no source, details or type of its own, so only its message tells it from a method's failure.

use http::HeaderMap;
use tonic::{Code, Status};

const OPENINGS: [&str; 6] = [
    "failed to decode Protobuf message",
    "protocol error: received message with",
    "Error decompressing",
    "Unexpected EOF decoding stream",
    "Missing request message",
    "More than one request message",
];

/// One that a method passes on from another server has that server's headers as its metadata.
pub(super) fn is_status(status: &Status) -> bool {
    status.code() == Code::Internal && status.metadata().is_empty() && is_message(status.message())
}

pub(super) fn is_message(message: &str) -> bool {
    OPENINGS.iter().any(|opening| message.starts_with(opening))
        && !message.contains("while receiving response")
}

pub(super) fn is_in(trailers: &HeaderMap) -> bool {
    // tonic panics if it is given details that are malformed.
    let plain = trailers.iter().filter(|(name, _)| *name != "grpc-status-details-bin");
    let plain = plain.map(|(name, value)| (name.clone(), value.clone())).collect();
    Status::from_header_map(&plain).is_some_and(|status| is_status(&status))
}
