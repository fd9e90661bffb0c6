//! What a breaker has learnt of its dependency in good times.

use crate::clock::Nanos;
use crate::latency::{Latency, toward};

/// The usual concurrency is kept in such parts of a call.
const PARTS: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Habits {
    latency: Latency,
    /// The timed calls that are running.
    running: u32,
    concurrency: u64,
    has_succeeded: bool,
}

impl Habits {
    /// `None` before the first success. One that never had to wait teaches nothing more than that.
    pub(super) fn latency(&self) -> Option<&Latency> {
        self.has_succeeded.then_some(&self.latency)
    }

    /// The usual number of calls in flight, or fewer where only a sample is timed.
    pub(super) fn concurrency(&self) -> u64 {
        self.concurrency / PARTS
    }

    pub(super) fn note_success(&mut self) {
        self.has_succeeded = true;
    }

    pub(super) fn begin_timed(&mut self) {
        self.running = self.running.saturating_add(1);
    }

    /// `took` is known for a success.
    pub(super) fn end_timed(&mut self, took: Option<Nanos>, now: Nanos) {
        if let Some(took) = took {
            self.latency.learn(took, now);
            let running = u64::from(self.running) * PARTS;
            self.concurrency = toward(self.concurrency, running, self.latency.samples());
        }
        self.running = self.running.saturating_sub(1);
    }
}
