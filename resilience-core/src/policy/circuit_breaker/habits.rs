//! What a breaker has learnt of its traffic: the latency, and the calls in flight.

use crate::algorithm::latency::{Latency, toward};
use crate::util::clock::{Nanos, SECOND};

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

    pub(super) fn running(&self) -> u64 {
        self.running.into()
    }

    /// How long it is worth waiting for the calls that are running now to succeed.
    pub(super) fn time_to_succeed(&self) -> Nanos {
        match self.latency.samples() {
            0 => self.latency.hopeless(),
            _ => self.latency.slowest().saturating_mul(2).clamp(SECOND, 30 * SECOND),
        }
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
