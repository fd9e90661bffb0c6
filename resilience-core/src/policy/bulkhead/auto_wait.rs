//! The rule of `wait = "auto"`: how long a call waits, and where it stands among its equals.
//!
//! A burst ends by itself, so its calls should wait. A lasting overload does not, so its calls should be
//! refused soon. The two look alike at first, so every call starts out patient. An overload shows when a
//! call runs out of patience although the queue is not shrinking.
//!
//! Nothing here reads a clock or takes a lock: the caller passes in the time.

use crate::call::context::Priority;
use crate::util::clock::{Nanos, SECOND};

/// No call waits longer than this. The docs promise it.
pub(super) const LONGEST_WAIT: Nanos = 30 * SECOND;
/// A patient call waits this many times the usual latency, and at least [`LEAST_PATIENCE`].
const PATIENCE_FACTOR: u64 = 3;
const LEAST_PATIENCE: Nanos = SECOND;
/// The usual latency is the mean of about this many samples.
const MEMORY: u64 = 16;

/// What the queue looks like to one call.
#[derive(Clone, Copy)]
pub(super) struct Situation {
    pub(super) priority: Priority,
    /// The calls of that priority that wait, this one included.
    pub(super) waiting: u64,
    /// The calls that its tenant has running. It is zero without `fair`.
    pub(super) running: u64,
    pub(super) now: Nanos,
}

/// How a call joins the queue.
pub(super) struct Terms {
    pub(super) wait: Nanos,
    /// Whether it is served before the equals that are waiting already.
    pub(super) goes_first: bool,
}

#[derive(Default)]
pub(super) struct AutoWait {
    samples: u64,
    /// The samples since a call last joined the queue.
    fresh_samples: u64,
    usual_latency: Nanos,
    /// One for each priority, since an overload of low priority is none for the calls above it.
    backlogs: [Backlog; 3],
}

#[derive(Default)]
struct Backlog {
    /// The most calls that have waited at once since none did, and when that was.
    longest: u64,
    longest_at: Nanos,
    /// The last call that waited in vain.
    refused: Option<Situation>,
}

impl AutoWait {
    /// Whether calls must be timed. They are at first and after a call has waited, so that a bulkhead
    /// with room for all does not pay for it.
    pub(super) fn needs_samples(&self) -> bool {
        self.fresh_samples < MEMORY
    }

    /// Records how long a timed call has held its permit.
    pub(super) fn learn(&mut self, took: Nanos) {
        self.fresh_samples += 1;
        self.samples = (self.samples + 1).min(MEMORY);
        self.usual_latency -= self.usual_latency / self.samples;
        self.usual_latency += took / self.samples;
    }

    /// Decides how a new call waits.
    pub(super) fn join(&mut self, call: Situation) -> Terms {
        self.fresh_samples = 0;
        let backlog = &mut self.backlogs[call.priority as usize];
        if call.waiting == 1 || call.waiting > backlog.longest {
            (backlog.longest, backlog.longest_at) = (call.waiting, call.now);
        }
        let wait = if self.is_overloaded(call) { self.usual_latency } else { self.patience() };
        // Serving the newest call keeps the wait of the served calls short, however long the queue is.
        Terms { wait: wait.min(LONGEST_WAIT), goes_first: true }
    }

    /// Decides on a call whose wait has run out. Gives the time that it waits on, or `None` to refuse it.
    /// Each extension doubles the wait, so a call is woken only a few times.
    pub(super) fn extend(&mut self, call: Situation, waited: Nanos) -> Option<Nanos> {
        let backlog = &self.backlogs[call.priority as usize];
        let is_draining = call.waiting < backlog.longest
            && call.now.saturating_sub(backlog.longest_at) >= waited / 2
            && !self.is_overloaded(call);
        // Until a call has ended, nothing tells how long a wait is too long.
        if (is_draining || self.samples == 0) && waited < LONGEST_WAIT {
            return Some(waited.max(LEAST_PATIENCE).min(LONGEST_WAIT - waited));
        }
        self.backlogs[call.priority as usize].refused = Some(call);
        None
    }

    /// Whether a call that was at least as deserving has just waited in vain.
    fn is_overloaded(&self, call: Situation) -> bool {
        self.backlogs[call.priority as usize].refused.is_some_and(|refused| {
            call.now < refused.now + self.patience() && call.running >= refused.running
        })
    }

    fn patience(&self) -> Nanos {
        self.usual_latency.saturating_mul(PATIENCE_FACTOR).clamp(LEAST_PATIENCE, LONGEST_WAIT)
    }
}
