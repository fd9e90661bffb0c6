//! The calls of the current slice of time, and of so many before it.

use std::collections::VecDeque;

use super::tally::Tally;
use crate::util::clock::Nanos;

/// A slice is a second at most, so its counts fit in half of a [`Tally`].
#[derive(Clone, Copy, Debug)]
struct Slice {
    number: u64,
    counts: [u32; 3],
}

impl Slice {
    /// Gives what it could take.
    fn add(&mut self, calls: Tally) -> Tally {
        let before = self.tally();
        for (count, more) in self.counts.iter_mut().zip([calls.calls, calls.failures, calls.slow]) {
            *count = count.saturating_add(more.try_into().unwrap_or(u32::MAX));
        }
        let mut taken = self.tally();
        taken.subtract(before);
        taken
    }

    fn tally(self) -> Tally {
        let [calls, failures, slow] = self.counts.map(u64::from);
        Tally { calls, failures, slow }
    }
}

#[derive(Debug)]
pub(super) struct LastSlices {
    length: Nanos,
    count: u64,
    /// The number of the latest slice that it has been told of.
    current: u64,
    /// Those that had calls, by number.
    slices: VecDeque<Slice>,
    tally: Tally,
}

impl LastSlices {
    /// It grows with use, unless it `is_reserved`, and then no call allocates.
    pub(super) fn new(length: Nanos, count: u64, is_reserved: bool) -> Self {
        let capacity = usize::try_from(count).ok().filter(|_| is_reserved).unwrap_or_default();
        let slices = VecDeque::with_capacity(capacity);
        Self { length, count, current: 0, slices, tally: Tally::default() }
    }

    pub(super) fn tally(&self) -> Tally {
        self.tally
    }

    pub(super) fn clear(&mut self) {
        self.slices.clear();
        self.tally = Tally::default();
    }

    pub(super) fn end_of_slice(&self) -> Nanos {
        (self.current + 1).saturating_mul(self.length)
    }

    /// Adds calls to the current slice.
    pub(super) fn record(&mut self, calls: Tally) {
        if self.slices.back().is_none_or(|latest| latest.number != self.current) {
            self.slices.push_back(Slice { number: self.current, counts: [0; 3] });
        }
        let latest = self.slices.len() - 1;
        self.tally.add(self.slices[latest].add(calls));
    }

    /// Adds calls to a slice that has some already, unless it has left the window.
    pub(super) fn record_earlier(&mut self, calls: Tally, moment: Nanos) {
        let slice = moment / self.length;
        if let Ok(index) = self.slices.binary_search_by_key(&slice, |slice| slice.number) {
            self.tally.add(self.slices[index].add(calls));
        }
    }

    pub(super) fn expire(&mut self, now: Nanos) {
        if now < self.end_of_slice() {
            return;
        }
        self.current = now / self.length;
        while let Some(&oldest) = self.slices.front()
            && oldest.number + self.count <= self.current
        {
            self.tally.subtract(oldest.tally());
            self.slices.pop_front();
        }
    }
}
