//! What a breaker has learnt of its traffic: the latency, and the calls in flight.

use crate::clock::{Nanos, SECOND};
use crate::latency::{Latency, toward};

/// The usual concurrency is kept in such parts of a call.
const PARTS: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Habits {
    latency: Latency,
    /// The timed calls that are running.
    running: u32,
    /// The fewest of those in `second`, and in the one before it.
    fewest: [u32; 2],
    second: u32,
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

    /// How many more calls are running than in the last second or two. In steady traffic, few are.
    pub(super) fn surplus(&mut self, now: Nanos) -> u64 {
        self.advance(now);
        self.running.saturating_sub(self.fewest[0].min(self.fewest[1])).into()
    }

    pub(super) fn begin_timed(&mut self, now: Nanos) {
        self.advance(now);
        self.running = self.running.saturating_add(1);
    }

    /// `took` is known for a success.
    pub(super) fn end_timed(&mut self, took: Option<Nanos>, now: Nanos) {
        self.advance(now);
        if let Some(took) = took {
            self.latency.learn(took, now);
            let running = u64::from(self.running) * PARTS;
            self.concurrency = toward(self.concurrency, running, self.latency.samples());
        }
        self.running = self.running.saturating_sub(1);
        self.fewest[0] = self.fewest[0].min(self.running);
    }

    fn advance(&mut self, now: Nanos) {
        let second = u32::try_from(now / SECOND).unwrap_or(u32::MAX);
        self.fewest = match second.saturating_sub(self.second) {
            0 => return,
            1 => [self.running, self.fewest[0]],
            _ => [self.running; 2],
        };
        self.second = second;
    }
}
