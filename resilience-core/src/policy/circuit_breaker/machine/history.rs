//! Remembers since when a breaker has been in its state, and why. Snapshots and events show this.

use crate::policy::circuit_breaker::state::{Reason, Trouble};
use crate::util::clock::Nanos;

/// How the breaker came to be in its state.
#[derive(Debug, Default)]
pub(crate) struct StateHistory {
    /// When its outage began, or it left that. Failed probes do not move this.
    pub(crate) since: Nanos,
    /// Why it last left `Closed`, or returned to it.
    pub(crate) reason: Option<Reason>,
    /// While it is open or half-open. It is boxed, as most keys never are.
    pub(crate) trip: Option<Box<Trip>>,
}

/// What is known since it left `Closed`.
#[derive(Debug, Default)]
pub(crate) struct Trip {
    /// Why the latest round of probes failed.
    pub(crate) failed_trial: Option<Reason>,
    /// That of its latest opening, or of the suspected hang.
    pub(crate) trouble: Option<Trouble>,
    /// Until when a key speaks for its name, if no other call comes.
    pub(crate) wanted_until: Nanos,
}

impl StateHistory {
    pub(crate) fn failed_trial(&self) -> Option<Reason> {
        self.trip.as_ref()?.failed_trial
    }
}
