//! Slow start after an outage, so that the returning herd does not knock a cold dependency over.
//!
//! Each quick success earns a slot, which doubles them with every round trip, and each slow one costs
//! a slot. "Quick" is judged by the ramp's own first calls, as a cold dependency is slow even when
//! it has no queue. Long calls have too few round trips for that, so time doubles the slots too.

use crate::algorithm::latency::toward;
use crate::util::clock::{Nanos, SECOND};

/// An outage that has refused fewer calls has no herd behind it.
pub(crate) const SLOW_START_REFUSALS: u32 = 200;

const FEWEST_SLOTS: u64 = 6;
/// The calls that set the yardstick. The first to *answer* would be only the quickest kind.
const FIRST_CALLS: u64 = 10;
/// Slots that are in the way double after this long with no sign of strain.
const PACE: Nanos = SECOND;
/// It is over once it has been in nobody's way for this long.
const CALM: Nanos = 5 * SECOND;

#[derive(Debug)]
pub(crate) struct SlowStart {
    pub(crate) slots: u64,
    pub(crate) running: u64,
    began: Nanos,
    last_refusal: Nanos,
    /// The first refusal since the latest sign of strain, or doubling by time.
    in_the_way_since: Option<Nanos>,
    /// The usual latency before the outage.
    usual: Nanos,
    unloaded: Nanos,
    answers: u32,
}

impl SlowStart {
    /// `concurrency` is the usual number of calls in flight, which the dependency is known to
    /// bear. Slow calls need many slots, and have few round trips in which to earn them.
    pub(crate) fn begin(now: Nanos, usual: Nanos, concurrency: u64) -> Self {
        let slots = (concurrency + concurrency / 4).max(FEWEST_SLOTS);
        Self {
            slots,
            running: 0,
            began: now,
            last_refusal: now,
            in_the_way_since: None,
            usual,
            unloaded: 0,
            answers: 0,
        }
    }

    pub(crate) fn is_over(&self, now: Nanos, longest: Nanos) -> bool {
        now.saturating_sub(self.began) >= longest || now.saturating_sub(self.last_refusal) >= CALM
    }

    pub(crate) fn take_slot(&mut self, now: Nanos) -> bool {
        let is_free = self.has_room(now);
        self.running += u64::from(is_free);
        is_free
    }

    /// Whoever finds none is held back, whether refused or waiting.
    pub(crate) fn has_room(&mut self, now: Nanos) -> bool {
        if self.running >= self.slots
            && now.saturating_sub(*self.in_the_way_since.get_or_insert(now)) >= PACE
        {
            (self.slots, self.in_the_way_since) = (self.slots * 2, None);
        }
        let is_free = self.running < self.slots;
        if !is_free {
            self.last_refusal = now;
        }
        is_free
    }

    pub(crate) fn free_slot(&mut self) {
        self.running = self.running.saturating_sub(1);
    }

    /// A call got no answer, or a slow one.
    pub(crate) fn hesitate(&mut self) {
        self.in_the_way_since = None;
    }

    /// Learns from the success of its `nth` call, before the slot is freed.
    pub(crate) fn learn(&mut self, nth: u64, took: Nanos) {
        if nth <= FIRST_CALLS || self.answers == 0 {
            self.answers += 1;
            self.unloaded = toward(self.unloaded, took, self.answers);
        }
        if took > self.unloaded.max(self.usual).saturating_mul(3) {
            self.slots = (self.slots - 1).max(FEWEST_SLOTS);
            self.hesitate();
        } else if 2 * self.running >= self.slots {
            self.slots += 1;
        }
    }
}
