//! Slow start after an outage, so that the returning herd does not knock a cold dependency over.
//!
//! Each quick success earns a slot, which doubles them with every round trip, and each slow one costs
//! a slot. "Quick" is judged by the ramp's own first answers, as a cold dependency is slow even when
//! it has no queue.

use crate::clock::{Nanos, SECOND};
use crate::latency::toward;

/// An outage that has refused fewer calls has no herd behind it.
pub(super) const HERD: u32 = 200;

const FEWEST_SLOTS: u64 = 6;
/// The answers that set the yardstick.
const FIRST_ANSWERS: u32 = 10;
/// It is over once it has been in nobody's way for this long.
const CALM: Nanos = 5 * SECOND;

#[derive(Debug)]
pub(super) struct Ramp {
    pub(super) slots: u64,
    running: u64,
    began: Nanos,
    last_refusal: Nanos,
    /// The usual latency before the outage.
    usual: Nanos,
    unloaded: Nanos,
    answers: u32,
}

impl Ramp {
    /// `concurrency` is the usual number of calls in flight, which the dependency is known to
    /// bear. Slow calls need many slots, and have few round trips in which to earn them.
    pub(super) fn begin(now: Nanos, usual: Nanos, concurrency: u64) -> Self {
        let slots = (concurrency + concurrency / 4).max(FEWEST_SLOTS);
        Self { slots, running: 0, began: now, last_refusal: now, usual, unloaded: 0, answers: 0 }
    }

    pub(super) fn is_over(&self, now: Nanos, longest: Nanos) -> bool {
        now.saturating_sub(self.began) >= longest || now.saturating_sub(self.last_refusal) >= CALM
    }

    pub(super) fn take_slot(&mut self, now: Nanos) -> bool {
        let is_free = self.running < self.slots;
        if is_free {
            self.running += 1;
        } else {
            self.last_refusal = now;
        }
        is_free
    }

    pub(super) fn free_slot(&mut self) {
        self.running = self.running.saturating_sub(1);
    }

    /// Learns from a success, before its slot is freed.
    pub(super) fn learn(&mut self, took: Nanos) {
        if self.answers < FIRST_ANSWERS {
            self.answers += 1;
            self.unloaded = toward(self.unloaded, took, self.answers);
        }
        if took > self.unloaded.max(self.usual).saturating_mul(3) {
            self.slots = (self.slots - 1).max(FEWEST_SLOTS);
        } else if 2 * self.running >= self.slots {
            self.slots += 1;
        }
    }
}
