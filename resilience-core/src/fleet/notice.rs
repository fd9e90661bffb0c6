//! The notices that replicas post in the shared state about one breaker: a vote, an opening or a recovery.
//!
//! Each notice carries the time at which it ends, so none outlives a replica that crashed.

use serde::{Deserialize, Serialize};

use super::time::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Notice {
    Vote(Vote),
    Opening(Opening),
    Recovery(Recovery),
}

/// Some replica votes, so all that have traffic are to report it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Vote {
    pub(super) since: Time,
    pub(super) until: Time,
}

/// The breaker is open everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Opening {
    /// It tells one outage from another.
    pub(super) began: Time,
    pub(super) evidence: Evidence,
    /// When the next trial is due.
    pub(super) probe_at: Time,
    pub(super) until: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Evidence {
    pub(super) voters: u32,
    /// Those with traffic.
    pub(super) replicas: u32,
}

/// A trial has passed. It voids any outage that began earlier, however late that is posted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Recovery {
    pub(super) at: Time,
    pub(super) until: Time,
}

impl Notice {
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Vote(_) => "vote",
            Self::Opening(_) => "opening",
            Self::Recovery(_) => "recovery",
        }
    }

    pub(super) fn until(&self) -> Time {
        match self {
            Self::Vote(Vote { until, .. })
            | Self::Opening(Opening { until, .. })
            | Self::Recovery(Recovery { until, .. }) => *until,
        }
    }
}

/// Those that have not ended.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Notices {
    pub(super) vote: Option<Vote>,
    opening: Option<Opening>,
    /// Zero if there is none.
    pub(super) recovered_at: Time,
}

impl Notices {
    pub(super) fn add(&mut self, notice: Notice) {
        match notice {
            Notice::Vote(vote) => self.vote = Some(vote),
            Notice::Opening(opening) => self.opening = Some(opening),
            Notice::Recovery(recovery) => self.recovered_at = recovery.at,
        }
    }

    pub(super) fn opening(&self) -> Option<Opening> {
        self.opening.filter(|opening| opening.began > self.recovered_at)
    }

    pub(super) fn is_trouble(&self) -> bool {
        self.vote.is_some() || self.opening().is_some()
    }
}
