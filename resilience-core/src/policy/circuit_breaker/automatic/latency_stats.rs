//! What a breaker has learnt of its traffic: the latency, and the calls in flight.

use crate::algorithm::latency::{Latency, toward};
use crate::util::clock::{Nanos, SECOND};

/// The usual concurrency is kept in such parts of a call.
const PARTS: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LatencyStats {
    latency: Latency,
    /// The timed calls that are running.
    running: u32,
    concurrency: u64,
    has_succeeded: bool,
}

impl LatencyStats {
    /// `None` before the first success. One that never had to wait teaches nothing more than that.
    pub(crate) fn latency(&self) -> Option<&Latency> {
        self.has_succeeded.then_some(&self.latency)
    }

    /// The usual number of calls in flight, or fewer where only a sample is timed.
    pub(crate) fn concurrency(&self) -> u64 {
        self.concurrency / PARTS
    }

    pub(crate) fn running(&self) -> u64 {
        self.running.into()
    }

    /// How long it is worth waiting for the calls that are running now to succeed.
    pub(crate) fn time_to_succeed(&self) -> Nanos {
        match self.latency.samples() {
            0 => self.latency.hopeless(),
            _ => self.latency.slowest().saturating_mul(2).clamp(SECOND, 30 * SECOND),
        }
    }

    pub(crate) fn note_success(&mut self) {
        self.has_succeeded = true;
    }

    pub(crate) fn begin_timed(&mut self) {
        self.running = self.running.saturating_add(1);
    }

    /// `took` is known for a success.
    pub(crate) fn end_timed(&mut self, took: Option<Nanos>, now: Nanos) {
        if let Some(took) = took {
            self.latency.learn(took, now);
            let running = u64::from(self.running) * PARTS;
            self.concurrency = toward(self.concurrency, running, self.latency.samples());
        }
        self.running = self.running.saturating_sub(1);
    }
}
