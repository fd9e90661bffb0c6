//! The public reasons why a retry gives up.

use std::fmt;

/// Why a retry made no further attempt after a failure. It displays as a phrase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GiveUp {
    /// All its `attempts` were made.
    Attempts,
    /// Its `budget` had no retry left.
    Budget,
    /// The delay would pass a `total`, a caller's deadline or `max_elapsed`.
    Deadline,
    /// The function's circuit breaker refused the attempt, or would stay open beyond the delay.
    OpenBreaker,
    /// The function's bulkhead or rate limit refused the attempt.
    Refused,
    /// The server asked for a delay above `max_delay`.
    ServerDelay,
    /// The attempt may have taken effect, and the retry is not `idempotent`.
    NotIdempotent,
    /// Its `rules` or its `when` exclude the failure.
    Excluded,
}

impl GiveUp {
    /// In the order of their discriminants.
    pub(crate) const ALL: [Self; 8] = [
        Self::Attempts,
        Self::Budget,
        Self::Deadline,
        Self::OpenBreaker,
        Self::Refused,
        Self::ServerDelay,
        Self::NotIdempotent,
        Self::Excluded,
    ];

    /// The `cause` in logs and metrics, such as `open_breaker`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Attempts => "attempts",
            Self::Budget => "budget",
            Self::Deadline => "deadline",
            Self::OpenBreaker => "open_breaker",
            Self::Refused => "refused",
            Self::ServerDelay => "server_delay",
            Self::NotIdempotent => "not_idempotent",
            Self::Excluded => "excluded",
        }
    }
}

impl fmt::Display for GiveUp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Attempts => "no attempt is left",
            Self::Budget => "the budget is exhausted",
            Self::Deadline => "no time is left",
            Self::OpenBreaker => "the circuit breaker is open",
            Self::Refused => "a limit refused it",
            Self::ServerDelay => "the server asked for a delay above `max_delay`",
            Self::NotIdempotent => "it may have taken effect",
            Self::Excluded => "the rules exclude this failure",
        })
    }
}
