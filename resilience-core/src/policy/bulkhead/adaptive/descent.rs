//! Tells a queue from slower work, by what the cuts of a limit do to the throughput.
//!
//! Behind a queue the dependency is busy, so it serves as many calls whatever the load. With no queue,
//! half the load gives half the throughput.

use super::algorithm::Measurement;
use super::tuning::{FASTER, JUMP, SMALLER_LOAD, THROUGHPUT_SPREAD};

/// The rounds in a row that were too slow.
#[derive(Debug)]
pub(super) struct Descent {
    lowest_rate: f64,
    highest_rate: f64,
    highest_load: f64,
    highest_fast: f64,
}

impl Descent {
    /// A part of the earlier rate counts too, so a very large jump in the latency needs no cut.
    pub(super) fn after(earlier_rate: f64) -> Self {
        let highest_rate = earlier_rate / JUMP;
        Self { lowest_rate: f64::INFINITY, highest_rate, highest_load: 0.0, highest_fast: 0.0 }
    }

    pub(super) fn add(&mut self, round: &Measurement) {
        self.lowest_rate = self.lowest_rate.min(round.rate());
        self.highest_rate = self.highest_rate.max(round.rate());
        self.highest_load = self.highest_load.max(round.load);
        self.highest_fast = self.highest_fast.max(round.fast);
    }

    /// A queue delays all calls alike, so its removal lowers the median below the earlier fastest
    /// quarter. Chance seldom does that, however widely the latencies are spread.
    pub(super) fn has_helped(&self, round: &Measurement) -> bool {
        round.median < FASTER * self.highest_fast
    }

    /// Where a queue `is_known`, it takes a cut to show that it has gone. A round that happens to have
    /// many slow calls does not.
    pub(super) fn shows_no_queue(&self, round: &Measurement, is_known: bool) -> bool {
        self.highest_rate > THROUGHPUT_SPREAD * self.lowest_rate
            && (!is_known || round.load <= SMALLER_LOAD * self.highest_load)
    }

    /// The load that brings back the best throughput.
    pub(super) fn load_needed(&self, round: &Measurement) -> f64 {
        self.highest_rate * round.latency()
    }
}
