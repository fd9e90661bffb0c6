//! The traffic of the last minutes, sampled from the counters so that calls pay nothing for it.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use tokio::task::JoinSet;
use tokio::time::{Instant, interval_at};

use super::time::{millis, since_epoch};
use super::tracker::{Look, Tracker};
use super::traffic::{self, InstanceId, TrafficReading};
use crate::admin::status_text::{Condition, Course, Trend, words};
use crate::observe::metrics::Traffic;
use crate::util::sync::Mutex;
use crate::{Registry, Snapshot};

const STEP: Duration = Duration::from_secs(5);
const STEPS_IN_A_MINUTE: usize = 12;
const STEPS_KEPT: usize = 15 * STEPS_IN_A_MINUTE;
/// A young process is not stretched over a chart's whole width.
const FEWEST_PLACES: usize = STEPS_IN_A_MINUTE;

const CONDITIONS_KEPT: usize = 10;

pub(super) struct History {
    started: SystemTime,
    steps_taken: usize,
    last_step_ended: Instant,
    series: BTreeMap<InstanceId, Series>,
}

#[derive(Default)]
struct Series {
    /// The lifetime totals at the end of the last step.
    total: Traffic,
    /// Oldest first.
    steps: VecDeque<Traffic>,
    /// Its own limit at the end of each step that had one, by that step's number. Few ever do.
    limits: BTreeMap<usize, u64>,
    /// The lifetime calls at the last look, which a step takes and each reader of the page too.
    calls_seen: u64,
    trackers: Vec<Tracker>,
    /// The conditions that it has entered, and when. Oldest first.
    conditions: VecDeque<(SystemTime, &'static Condition)>,
}

/// An instance's last minute.
pub(super) struct Lately {
    pub(super) minute: Traffic,
    pub(super) trends: Vec<Trend>,
    /// These go further back.
    pub(super) conditions: VecDeque<(SystemTime, &'static Condition)>,
}

impl Series {
    fn starting_at(TrafficReading { total, watched, .. }: TrafficReading) -> Self {
        let trackers = watched.into_iter().map(Tracker::starting_at).collect();
        Self { total, calls_seen: total.calls, trackers, ..Self::default() }
    }

    /// Its traffic in the last minute's steps, and from then up to `total`.
    fn last_minute(&self, total: Traffic) -> Traffic {
        let steps = self.steps.iter().rev().take(STEPS_IN_A_MINUTE).copied();
        steps.fold(total.since(self.total), Traffic::plus)
    }

    fn look_at(&mut self, reading: &TrafficReading, step: usize, time: Instant) -> Look {
        let calls = reading.total.calls.max(self.calls_seen);
        let new_calls = calls - std::mem::replace(&mut self.calls_seen, calls);
        let oldest_step = step.saturating_sub(STEPS_IN_A_MINUTE);
        let look = Look { time, step, oldest_step, calls, new_calls };
        self.trackers.resize_with(reading.watched.len(), Tracker::default);
        for (tracker, &total) in self.trackers.iter_mut().zip(&reading.watched) {
            tracker.observe(total, look);
        }
        look
    }

    fn trends(&self, look: Look, minute: Traffic) -> Vec<Trend> {
        self.trackers.iter().map(|tracker| tracker.trend(look, minute.calls)).collect()
    }

    fn note_condition(&mut self, reading: &TrafficReading, look: Look) {
        // The last one is the calm one, in which it starts.
        let Some(calm) = reading.conditions.last() else { return };
        let trends = self.trends(look, self.last_minute(reading.total));
        let applies =
            |it: &&Condition| it.counter.is_some_and(|at| trends[at].course() == Course::Ongoing);
        let condition = reading.conditions.iter().find(applies).unwrap_or(calm);
        if condition != self.conditions.back().map_or(calm, |&(_, latest)| latest) {
            if self.conditions.len() == CONDITIONS_KEPT {
                self.conditions.pop_front();
            }
            self.conditions.push_back((SystemTime::now(), condition));
        }
    }

    /// The steps with these numbers, counted from 1, unless it was idle in all of them.
    fn columns(&self, numbers: Range<usize>, last_step: usize) -> Option<Columns> {
        let step = |number: usize| {
            let at = self.steps.len().checked_sub(1 + last_step - number);
            at.map_or_else(Traffic::default, |at| self.steps[at])
        };
        let steps = numbers.clone().map(step);
        let has_limit = self.limits.range(numbers.clone()).next().is_some();
        let is_busy = has_limit || steps.clone().any(|step| step.calls > 0 || step.intervened > 0);
        let limit = |number| self.limits.get(&number).copied().unwrap_or(0);
        is_busy.then(|| Columns {
            calls: steps.clone().map(|step| step.calls).collect(),
            failed: steps.clone().map(|step| step.failed).collect(),
            intervened: steps.map(|step| step.intervened).collect(),
            own_limit: has_limit.then(|| numbers.map(limit).collect()),
        })
    }
}

impl History {
    /// A history that a new task in `tasks` keeps up to date.
    pub(super) fn record(registry: Registry, tasks: &mut JoinSet<()>) -> Arc<Mutex<Self>> {
        let series = traffic::readings(&registry.snapshot())
            .map(|reading| (reading.id, Series::starting_at(reading)))
            .collect();
        let (started, last_step_ended) = (SystemTime::now(), Instant::now());
        let history = Self { started, steps_taken: 0, last_step_ended, series };
        let history = Arc::new(Mutex::new(history));

        let recorded = Arc::clone(&history);
        // Missed ticks come in a burst, which keeps each step at its place in time.
        let mut ticks = interval_at(Instant::now() + STEP, STEP);
        tasks.spawn(async move {
            loop {
                ticks.tick().await;
                let snapshot = registry.snapshot();
                recorded.lock().add_step(&snapshot);
            }
        });
        history
    }

