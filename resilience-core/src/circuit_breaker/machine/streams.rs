//! What the machine does for a call that ends in two steps: its opening, and its stream.

use super::calls::{Ending, Timed};
use super::states::Machine;
use crate::circuit_breaker::ticket::Ticket;
use crate::circuit_breaker::window::Tally;
use crate::clock::Nanos;
use crate::outcome::Verdict;

impl Machine {
    /// The opening is an answer, and the last that is timed. Gives the ticket for the verdict, which
    /// is a probe's only while a trial waits for that.
    pub(crate) fn open_stream(
        &mut self,
        ticket: Ticket,
        timed: Option<Timed>,
        now: impl Fn() -> Nanos,
    ) -> Ticket {
        self.learn(ticket, Verdict::Success, timed, &now);
        self.hear_answer(Verdict::Success, &now);
        let is_current = self.is_current(ticket);
        match &mut self.trial {
            _ if !is_current => {}
            Some(trial) => {
                if trial.await_first_item(ticket.serial()) {
                    return ticket;
                }
                // Its lease is over, so it passes.
                trial.results.add(Tally::of(1, false, false));
                self.judge_trial(now());
            }
            None => {
                self.release(ticket);
                self.open_streams.open();
            }
        }
        ticket.without_slot()
    }

    /// Takes a stream's verdict. That is no answer, as it may be its consumer leaving.
    pub(crate) fn end_stream(&mut self, ticket: Ticket, ending: Ending, now: impl Fn() -> Nanos) {
        let held_trial_slot = self.release(ticket);
        if ticket.serial() < self.generation {
            return;
        }
        self.note_failure(ending);
        match (&mut self.trial, ending.recorded()) {
            (Some(trial), Some(call)) if held_trial_slot => {
                trial.results.add(call);
                self.judge_trial(now());
            }
            (Some(_), _) => {}
            (None, call) => {
                self.open_streams.end();
                if let Some(call) = call {
                    self.record(call, ending.verdict, now);
                }
            }
        }
    }
}
