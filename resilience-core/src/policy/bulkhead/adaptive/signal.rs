//! Turns the outcome of a call into what it says about the load on the dependency.

use crate::outcome::OutcomeKind;
use crate::util::clock::Nanos;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LoadSignal {
    /// The dependency did the work.
    Served,
    /// It failed without delay, so it met no queue, and did no work to learn from.
    TurnedAway,
    /// It waited in vain, and would have taken longer still.
    Lost,
    /// Its end was the caller's doing, and says nothing.
    Withdrawn,
}

impl LoadSignal {
    pub(super) fn of(outcome: OutcomeKind, took: Nanos, target: Nanos) -> Self {
        match outcome {
            OutcomeKind::Success | OutcomeKind::Ignored => Self::Served,
            OutcomeKind::TimedOut => Self::Lost,
            OutcomeKind::Failure | OutcomeKind::Dropped if took > target => Self::Lost,
            OutcomeKind::Failure => Self::TurnedAway,
            OutcomeKind::Dropped | OutcomeKind::Refused => Self::Withdrawn,
        }
    }

    /// A remote client can make its own request time out, fail or vanish.
    pub(super) fn on_a_server(self) -> Self {
        if self == Self::Served { self } else { Self::Withdrawn }
    }

    pub(super) fn is_answer(self) -> bool {
        matches!(self, Self::Served | Self::TurnedAway)
    }
}
