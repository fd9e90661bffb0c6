//! What the machine does for a call that returns a stream.
//!
//! Such a call ends in two steps. Its opening is timed, and shows that the dependency answers. Its outcome
//! comes later, from the stream's items.

use super::calls::{Ending, Timed};
use super::states::Machine;
use crate::outcome::OutcomeKind;
use crate::policy::circuit_breaker::permit::Permit;
use crate::policy::circuit_breaker::window::Tally;
use crate::util::clock::Nanos;

impl Machine {
    /// The opening is an answer, and the last that is timed. Gives the permit for the outcome, which
    /// is a probe's only if probing waits for the first item.
    pub(crate) fn open_stream(
        &mut self,
        permit: Permit,
        timed: Option<Timed>,
        now: impl Fn() -> Nanos,
    ) -> Permit {
        self.learn(permit, OutcomeKind::Success, timed, &now);
        self.hear_answer(OutcomeKind::Success, &now);
        let is_current = self.is_current(permit);
        match &mut self.probing {
            _ if !is_current => {}
            Some(probing) => {
                // Streams have passed on their first item before, and have broken after it.
                let is_on_probation =
                    self.outage.has_recurred && self.last_failures.is_broken_stream();
                if !probing.await_stream(permit.serial(), is_on_probation) {
                    // A probe whose lease is over passes. A stream that never had a slot has not
                    // lasted at all, so it cannot end a probation.
                    let passes = permit.is_probe() || !is_on_probation;
                    self.record_probe(passes.then(|| Tally::of(1, false, false)), now());
                } else if !is_on_probation {
                    return permit;
                }
            }
            None => {
                self.release(permit);
                self.open_streams.open();
            }
        }
        permit.without_slot()
    }

    /// Takes a stream's outcome. That is no answer, as it may be its consumer leaving.
    pub(crate) fn end_stream(
        &mut self,
        permit: Permit,
        ending: Ending,
        gave_item: bool,
        now: impl Fn() -> Nanos,
    ) {
        if !self.is_current(permit) {
            return;
        }
        self.note_failure(ending, gave_item);
        if ending.outcome.is_failure() {
            self.successes.cancel_one();
        }
        if let Some(probing) = &mut self.probing {
            let held_slot = probing.free_slot(permit.serial());
            return self.record_probe(ending.recorded().filter(|_| held_slot), now());
        }
        self.open_streams.end();
        if let Some(call) = ending.recorded() {
            self.record(call, ending.outcome, now);
        }
    }
}
