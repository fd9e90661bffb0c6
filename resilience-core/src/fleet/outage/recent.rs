//! One replica's recent calls through one breaker, as it reports them in a vote.

use std::collections::VecDeque;

use serde::Serialize;

use crate::util::clock::{Nanos, SECOND};

/// The fleet is evaluated on the shortest of these in which it made `min_calls`.
const SPANS: [Nanos; 3] = [2 * SECOND, 10 * SECOND, 60 * SECOND];
/// A replica with a call in this time has traffic, though a shorter span is evaluated.
const TRAFFIC: Nanos = 10 * SECOND;

/// All calls, and those of them that failed.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(super) struct Calls(pub(super) u64, pub(super) u64);

pub(super) type Spans = [Calls; SPANS.len()];

#[derive(Debug, Default)]
pub(super) struct Recent {
    /// Those of the longest span, oldest first.
    calls: VecDeque<(Nanos, Calls)>,
    /// A healthy replica counts its calls only once another votes. If it had to wait for one to have a say,
    /// a few busy replicas would outvote many quiet ones.
    traffic_until: Nanos,
}

impl Recent {
    pub(super) fn add(&mut self, calls: Calls, now: Nanos) {
        if calls.0 > 0 {
            self.calls.push_back((now, calls));
            self.note_traffic(now);
        }
        while self.calls.front().is_some_and(|&(at, _)| now - at >= SPANS[2]) {
            self.calls.pop_front();
        }
    }

    pub(super) fn note_traffic(&mut self, at: Nanos) {
        self.traffic_until = self.traffic_until.max(at + TRAFFIC);
    }

    pub(super) fn has_traffic(&self, now: Nanos) -> bool {
        now < self.traffic_until
    }

    pub(super) fn forget_outcomes(&mut self) {
        self.calls.clear();
    }

    pub(super) fn has_failures(&self) -> bool {
        self.calls.iter().any(|(_, calls)| calls.1 > 0)
    }

    pub(super) fn spans(&self, now: Nanos) -> Spans {
        SPANS.map(|span| {
            let within = self.calls.iter().rev().take_while(|&&(at, _)| now - at < span);
            within.fold(Calls::default(), |sum, (_, calls)| Calls(sum.0 + calls.0, sum.1 + calls.1))
        })
    }
}
