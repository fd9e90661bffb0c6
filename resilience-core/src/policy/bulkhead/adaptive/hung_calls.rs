//! Counts the calls that have hung, so that they stop counting against an adaptive limit.
//!
//! Otherwise a few calls that never end would fill a low limit for ever. They still count against
//! `max`.
//!
//! Calls from before the limit may not have been timed, so they end unseen. The hung calls are
//! therefore found by subtraction. The invariant is `old + recent.len() <= in_flight` after each
//! update, so a call that has ended never leaves extra room behind.

use std::collections::VecDeque;

use crate::util::clock::Nanos;

#[derive(Debug)]
pub(super) struct HungCalls {
    /// When the limit began. The calls that were in flight then are taken to be of that age.
    since: Nanos,
    /// The sorted start times of the later calls that are in flight and have not hung.
    recent: VecDeque<Nanos>,
    /// The other calls in flight.
    old: u64,
    /// Whether those have hung. At first they have not.
    have_old_hung: bool,
}

impl HungCalls {
    pub(super) fn new(in_flight: u64, have_hung: bool, now: Nanos) -> Self {
        Self { since: now, recent: VecDeque::new(), old: in_flight, have_old_hung: have_hung }
    }

    pub(super) fn count(&self) -> u64 {
        if self.have_old_hung { self.old } else { 0 }
    }

    pub(super) fn begin(&mut self, began: Nanos) {
        self.recent.insert(self.recent.partition_point(|&other| other <= began), began);
    }

    pub(super) fn end(&mut self, began: Nanos) {
        if let Ok(index) = self.recent.binary_search(&began) {
            self.recent.remove(index);
        }
    }

    /// Marks the calls that have run for `threshold` as hung, and forgets those that have ended.
    pub(super) fn update(&mut self, in_flight: u64, threshold: Nanos, now: Nanos) {
        let has_hung = |began: Nanos| now.saturating_sub(began) >= threshold;
        let newly_hung = self.recent.partition_point(|&began| has_hung(began));
        self.recent.drain(..newly_hung);
        let not_recent = in_flight.saturating_sub(self.recent.len() as u64);
        self.old = (self.old + newly_hung as u64).min(not_recent);
        self.have_old_hung |= has_hung(self.since);
    }
}

#[cfg(test)]
mod tests {
    use super::HungCalls;

    #[test]
    fn each_call_hangs_at_its_own_threshold() {
        let mut calls = HungCalls::new(5, false, 0);
        calls.begin(30);
        calls.begin(10);
        let counts = [99, 100, 110, 130].map(|now| {
            calls.update(7, 100, now);
            calls.count()
        });
        assert_eq!(counts, [0, 5, 6, 7]);
    }

    #[test]
    fn a_call_that_ends_leaves_no_room_behind() {
        let mut calls = HungCalls::new(5, true, 0);
        calls.begin(10);
        calls.begin(20);
        calls.end(10);
        // Two of the first five have ended unseen.
        calls.update(4, 100, 115);
        assert_eq!(calls.count(), 3);
    }

    #[test]
    fn a_permit_whose_call_is_not_timed_yet_has_not_hung() {
        let mut calls = HungCalls::new(1, true, 0);
        calls.update(9, 100, 500);
        assert_eq!(calls.count(), 1);
    }
}
