//! Counts the calls that have hung, so that they stop counting against the limit.
//!
//! Otherwise a few calls that never end would fill a low limit for ever. They still count against `max`.
//!
//! The timed calls are counted in two generations, which needs no memory for each call. The other calls
//! in flight are *old*: they have outlived both generations, or were not timed before the limit began.

use crate::util::clock::Nanos;

#[derive(Default)]
pub(super) struct HungCalls {
    /// When the younger and the older generation began.
    since: [Nanos; 2],
    /// The running calls of each.
    running: [u64; 2],
    old: u64,
}

impl HungCalls {
    pub(super) fn count(&self) -> u64 {
        self.old
    }

    pub(super) fn begin(&mut self, began: Nanos) {
        if let Some(running) = self.generation(began) {
            *running += 1;
        }
    }

    pub(super) fn end(&mut self, began: Nanos) {
        if let Some(running) = self.generation(began) {
            *running = running.saturating_sub(1);
        }
    }

    /// Begins a generation after each `threshold`, so a call has hung after one to two of them.
    ///
    /// While a limit `is_in_force`, only that adds to the count. A permit that has just been handed out
    /// is not timed yet, and must not make room for another.
    pub(super) fn update(
        &mut self,
        in_flight: u64,
        is_in_force: bool,
        threshold: Nanos,
        now: Nanos,
    ) {
        if now.saturating_sub(self.since[0]) >= threshold {
            self.old += self.running[1];
            (self.since, self.running) = ([now + 1, self.since[0]], [0, self.running[0]]);
        }
        let others = in_flight.saturating_sub(self.running.iter().sum());
        self.old = if is_in_force { self.old.min(others) } else { others };
    }

    fn generation(&mut self, began: Nanos) -> Option<&mut u64> {
        self.running.get_mut(self.since.iter().filter(|&&since| began < since).count())
    }
}

#[cfg(test)]
mod tests {
    use super::HungCalls;

    #[test]
    fn a_call_hangs_after_two_generations_and_leaves_no_room_behind() {
        let mut calls = HungCalls::default();
        calls.begin(10);
        let counts = [100, 200, 201].map(|now| {
            calls.update(1, true, 100, now);
            calls.count()
        });
        assert_eq!(counts, [0, 0, 1]);
        calls.end(10);
        calls.update(0, true, 100, 202);
        assert_eq!(calls.count(), 0);
    }

    #[test]
    fn an_untimed_call_is_old_only_if_it_came_before_the_limit() {
        let mut calls = HungCalls::default();
        calls.update(5, false, 100, 1);
        calls.update(9, true, 100, 2);
        assert_eq!(calls.count(), 5);
    }
}
