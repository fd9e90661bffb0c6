//! How long a breaker's timed calls have taken in the last minute, for people to read.
//!
//! No decision depends on it. Unlike `latency_stats`, it includes failed and dropped calls, and it
//! forgets. Otherwise the figures of a healthy past would say that all is well during a hang.

use std::time::Duration;

use tokio::time::Instant;

use crate::algorithm::histogram::Histogram;

/// The minute moves on a slice at a time, so a call is forgotten after 50 to 60 seconds.
const SLICE: Duration = Duration::from_secs(10);
const SLICES: usize = 6;

#[derive(Debug)]
pub(super) struct RecentLatency {
    /// Newest first.
    slices: [Histogram; SLICES],
    slice_ends: Instant,
    /// The start of a call that is still running, and since which no call was answered.
    unanswered: Option<Instant>,
}

impl RecentLatency {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            slices: std::array::from_fn(|_| Histogram::new()),
            slice_ends: now + SLICE,
            unanswered: None,
        }
    }

    pub(super) fn begin(&mut self, began: Instant) {
        self.unanswered.get_or_insert(began);
    }

    /// A call with no answer would have taken longer still, but this is as much as is known.
    pub(super) fn end(&mut self, began: Instant, took: Duration, is_answer: bool) {
        self.unanswered.take_if(|oldest| is_answer || *oldest == began);
        self.advance(began + took);
        self.slices[0].add(crate::util::clock::nanos(took));
    }

    /// The median and the 99th percentile. A call that hangs never ends, so its wait stands in.
    pub(super) fn read(&mut self, now: Instant) -> (Option<Duration>, Option<Duration>) {
        self.advance(now);
        let waited = self.unanswered.map(|began| now - began);
        let [median, tail] = [50, 99].map(|percent| {
            Histogram::percentile_of(&self.slices, percent).map(Duration::from_nanos)
        });
        (median.or(waited), tail.max(waited))
    }

    fn advance(&mut self, now: Instant) {
        for _ in 0..SLICES {
            if now < self.slice_ends {
                return;
            }
            self.slices.rotate_right(1);
            self.slices[0] = Histogram::new();
            self.slice_ends += SLICE;
        }
        // All are empty now, so the next can begin at any time.
        self.slice_ends = now + SLICE;
    }
}
