//! The latency statistics of a breaker: how long its successes take, and how many calls run at once.
//!
//! It learns from the calls that are timed. The hang threshold and slow start are both sized from it.

use super::tuning;
use crate::algorithm::latency::{Latency, toward};
use crate::util::clock::Nanos;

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
        let (least, most) = tuning::IN_FLIGHT_WAIT.into_inner();
        self.latency.slowest().saturating_mul(tuning::IN_FLIGHT_FACTOR).clamp(least, most)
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
