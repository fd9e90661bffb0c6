//! The last so many calls, as runs of calls that ended alike. Any run of successes is one step.

use std::collections::VecDeque;

use super::tally::Tally;
use crate::util::clock::{Nanos, SECOND};

/// In seconds: a call this old says nothing any more, if a success has followed it.
const OUTLIVED: u32 = 600;
/// After this long without a call, none says anything.
const IDLE: u32 = 3600;
/// A run ends with its period, so that its first calls do not stay young with its last. Successes
/// that linger a little do no harm, and fewer runs keep a key small.
const BAD_PERIOD: u32 = 10;
const CLEAN_PERIOD: u32 = 150;
/// The most runs that successes alone can make.
const HEALTHY_RUNS: usize = (OUTLIVED / CLEAN_PERIOD) as usize + 2;

#[derive(Clone, Copy, Debug)]
struct Run {
    calls: u32,
    /// The second of its last call.
    ended: u32,
    failed: bool,
    slow: bool,
}

impl Run {
    fn is_clean(self) -> bool {
        !self.failed && !self.slow
    }
}

#[derive(Debug)]
pub(super) struct LastCalls {
    size: u32,
    /// Oldest first.
    runs: VecDeque<Run>,
    clean_runs: u32,
    tally: Tally,
}

impl LastCalls {
    /// One that is never told the time makes a single run of all successes.
    pub(super) fn new(size: u32, is_dated: bool) -> Self {
        let runs = VecDeque::with_capacity(if is_dated { HEALTHY_RUNS } else { 1 });
        Self { size, runs, clean_runs: 0, tally: Tally::default() }
    }

    pub(super) fn tally(&self) -> Tally {
        self.tally
    }

    /// Rounded down to a second.
    pub(super) fn latest(&self) -> Option<Nanos> {
        self.runs.back().map(|run| Nanos::from(run.ended) * SECOND)
    }

    pub(super) fn clear(&mut self) {
        self.runs.clear();
        (self.clean_runs, self.tally) = (0, Tally::default());
    }

    pub(super) fn resize(&mut self, size: u32) {
        self.size = size;
        self.forget(self.tally.calls.saturating_sub(size.into()));
    }

    /// Adds calls that all ended alike.
    pub(super) fn record(&mut self, alike: Tally, now: Nanos) {
        let calls = u32::try_from(alike.calls).unwrap_or(u32::MAX).min(self.size);
        let new =
            Run { calls, ended: seconds(now), failed: alike.failures > 0, slow: alike.slow > 0 };
        self.forget((self.tally.calls + u64::from(calls)).saturating_sub(self.size.into()));
        self.tally.add(Tally::of(calls.into(), new.failed, new.slow));
        let period = if new.is_clean() { CLEAN_PERIOD } else { BAD_PERIOD };
        match self.runs.back_mut() {
            Some(run)
                if (run.failed, run.slow) == (new.failed, new.slow)
                    && run.ended / period >= new.ended / period =>
            {
                (run.calls, run.ended) = (run.calls + calls, run.ended.max(new.ended));
            }
            _ => {
                self.runs.push_back(new);
                self.clean_runs += u32::from(new.is_clean());
            }
        }
    }

    /// Forgets the calls that are too old to say anything.
    pub(super) fn expire(&mut self, now: Nanos) {
        let age = |run: &Run| seconds(now).saturating_sub(run.ended);
        if self.runs.back().is_some_and(|last| age(last) >= IDLE) {
            self.clear();
        }
        while let Some(&oldest) = self.runs.front()
            && age(&oldest) >= OUTLIVED
            && self.clean_runs > u32::from(oldest.is_clean())
        {
            self.forget(oldest.calls.into());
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
                self.clean_runs -= u32::from(oldest.is_clean());
                self.runs.pop_front();
            }
        }
    }
}

fn seconds(moment: Nanos) -> u32 {
    u32::try_from(moment / SECOND).unwrap_or(u32::MAX)
}