    fn add_step(&mut self, snapshot: &Snapshot) {
        let (step, now) = (self.steps_taken, Instant::now());
        self.steps_taken += 1;
        self.last_step_ended += STEP;
        for reading in traffic::readings(snapshot) {
            let series = self.series.entry(reading.id).or_default();
            let look = series.look_at(&reading, step, now);
            series.note_condition(&reading, look);
            if series.steps.len() == STEPS_KEPT {
                series.steps.pop_front();
            }
            series.steps.reserve_exact(STEPS_KEPT - series.steps.len());
            series.steps.push_back(reading.total.since(series.total));
            series.total = reading.total;
            series.limits.retain(|step, _| step + STEPS_KEPT > self.steps_taken);
            series.limits.extend(reading.own_limit.map(|limit| (self.steps_taken, limit)));
        }
    }

    /// Each instance's last minute up to `now`. Looking between the steps shows a recovery sooner.
    pub(super) fn lately(&mut self, now: &Snapshot) -> HashMap<InstanceId, Lately> {
        let time = Instant::now();
        let lately = traffic::readings(now).map(|reading| {
            let series = self.series.entry(reading.id).or_default();
            let look = series.look_at(&reading, self.steps_taken, time);
            let minute = series.last_minute(reading.total);
            let conditions = series.conditions.clone();
            (reading.id, Lately { minute, trends: series.trends(look, minute), conditions })
        });
        lately.collect()
    }

    /// When the router was built, which stands for the start of the service, and how long ago that was.
    pub(super) fn start(&self) -> (SystemTime, Duration) {
        let steps = STEP * u32::try_from(self.steps_taken).unwrap_or(u32::MAX);
        (self.started, steps + self.last_step_ended.elapsed())
    }

    pub(super) fn axis(&self) -> Axis {
        let places = self.steps_taken.clamp(FEWEST_PLACES, STEPS_KEPT);
        Axis {
            last_step: self.steps_taken,
            places,
            step_ms: millis(STEP),
            ended_ago_ms: millis(self.last_step_ended.elapsed()),
            span: words::span(STEP * u32::try_from(places).unwrap_or(u32::MAX)),
        }
    }

    pub(super) fn chart(&self, instance: InstanceId, axis: &Axis) -> Option<Columns> {
        let numbers = axis.last_step.saturating_sub(axis.places) + 1..axis.last_step + 1;
        self.series.get(&instance)?.columns(numbers, self.steps_taken)
    }

    pub(super) fn after(&self, step: usize) -> Excerpt {
        let steps = self.steps_taken.saturating_sub(step).min(STEPS_KEPT);
        let numbers = self.steps_taken - steps + 1..self.steps_taken + 1;
        let instances = self.series.iter().filter_map(|(&(policy, name), series)| {
            let columns = series.columns(numbers.clone(), self.steps_taken)?;
            Some(NamedColumns { policy: policy.as_str(), name, columns })
        });
        Excerpt {
            started_ms: millis(since_epoch(self.started)),
            step_ms: millis(STEP),
            steps_kept: STEPS_KEPT,
            last_step: self.steps_taken,
            steps,
            instances: instances.collect(),
        }
    }
}

/// The time that all charts of one view share.
#[derive(Serialize)]
pub(super) struct Axis {
    #[serde(skip)]
    last_step: usize,
    /// How many steps a chart has room for. The newest is at its right edge.
    places: usize,
    step_ms: u64,
    ended_ago_ms: u64,
    span: String,
}

#[derive(Serialize)]
pub(super) struct Excerpt {
    started_ms: u64,
    step_ms: u64,
    steps_kept: usize,
    last_step: usize,
    /// The length of every column.
    steps: usize,
    /// Those that had calls or a limit of their own in these steps.
    instances: Vec<NamedColumns>,
}

#[derive(Serialize)]
struct NamedColumns {
    policy: &'static str,
    name: &'static str,
    #[serde(flatten)]
    columns: Columns,
}

#[derive(Serialize)]
pub(super) struct Columns {
    calls: Vec<u64>,
    failed: Vec<u64>,
    intervened: Vec<u64>,
    /// Zero for a step that ended with none.
    #[serde(skip_serializing_if = "Option::is_none")]
    own_limit: Option<Vec<u64>>,
}
