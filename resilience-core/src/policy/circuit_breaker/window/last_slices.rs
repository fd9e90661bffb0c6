//! A window of time: the calls of the current slice, and of a fixed number of slices before it.
//!
//! Only slices that had calls are stored. Their sum is kept up to date, so reading it takes one step.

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_leaves_the_window_as_a_whole() {
        let mut window = LastSlices::new(10, 3, false);
        for (now, failed) in [(0, true), (9, true), (10, false)] {
            window.expire(now);
            window.record(Tally::of(1, failed, false));
        }
        for (now, calls, failures) in [(29, 3, 2), (30, 1, 0), (40, 0, 0)] {
            window.expire(now);
            assert_eq!(window.tally(), Tally { calls, failures, slow: 0 });
        }
    }

    #[test]
    fn late_successes_join_their_own_slice_unless_that_has_left() {
        let mut window = LastSlices::new(10, 3, false);
        window.record(Tally::of(1, false, false));
        window.expire(25);
        window.record_earlier(Tally::of(5, false, false), 9);
        assert_eq!(window.tally().calls, 6);
        window.expire(30);
        window.record_earlier(Tally::of(5, false, false), 9);
        assert_eq!(window.tally().calls, 0);
    }
}
