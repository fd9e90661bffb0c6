//! Decides what the end of a call says about the load on the dependency.

use super::tuning::LOSSES_IGNORED_FOR;
use crate::outcome::OutcomeKind;
use crate::util::clock::Nanos;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Signal {
    /// With these two the dependency did the work, so the time is a latency.
    InTime,
    Late,
    /// The call timed out, or was late and then failed or was given up. It would have taken longer still.
    Lost,
    /// The time means nothing, as with a fast error.
    Nothing,
}

#[derive(Debug, Default)]
pub(super) struct Classifier {
    losses_ignored_until: Nanos,
    /// Whether a loss has been ignored since the last answer in time.
    has_ignored_a_loss: bool,
}

impl Classifier {
    /// A limit has not stopped the losses, so they have another cause, such as an impatient caller.
    pub(super) fn ignore_losses(&mut self, now: Nanos) {
        self.losses_ignored_until = now.saturating_add(LOSSES_IGNORED_FOR);
    }

    pub(super) fn classify(&mut self, outcome: OutcomeKind, is_late: bool, now: Nanos) -> Signal {
        let ignores_losses = now < self.losses_ignored_until;
        if matches!(outcome, OutcomeKind::Success | OutcomeKind::Ignored) {
            // Losses stay ignored for as long as they go on beside answers in time.
            if !is_late && std::mem::take(&mut self.has_ignored_a_loss) && ignores_losses {
                self.ignore_losses(now);
            }
            return if is_late { Signal::Late } else { Signal::InTime };
        }
        let is_lost = is_late || outcome == OutcomeKind::TimedOut;
        self.has_ignored_a_loss |= is_lost && ignores_losses;
        if is_lost && !ignores_losses { Signal::Lost } else { Signal::Nothing }
    }
}

#[cfg(test)]
mod tests {
    use super::OutcomeKind::{Dropped, Failure, Success, TimedOut};
    use super::{Classifier, LOSSES_IGNORED_FOR, Signal};

    #[test]
    fn a_failure_is_a_loss_only_if_it_is_late_or_a_timeout() {
        let ends = [(Failure, false), (Failure, true), (Dropped, true), (TimedOut, false)];
        let signals = ends.map(|(end, is_late)| Classifier::default().classify(end, is_late, 0));
        assert_eq!(signals, [Signal::Nothing, Signal::Lost, Signal::Lost, Signal::Lost]);
    }

    #[test]
    fn losses_stay_ignored_only_beside_answers_in_time() {
        for (is_answer_late, later_loss) in [(false, Signal::Nothing), (true, Signal::Lost)] {
            let mut classifier = Classifier::default();
            classifier.ignore_losses(0);
            assert_eq!(classifier.classify(Dropped, true, 1), Signal::Nothing);
            classifier.classify(Success, is_answer_late, 2);
            assert_eq!(classifier.classify(Dropped, true, LOSSES_IGNORED_FOR), later_loss);
        }
    }
}
