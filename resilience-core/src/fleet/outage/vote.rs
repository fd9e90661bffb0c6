//! Whether the replicas' recent calls open a breaker everywhere.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::fleet::notice::Evidence;
use crate::fleet::time::Time;

/// The fleet is judged on the shortest of these in which it made `min_calls`.
const SPANS: [Duration; 3] =
    [Duration::from_secs(2), Duration::from_secs(10), Duration::from_secs(60)];
/// A replica with a call in this time has traffic, though a shorter span is judged.
const TRAFFIC: Duration = Duration::from_secs(10);
/// An older report is that of a replica which has lost touch.
pub(super) const REPORT_LASTS: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub(super) struct VoteRule {
    pub(super) min_calls: u32,
    pub(super) failure_rate: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Calls {
    all: u32,
    failed: u32,
}

impl Calls {
    fn plus(self, other: Self) -> Self {
        Self {
            all: self.all.saturating_add(other.all),
            failed: self.failed.saturating_add(other.failed),
        }
    }

    fn reach(self, rule: VoteRule) -> bool {
        self.failed > 0
            && u64::from(self.failed) * 100 >= u64::from(self.all) * u64::from(rule.failure_rate)
    }
}

/// One replica's calls.
#[derive(Debug, Default)]
pub(super) struct Recent {
    /// Those of the longest span, oldest first.
    calls: VecDeque<(Time, Calls)>,
    /// A healthy replica counts its calls only once another votes. If it had to wait for one to be heard,
    /// a few busy replicas would outvote many quiet ones.
    traffic_until: Time,
}

impl Recent {
    pub(super) fn add(&mut self, all: u64, failed: u64, now: Time) {
        let [all, failed] = [all, failed].map(|count| count.try_into().unwrap_or(u32::MAX));
        if all > 0 {
            self.calls.push_back((now, Calls { all, failed }));
            self.note_traffic(Duration::ZERO, now);
        }
        while self.calls.front().is_some_and(|&(at, _)| now - at >= SPANS[2]) {
            self.calls.pop_front();
        }
    }

    /// A call came so long `ago`.
    pub(super) fn note_traffic(&mut self, ago: Duration, now: Time) {
        self.traffic_until = self.traffic_until.max(now + TRAFFIC.saturating_sub(ago));
    }

    pub(super) fn forget_outcomes(&mut self) {
        self.calls.clear();
    }

    pub(super) fn has_failures(&self) -> bool {
        self.calls.iter().any(|(_, calls)| calls.failed > 0)
    }

    /// A replica that `is_succeeding` as usual reports no failures, as they may all be one caller's.
    pub(super) fn report(
        &self,
        is_tripped: bool,
        is_succeeding: bool,
        recovered_at: Time,
        now: Time,
    ) -> VoteReport {
        let within = |span| {
            let calls = self.calls.iter().rev().take_while(|&&(at, _)| now - at < span);
            let calls = calls.fold(Calls::default(), |sum, &(_, calls)| sum.plus(calls));
            if is_succeeding { Calls { failed: 0, ..calls } } else { calls }
        };
        let has_traffic = now < self.traffic_until;
        VoteReport { at: now, recovered_at, is_tripped, has_traffic, spans: SPANS.map(within) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct VoteReport {
    at: Time,
    /// The latest recovery that it knows of. Calls from before that say nothing.
    recovered_at: Time,
    /// It has opened by itself, for whatever cause, and has calls to refuse.
    is_tripped: bool,
    has_traffic: bool,
    spans: [Calls; SPANS.len()],
}

impl VoteReport {
    pub(super) fn is_empty(&self) -> bool {
        !self.is_tripped && !self.has_traffic && self.spans.iter().all(|calls| calls.all == 0)
    }

    /// Whether its latest calls reach the rate, however few they are.
    pub(super) fn votes(&self, rule: VoteRule) -> bool {
        self.votes_from(0, rule)
    }

    fn votes_from(&self, span: usize, rule: VoteRule) -> bool {
        let mut spans = (span..SPANS.len()).map(|span| self.calls(span, rule));
        spans.find(|calls| calls.all > 0).is_some_and(|calls| calls.reach(rule))
    }

    /// One that has tripped makes hardly any calls, so it stands for those that it took to trip.
    fn calls(&self, span: usize, rule: VoteRule) -> Calls {
        if self.is_tripped {
            Calls { all: rule.min_calls, failed: rule.min_calls }
        } else {
            self.spans[span]
        }
    }
}

/// It opens if the pooled calls meet the rule, and at least two replicas vote, who are more than half of
/// those with traffic.
pub(super) fn tally(
    reports: &[VoteReport],
    rule: VoteRule,
    recovered_at: Time,
    now: Time,
) -> Option<Evidence> {
    let reports =
        reports.iter().filter(|it| it.recovered_at == recovered_at && now - it.at <= REPORT_LASTS);
    let pooled =
        |span| reports.clone().fold(Calls::default(), |sum, it| sum.plus(it.calls(span, rule)));
    let span = (0..SPANS.len()).find(|&span| pooled(span).all >= rule.min_calls)?;
    let with_traffic = reports.clone().filter(|it| it.has_traffic || it.calls(span, rule).all > 0);
    let [voters, replicas] =
        [with_traffic.clone().filter(|it| it.votes_from(span, rule)).count(), with_traffic.count()]
            .map(|count| u32::try_from(count).unwrap_or(u32::MAX));
    (pooled(span).reach(rule) && voters >= 2 && voters > replicas / 2)
        .then_some(Evidence { voters, replicas })
}
