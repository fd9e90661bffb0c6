//! What the end of a call says about a queue.

use crate::outcome::OutcomeKind;
use crate::util::clock::Nanos;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    /// The dependency did the work.
    Served,
    /// It failed without delay, so it met no queue, and did no work to learn from.
    TurnedAway,
    /// It waited in vain, and would have taken longer still.
    Lost,
    /// Its end was the caller's doing, and says nothing.
    Withdrawn,
}

impl Ending {
    pub(super) fn of(verdict: OutcomeKind, took: Nanos, target: Nanos) -> Self {
        match verdict {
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
