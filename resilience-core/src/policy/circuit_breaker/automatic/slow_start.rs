//! Slow start: after an outage, calls are let back in gradually, so that a cold dependency is not
//! knocked over again.
//!
//! As in TCP, each fast success earns a slot, which doubles the slots with every round trip. Each slow
//! success costs a slot. The baseline for "fast" comes from the first calls after the outage, because a
//! cold dependency is slow even when it has no queue. Long calls make too few round trips to earn their
//! slots, so time doubles the slots too.

use super::tuning;
use crate::algorithm::latency::toward;
use crate::util::clock::Nanos;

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
    baseline: Nanos,
    answers: u32,
}

impl SlowStart {
    /// `concurrency` is the usual number of calls in flight, which the dependency is known to
    /// bear. Slow calls need many slots, and have few round trips in which to earn them.
    pub(crate) fn begin(now: Nanos, usual: Nanos, concurrency: u64) -> Self {
        let slots = (concurrency + concurrency / tuning::HEADROOM_PART).max(tuning::FEWEST_SLOTS);
        Self {
            slots,
            running: 0,
            began: now,
            last_refusal: now,
            in_the_way_since: None,
            usual,
            baseline: 0,
            answers: 0,
        }
    }

    pub(crate) fn is_over(&self, now: Nanos, longest: Nanos) -> bool {
        now.saturating_sub(self.began) >= longest
            || now.saturating_sub(self.last_refusal) >= tuning::CALM
    }

    pub(crate) fn take_slot(&mut self, now: Nanos) -> bool {
        let is_free = self.has_room(now);
        self.running += u64::from(is_free);
        is_free
    }

    /// Whoever finds none is held back, whether refused or waiting.
    pub(crate) fn has_room(&mut self, now: Nanos) -> bool {
        if self.running >= self.slots
            && now.saturating_sub(*self.in_the_way_since.get_or_insert(now))
                >= tuning::DOUBLING_TIME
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

    /// A call got no answer, or a slow one. Callers that give up leave no slow answer to see, so both cost a slot.
    pub(crate) fn hesitate(&mut self) {
        self.slots = (self.slots - 1).max(tuning::FEWEST_SLOTS);
        self.in_the_way_since = None;
    }

    /// Learns from the success of its `nth` call, before the slot is freed.
    pub(crate) fn learn(&mut self, nth: u64, took: Nanos) {
        if nth <= tuning::BASELINE_CALLS || self.answers == 0 {
            self.answers += 1;
            self.baseline = toward(self.baseline, took, self.answers);
        }
        if took > self.baseline.max(self.usual).saturating_mul(tuning::SLOW_FACTOR) {
            self.hesitate();
        } else if 2 * self.running >= self.slots {
            self.slots += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::clock::SECOND;

    const MS: Nanos = SECOND / 1000;

    /// One round trip, in which a waiting call takes each slot as soon as it is free.
    fn round_trip(start: &mut SlowStart, first: u64, took: Nanos) -> u64 {
        for nth in first..first + start.slots {
            while start.take_slot(0) {}
            start.learn(nth, took);
            start.free_slot();
        }
        start.slots
    }

    #[test]
    fn it_begins_a_little_above_the_usual_concurrency() {
        assert_eq!([0, 4, 100].map(|usual| SlowStart::begin(0, 0, usual).slots), [6, 6, 125]);
    }

    #[test]
    fn fast_answers_double_the_slots_and_slow_ones_take_them_back_down_to_six() {
        let mut start = SlowStart::begin(0, 0, 0);
        let trips = [(1, 10), (7, 10), (19, 30), (43, 31)];
        let slots = trips.map(|(first, took)| round_trip(&mut start, first, took * MS));
        assert_eq!(slots, [12, 24, 48, 6]);
    }

    #[test]
    fn a_call_as_fast_as_before_the_outage_is_not_slow() {
        let mut start = SlowStart::begin(0, 50 * MS, 0);
        round_trip(&mut start, 1, MS);
        assert_eq!(round_trip(&mut start, 11, 100 * MS), 24);
    }

    #[test]
    fn slots_that_are_not_used_do_not_grow() {
        let mut start = SlowStart::begin(0, 0, 0);
        for nth in 1..100 {
            assert!(start.take_slot(0));
            start.learn(nth, MS);
            start.free_slot();
        }
        assert_eq!(start.slots, 6);
    }

    #[test]
    fn a_second_of_refusals_doubles_the_slots_unless_there_is_strain() {
        for (is_strained, slots) in [(false, 12), (true, 6)] {
            let mut start = SlowStart::begin(0, 0, 0);
            while start.take_slot(0) {}
            if is_strained {
                start.hesitate();
            }
            assert_eq!((start.has_room(SECOND), start.slots), (!is_strained, slots));
        }
    }

    #[test]
    fn it_ends_five_seconds_after_the_last_refusal_or_at_its_longest() {
        let mut start = SlowStart::begin(0, 0, 0);
        while start.take_slot(2 * SECOND) {}
        assert!(!start.is_over(7 * SECOND - 1, 30 * SECOND));
        assert!(start.is_over(7 * SECOND, 30 * SECOND));
        assert!(start.is_over(3 * SECOND, 3 * SECOND));
    }
}
