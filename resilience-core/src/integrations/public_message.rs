//! The words of a refusal that leaves the process.

use crate::error::UnavailableKind::{
    self, BulkheadFull, CircuitOpen, InvalidCost, RateLimited, TimedOut,
};

/// What a remote client is told. It says nothing of which dependency is meant.
pub(super) fn public_message(kind: UnavailableKind) -> &'static str {
    match kind {
        CircuitOpen | BulkheadFull => "service unavailable",
        #[cfg(feature = "chaos")]
        UnavailableKind::Drill => "service unavailable",
        RateLimited => "too many requests",
        InvalidCost => "the request costs more than the rate limit allows",
        TimedOut => "timed out",
    }
}
