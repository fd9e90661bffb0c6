//! A window of the last N calls.
//!
//! Calls that ended alike are stored together, as one run. So any number of successes is added in one
//! step, and a healthy window never allocates.

use std::collections::VecDeque;

use super::tally::Tally;
use crate::policy::circuit_breaker::automatic::tuning;
use crate::util::clock::{Nanos, SECOND};

#[derive(Clone, Copy, Debug)]
struct CallRun {
    calls: u32,
    failed: bool,
    slow: bool,
}

#[derive(Debug)]
pub(super) struct LastCalls {
    size: u32,
    /// Oldest first. Their sum is always `tally`.
    runs: VecDeque<CallRun>,
    /// The second in which the latest call ended.
    latest: u32,
    tally: Tally,
}

impl LastCalls {
    pub(super) fn new(size: u32) -> Self {
        Self { size, runs: VecDeque::with_capacity(1), latest: 0, tally: Tally::default() }
    }

    pub(super) fn tally(&self) -> Tally {
        self.tally
    }

    /// When the latest call ended, rounded down to a second.
    pub(super) fn latest(&self) -> Option<Nanos> {
        (!self.runs.is_empty()).then_some(Nanos::from(self.latest) * SECOND)
    }

    pub(super) fn clear(&mut self) {
        self.runs.clear();
        self.tally = Tally::default();
    }

    pub(super) fn resize(&mut self, size: u32) {
        self.size = size;
        self.forget(self.tally.calls.saturating_sub(size.into()));
    }

    /// Adds calls that all ended alike.
    #[inline]
    pub(super) fn record(&mut self, alike: Tally, now: Nanos) {
        let calls = u32::try_from(alike.calls).unwrap_or(u32::MAX).min(self.size);
        let new = CallRun { calls, failed: alike.failures > 0, slow: alike.slow > 0 };
        self.latest = self.latest.max(u32::try_from(now / SECOND).unwrap_or(u32::MAX));
        self.forget((self.tally.calls + u64::from(calls)).saturating_sub(self.size.into()));
        self.tally.add(Tally::of(calls.into(), new.failed, new.slow));
        match self.runs.back_mut() {
            Some(run) if (run.failed, run.slow) == (new.failed, new.slow) => run.calls += calls,
            _ => self.runs.push_back(new),
        }
    }

    /// Forgets all calls, if there has been none for a long time.
    pub(super) fn expire(&mut self, now: Nanos) {
        if self.latest().is_some_and(|latest| now.saturating_sub(latest) >= tuning::FORGET_AFTER) {
            self.clear();
        }
    }

    fn forget(&mut self, mut calls: u64) {
        while calls > 0
            && let Some(oldest) = self.runs.front_mut()
        {
            let part = u32::try_from(calls).unwrap_or(u32::MAX).min(oldest.calls);
            self.tally.subtract(Tally::of(part.into(), oldest.failed, oldest.slow));
            calls -= u64::from(part);
            oldest.calls -= part;
            if oldest.calls == 0 {
                self.runs.pop_front();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_plain_list_of_calls() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut window, mut list, mut size) = (LastCalls::new(10), Vec::new(), 10);
        for _ in 0..2000 {
            if random.u8(..20) == 0 {
                size = random.u8(1..20);
                window.resize(size.into());
            } else {
                let (calls, failed, slow) = (random.u8(1..15), random.bool(), random.bool());
                window.record(Tally::of(calls.into(), failed, slow), 0);
                list.extend((0..calls).map(|_| Tally::of(1, failed, slow)));
            }
            list.drain(..list.len().saturating_sub(size.into()));
            let mut expected = Tally::default();
            for &call in &list {
                expected.add(call);
            }
            assert_eq!(window.tally(), expected);
        }
    }

    #[test]
    fn calls_are_forgotten_an_hour_after_the_latest() {
        let mut window = LastCalls::new(10);
        window.record(Tally::of(3, true, false), 0);
        window.record(Tally::of(1, false, false), 3000 * SECOND);
        window.expire(6600 * SECOND - 1);
        assert_eq!(window.tally().calls, 4);
        window.expire(6600 * SECOND);
        assert_eq!((window.tally(), window.latest()), (Tally::default(), None));
    }
}
