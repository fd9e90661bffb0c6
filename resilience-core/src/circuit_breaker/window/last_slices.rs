//! The calls of the current slice of time, and of so many before it.

use std::collections::VecDeque;

use super::tally::Tally;
use crate::clock::Nanos;

#[derive(Debug)]
pub(super) struct LastSlices {
    length: Nanos,
    count: u64,
    /// The number of the latest slice that it has been told of.
    current: u64,
    /// Those that had calls, by number.
    slices: VecDeque<(u64, Tally)>,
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
        self.tally.add(calls);
        match self.slices.back_mut() {
            Some((slice, tally)) if *slice == self.current => tally.add(calls),
            _ => self.slices.push_back((self.current, calls)),
        }
    }

    /// Adds calls to a slice that has some already, unless it has left the window.
    pub(super) fn record_earlier(&mut self, calls: Tally, moment: Nanos) {
        let slice = moment / self.length;
        if let Ok(index) = self.slices.binary_search_by_key(&slice, |&(slice, _)| slice) {
            self.slices[index].1.add(calls);
            self.tally.add(calls);
        }
    }

    pub(super) fn expire(&mut self, now: Nanos) {
        if now < self.end_of_slice() {
            return;
        }
        self.current = now / self.length;
        while let Some(&(oldest, tally)) = self.slices.front()
            && oldest + self.count <= self.current
        {
            self.tally.subtract(tally);
            self.slices.pop_front();
        }
    }
}
