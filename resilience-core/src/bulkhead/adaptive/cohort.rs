//! Finds a queue at the dependency, with counts alone.
//!
//! A queue delays nearly every call, which a heavy tail or a few slow reports do not. So the calls
//! since some moment are followed as one cohort. As soon as a fair share of them has ended in time it
//! is cleared, and the next begins. One that has had its time and is not cleared has met a queue.

use super::ending::Ending;
use crate::clock::Nanos;

/// Fewer calls prove nothing.
const FEWEST: u32 = 16;
/// One call in so many must be in time.
const SHARE: u32 = 4;

#[derive(Debug)]
pub(super) struct Cohort {
    /// Its calls began after this.
    after: Nanos,
    calls: u32,
    in_time: u32,
    /// When its first [`FEWEST`] calls have all had their time.
    due: Option<Nanos>,
}

impl Cohort {
    pub(super) fn after(moment: Nanos) -> Self {
        Self { after: moment, calls: 0, in_time: 0, due: None }
    }

    /// Counts a call that will be late at `due`.
    pub(super) fn join(&mut self, began: Nanos, due: Nanos) {
        if began > self.after {
            self.count(due);
        }
    }

    fn count(&mut self, due: Nanos) {
        self.calls = self.calls.saturating_add(1);
        self.due = self.due.or((self.calls >= FEWEST).then_some(due));
    }

    pub(super) fn end(&mut self, began: Nanos, ending: Ending, is_late: bool, now: Nanos) {
        if began > self.after && !is_late && ending != Ending::Lost {
            self.in_time += 1;
            if self.in_time >= self.calls.max(FEWEST) / SHARE {
                *self = Self::after(now);
            }
        }
    }

    /// For a server's requests, in place of both. One client can send any share of them, and hold
    /// them open. So only an answer counts, and one that is in time clears all.
    pub(super) fn hear(&mut self, took: Nanos, late: Nanos, now: Nanos) {
        if took <= late || self.calls == 0 {
            *self = Self::after(now);
        }
        if took > late {
            // The others get their time from the first late answer.
            self.count(self.after.saturating_add(late).max(now));
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.calls == 0
    }

    /// For how long it has been overdue.
    pub(super) fn overdue(&self, now: Nanos) -> Option<Nanos> {
        now.checked_sub(self.due?)
    }
}
