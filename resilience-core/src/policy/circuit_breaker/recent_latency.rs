//! How long a breaker's timed calls have taken in the last one to two minutes, for people to read.
//!
//! No decision depends on it. Unlike `latency_stats`, it includes failed and dropped calls, and it
//! forgets. Otherwise the figures of a healthy past would say that all is well during a hang.

use std::mem;
use std::time::Duration;

use tokio::time::Instant;

use crate::algorithm::histogram::Histogram;

const MINUTE: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(super) struct RecentLatency {
    this_minute: Histogram,
    last_minute: Histogram,
    minute_ends: Instant,
    /// The start of a call that is still running, and since which no call was answered.
    unanswered: Option<Instant>,
}

impl RecentLatency {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            this_minute: Histogram::new(),
            last_minute: Histogram::new(),
            minute_ends: now + MINUTE,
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
        self.this_minute.add(crate::util::clock::nanos(took));
    }

    /// The median and the 99th percentile. A call that hangs never ends, so its wait stands in.
    pub(super) fn read(&mut self, now: Instant) -> (Option<Duration>, Option<Duration>) {
        self.advance(now);
        let waited = self.unanswered.map(|began| now - began);
        let [median, tail] = [50, 99].map(|percent| {
            self.this_minute.percentile_with(&self.last_minute, percent).map(Duration::from_nanos)
        });
        (median.or(waited), tail.max(waited))
    }

    fn advance(&mut self, now: Instant) {
        if now < self.minute_ends {
            return;
        }
        self.last_minute = mem::replace(&mut self.this_minute, Histogram::new());
        self.minute_ends += MINUTE;
        if now >= self.minute_ends {
            (self.last_minute, self.minute_ends) = (Histogram::new(), now + MINUTE);
        }
    }
}
