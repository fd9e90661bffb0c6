//! What a remote client is told of an [`Unavailable`]. It never learns which dependency is meant.

use crate::outcome::error::{Unavailable, UnavailableKind};

#[derive(Clone, Copy)]
pub(super) enum PublicError {
    Unavailable,
    RateLimited,
    InvalidCost,
    TimedOut,
    /// A refusal that came after work may have been done. Clients take the first two to mean that
    /// none was, and send a write again.
    InDoubt,
}

impl PublicError {
    pub(super) fn of(unavailable: &Unavailable) -> Self {
        match unavailable.kind() {
            UnavailableKind::TimedOut => Self::TimedOut,
            _ if unavailable.may_have_run() => Self::InDoubt,
            UnavailableKind::CircuitOpen
            | UnavailableKind::BulkheadFull
            | UnavailableKind::NoTargets => Self::Unavailable,
            #[cfg(feature = "chaos")]
            UnavailableKind::Drill => Self::Unavailable,
            UnavailableKind::RateLimited => Self::RateLimited,
            UnavailableKind::InvalidCost => Self::InvalidCost,
        }
    }

    pub(super) fn message(self) -> &'static str {
        match self {
            Self::Unavailable => "service unavailable",
            Self::RateLimited => "too many requests",
            Self::InvalidCost => "the request costs more than the rate limit allows",
            Self::TimedOut => "timed out",
            Self::InDoubt => "the request failed, but may have been carried out",
        }
    }
}
