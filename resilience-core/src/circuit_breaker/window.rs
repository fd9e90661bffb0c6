//! The recent calls over which rates are judged.

use std::collections::VecDeque;

use super::CircuitBreakerSettings;
use crate::clock::{Nanos, SECOND};
use crate::settings::Window;
use crate::state::Reason;

/// Some calls, and how many of them failed or were slow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Tally {
    pub(super) calls: u64,
    pub(super) failures: u64,
    pub(super) slow: u64,
}

impl Tally {
    pub(super) fn one(failed: bool, slow: bool) -> Self {
        Self { calls: 1, failures: failed.into(), slow: slow.into() }
    }

    pub(super) fn is_clean(self) -> bool {
        self.failures == 0 && self.slow == 0
    }

    pub(super) fn add(&mut self, other: Self) {
        self.calls += other.calls;
        self.failures += other.failures;
        self.slow += other.slow;
    }

    fn subtract(&mut self, other: Self) {
        self.calls -= other.calls;
        self.failures -= other.failures;
        self.slow -= other.slow;
    }

    /// The rate that these calls reach, if any. There must be at least one call.
    pub(super) fn breach(self, settings: &CircuitBreakerSettings) -> Option<Reason> {
        let Self { calls, failures, slow } = self;
        let reaches = |count: u64, percent: u32| count * 100 >= calls * u64::from(percent);
        if reaches(failures, settings.failure_rate) {
            Some(Reason::FailureRate { failures, calls })
        } else if settings.slow_call.is_some() && reaches(slow, settings.slow_call_rate) {
            Some(Reason::SlowCallRate { slow, calls })
        } else {
            None
        }
    }
}

/// A window that slides along positions: calls for a count window, seconds for a time window.
///
/// A count window stores only its bad calls, so any run of successes is added in one step.
#[derive(Debug)]
pub(super) struct SlidingWindow {
    shape: Window,
    position: u64,
    entries: VecDeque<(u64, Tally)>,
    stored: Tally,
}

impl SlidingWindow {
    /// A window that grows with use, or with `is_reserved` one in which no healthy call allocates.
    pub(super) fn new(shape: Window, is_reserved: bool) -> Self {
        let capacity = match shape {
            Window::Time(time) if is_reserved => {
                usize::try_from(time.as_secs()).unwrap_or_default()
            }
            _ => 0,
        };
        let entries = VecDeque::with_capacity(capacity);
        Self { shape, position: 0, entries, stored: Tally::default() }
    }

    pub(super) fn clear(&mut self) {
        self.position = 0;
        self.entries.clear();
        self.stored = Tally::default();
    }

    pub(super) fn tally(&self) -> Tally {
        match self.shape {
            Window::Calls(size) => Tally { calls: self.position.min(size.into()), ..self.stored },
            Window::Time(_) => self.stored,
        }
    }

    /// When time alone can next change the window.
    pub(super) fn next_expiry(&self) -> Nanos {
        match self.shape {
            Window::Calls(_) => Nanos::MAX,
            Window::Time(_) => (self.position + 1) * SECOND,
        }
    }

    pub(super) fn record(&mut self, call: Tally, now: impl Fn() -> Nanos) {
        if let Window::Calls(size) = self.shape {
            self.slide_to(self.position + 1, size.into());
            if call.is_clean() {
                return;
            }
        }
        self.expire(now);
        self.stored.add(call);
        match self.entries.back_mut() {
            Some((position, tally)) if *position == self.position => tally.add(call),
            _ => self.entries.push_back((self.position, call)),
        }
    }

    /// Adds a run of successes that ended while [`Self::next_expiry`] gave `expiry`.
    pub(super) fn record_earlier(&mut self, successes: u64, expiry: Nanos) {
        if let Window::Calls(size) = self.shape {
            return self.slide_to(self.position + successes, size.into());
        }
        // The call that led to the run made this entry, which is gone only if its second is.
        let second = expiry / SECOND - 1;
        if let Ok(index) = self.entries.binary_search_by_key(&second, |&(second, _)| second) {
            self.entries[index].1.calls += successes;
            self.stored.calls += successes;
        }
    }

    /// Forgets the seconds that have left a time window.
    pub(super) fn expire(&mut self, now: impl Fn() -> Nanos) {
        if let Window::Time(time) = self.shape {
            self.slide_to(self.position.max(now() / SECOND), time.as_secs());
        }
    }

    fn slide_to(&mut self, position: u64, length: u64) {
        self.position = position;
        while let Some(&(oldest, tally)) = self.entries.front()
            && oldest + length <= position
        {
            self.stored.subtract(tally);
            self.entries.pop_front();
        }
    }
}
