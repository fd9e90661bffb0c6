//! Looks for harm that a limit could prevent, while no limit is in force.
//!
//! Lateness alone is no harm, because a refusal is worse than a wait. The detector follows one cohort
//! of calls after another, and reports harm when:
//!
//! - late cohorts form a [trend](QueueTrend) that only a growing queue explains;
//! - a cohort is late while `max` holds calls back;
//! - half of a cohort is lost; or
//! - no call is answered, and hung calls are about to use up `max`.

use super::baseline::Baseline;
use super::cohort::{Cohort, CohortResult};
use super::late_answers::LateAnswers;
use super::signal::LoadSignal;
use super::trend::QueueTrend;
use super::tuning::{FEWEST_IN_FLIGHT, LOSSES_IGNORED_FOR};
use crate::util::clock::Nanos;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Harm {
    /// Calls queue up. `enough` calls in flight would keep the dependency busy.
    Queue { enough: u64 },
    /// Calls keep coming, none is answered, and the `calls` in flight are about to use up `max`.
    Hang { calls: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Arrival {
    Admitted,
    HeldBack,
}

#[derive(Debug, Default)]
pub(super) struct Detector {
    cohort: Cohort,
    /// Present while cohorts are late.
    trend: Option<QueueTrend>,
    /// Counted only on a server.
    late_answers: LateAnswers,
    /// Until then a queue is known, and lateness shows that it is still there.
    queue_expected_until: Nanos,
    /// Until then lost calls are no sign of a queue, because a limit did not stop them.
    losses_ignored_until: Nanos,
    /// Whether a call was lost since the latest answer in time.
    has_new_loss: bool,
    /// How long answers took under the last limit. Its refusals leave gaps between later answers.
    expected_gap: Nanos,
    /// The call that has come since the last review.
    arrival: Option<Arrival>,
    last_event: Nanos,
    /// When the first call since the latest answer began.
    unanswered_since: Option<Nanos>,
}

impl Detector {
    /// A detector that judges only the calls that begin after `moment`.
    pub(super) fn after(moment: Nanos) -> Self {
        Self { cohort: Cohort::after(moment), last_event: moment, ..Self::default() }
    }

    pub(super) fn expect_queue_until(&mut self, moment: Nanos) {
        self.queue_expected_until = moment;
    }

    pub(super) fn expect_answers_after(&mut self, gap: Nanos) {
        self.expected_gap = gap;
    }

    pub(super) fn ignore_losses(&mut self, now: Nanos) {
        self.losses_ignored_until = now.saturating_add(LOSSES_IGNORED_FOR);
    }

    pub(super) fn begin(&mut self, began: Nanos, late: Nanos, now: Nanos) {
        self.arrive(Arrival::Admitted, late, now);
        self.cohort.join(began);
        self.unanswered_since.get_or_insert(now);
    }

    pub(super) fn hold_back(&mut self, late: Nanos, now: Nanos) {
        self.arrive(Arrival::HeldBack, late, now);
    }

    fn arrive(&mut self, arrival: Arrival, late: Nanos, now: Nanos) {
        // After a lull the evidence is old, and nothing is piling up.
        let lull = self.trend.map_or(late, QueueTrend::latency);
        if now.saturating_sub(self.last_event) > lull {
            self.cohort = Cohort::after(self.last_event);
            (self.trend, self.unanswered_since) = (None, None);
        }
        (self.arrival, self.last_event) = (Some(arrival), now);
    }

    pub(super) fn end(
        &mut self,
        began: Nanos,
        signal: LoadSignal,
        baseline: &Baseline,
        now: Nanos,
    ) {
        let took = now.saturating_sub(began);
        self.cohort.end(began, took, signal);
        self.last_event = now;
        if signal.is_answer() {
            self.unanswered_since = None;
        }
        // Losses stay ignored while they go on beside answers in time. If the answers stop, the
        // losses may have a new cause, so a limit gets another try.
        self.has_new_loss |= signal == LoadSignal::Lost;
        let is_in_time = signal == LoadSignal::Served && took <= baseline.late();
        if is_in_time && std::mem::take(&mut self.has_new_loss) && now < self.losses_ignored_until {
            self.ignore_losses(now);
        }
    }

    /// Records that a server has served a request. Call it besides [`Self::end`].
    pub(super) fn record_server_answer(&mut self, took: Nanos, late: Nanos, now: Nanos) {
        self.late_answers.record(took, late, now);
    }

    pub(super) fn has_late_answers(&self) -> bool {
        !self.late_answers.is_empty()
    }

    /// Moves on to the next cohort if it can. It finds harm only when a call arrives, because calls
    /// that end together leave nothing to limit.
    pub(super) fn review(
        &mut self,
        (in_flight, max): (u64, u64),
        is_inbound: bool,
        late: Nanos,
        now: Nanos,
    ) -> Option<Harm> {
        let result = self.cohort.result(late);
        let before_queue = self.trend.map_or(in_flight, QueueTrend::start);
        match result {
            Some(CohortResult::Lost) if self.arrival.is_none() => return None,
            Some(result) => self.next_cohort(result, in_flight, now),
            // A wait counts only while older calls are answered, or a jump would look like a queue.
            None if self.unanswered_since.is_none() && self.arrival.is_none() => {
                let waited = self.cohort.waited(now);
                self.trend =
                    self.trend.map(|it| it.risen(&self.cohort, waited, in_flight).unwrap_or(it));
            }
            None => {}
        }
        let arrival = self.arrival.take()?;
        if in_flight < FEWEST_IN_FLIGHT || is_inbound && !self.late_answers.are_proof(late, now) {
            return None;
        }
        let is_queue = result == Some(CohortResult::Lost) && now >= self.losses_ignored_until
            || self.trend.is_some_and(|trend| trend.is_queue() || arrival == Arrival::HeldBack)
            || now < self.queue_expected_until;
        if is_queue {
            return Some(Harm::Queue { enough: before_queue.clamp(FEWEST_IN_FLIGHT, in_flight) });
        }
        let silence = self.unanswered_since.map_or(0, |since| now.saturating_sub(since));
        let is_hang = silence >= late.max(self.expected_gap) && in_flight >= max / 2;
        (is_hang && !is_inbound).then_some(Harm::Hang { calls: in_flight })
    }

    fn next_cohort(&mut self, result: CohortResult, in_flight: u64, now: Nanos) {
        let cohort = std::mem::replace(&mut self.cohort, Cohort::after(now));
        if result == CohortResult::InTime {
            self.expected_gap = 0;
        }
        self.trend = match (result, self.trend) {
            (CohortResult::Late(took), Some(trend)) => Some(trend.then(&cohort, took, in_flight)),
            (CohortResult::Late(took), None) => Some(QueueTrend::from(took, in_flight)),
            (CohortResult::InTime | CohortResult::Lost | CohortResult::Unknown, _) => None,
        };
    }
}
