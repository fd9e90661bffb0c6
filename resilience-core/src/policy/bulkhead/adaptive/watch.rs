//! Looks for harm that a limit could prevent. Lateness alone is none: a refusal is worse than a wait.

use super::baseline::Baseline;
use super::cohort::{Cohort, Fate};
use super::ending::Ending;
use super::late_answers::LateAnswers;
use super::trend::Trend;
use crate::util::clock::Nanos;

/// Fewer calls in flight are no queue, however they fare.
const CROWD: u64 = 8;

#[derive(Clone, Copy, Debug)]
pub(super) enum Harm {
    /// Calls queue up. So many in flight are enough to keep the dependency busy.
    Queue(u64),
    /// Calls keep coming, none is answered, and they are about to use up `max`. So many hang.
    Hang(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Arrival {
    Admitted,
    HeldBack,
}

#[derive(Debug, Default)]
pub(super) struct Watch {
    cohort: Cohort,
    /// Present while cohorts are late.
    trend: Option<Trend>,
    /// Only a server's are counted.
    late_answers: LateAnswers,
    /// Until then a queue is known, and lateness shows that it is still there.
    relapse_until: Nanos,
    /// An answer has taken so long under the last limit, whose refusals leave gaps between answers.
    patience: Nanos,
    /// The call that has come since the last review.
    arrival: Option<Arrival>,
    last_event: Nanos,
    /// The first call since the latest answer.
    unanswered_since: Option<Nanos>,
}

impl Watch {
    pub(super) fn after(moment: Nanos) -> Self {
        Self { cohort: Cohort::after(moment), last_event: moment, ..Self::default() }
    }

    pub(super) fn after_a_limit(moment: Nanos, patience: Nanos, relapse_until: Nanos) -> Self {
        Self { relapse_until, patience, ..Self::after(moment) }
    }

    pub(super) fn join(&mut self, began: Nanos, late: Nanos, now: Nanos) {
        self.arrive(Arrival::Admitted, late, now);
        self.cohort.join(began);
        self.unanswered_since.get_or_insert(now);
    }

    pub(super) fn hold_back(&mut self, late: Nanos, now: Nanos) {
        self.arrive(Arrival::HeldBack, late, now);
    }

    fn arrive(&mut self, arrival: Arrival, late: Nanos, now: Nanos) {
        // After a lull the evidence is old, and nothing is piling up.
        let lull = self.trend.map_or(late, Trend::latency);
        if now.saturating_sub(self.last_event) > lull {
            self.cohort = Cohort::after(self.last_event);
            (self.trend, self.unanswered_since) = (None, None);
        }
        (self.arrival, self.last_event) = (Some(arrival), now);
    }

    pub(super) fn end(&mut self, began: Nanos, ending: Ending, baseline: &Baseline, now: Nanos) {
        self.cohort.end(began, now.saturating_sub(began), ending, baseline);
        self.last_event = now;
        if ending.is_answer() {
            self.unanswered_since = None;
        }
    }

    /// Hears that a server has served a request, besides its [end](Self::end).
    pub(super) fn hear(&mut self, took: Nanos, late: Nanos, now: Nanos) {
        self.late_answers.hear(took, late, now);
    }

    pub(super) fn has_late_answers(&self) -> bool {
        !self.late_answers.is_empty()
    }

    /// Moves on to the next cohort if it can. Harm is found only as a call comes: calls that end
    /// together leave nothing to limit.
    pub(super) fn review(
        &mut self,
        (in_flight, max): (u64, u64),
        is_inbound: bool,
        late: Nanos,
        now: Nanos,
    ) -> Option<Harm> {
        let fate = self.cohort.fate(late);
        let enough = self.trend.map_or(in_flight, Trend::start).min(in_flight).max(CROWD);
        match fate {
            Some(Fate::Lost) if self.arrival.is_none() => return None,
            Some(fate) => self.follow(fate, in_flight, now),
            // A wait counts only while older calls are answered, or a jump would look like a queue.
            None if self.unanswered_since.is_none() && self.arrival.is_none() => {
                let waited = self.cohort.waited(now);
                self.trend =
                    self.trend.map(|it| it.risen(&self.cohort, waited, in_flight).unwrap_or(it));
            }
            None => {}
        }
        let arrival = self.arrival.take()?;
        if in_flight < CROWD || is_inbound && !self.late_answers.are_proof(late, now) {
            return None;
        }
        let is_queue = fate == Some(Fate::Lost)
            || self.trend.is_some_and(|trend| trend.is_queue() || arrival == Arrival::HeldBack)
            || now < self.relapse_until;
        let silence = self.unanswered_since.map_or(0, |since| now.saturating_sub(since));
        if is_queue {
            Some(Harm::Queue(enough))
        } else {
            (!is_inbound && silence >= late.max(self.patience) && in_flight >= max / 2)
                .then_some(Harm::Hang(in_flight))
        }
    }

    fn follow(&mut self, fate: Fate, in_flight: u64, now: Nanos) {
        let cohort = std::mem::replace(&mut self.cohort, Cohort::after(now));
        if fate == Fate::InTime {
            self.patience = 0;
        }
        self.trend = match (fate, self.trend) {
            (Fate::Late(latency), Some(trend)) => Some(trend.then(&cohort, latency, in_flight)),
            (Fate::Late(latency), None) => Some(Trend::from(latency, in_flight)),
            (Fate::InTime | Fate::Lost | Fate::Unknown, _) => None,
        };
    }
}
