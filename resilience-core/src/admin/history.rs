//! The traffic of the last minutes, sampled from the counters so that calls pay nothing for it.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use tokio::task::JoinSet;
use tokio::time::{Instant, interval_at};

use super::time::{millis, since_epoch};
use super::traffic::{self, InstanceId, Reading};
use crate::readout::Traffic;
use crate::sync::Mutex;
use crate::{Registry, Snapshot};

const STEP: Duration = Duration::from_secs(5);
const STEPS_IN_A_MINUTE: usize = 12;
const STEPS_KEPT: usize = 15 * STEPS_IN_A_MINUTE;

pub(super) struct History {
    started: SystemTime,
    steps_taken: usize,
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
}

impl Series {
    fn last(&self, steps: usize) -> impl Iterator<Item = Traffic> {
        self.steps.range(self.steps.len().saturating_sub(steps)..).copied()
    }
}

impl History {
    /// A history that a new task in `tasks` keeps up to date.
    pub(super) fn record(registry: Registry, tasks: &mut JoinSet<()>) -> Arc<Mutex<Self>> {
        let series = traffic::readings(&registry.snapshot())
            .map(|Reading { id, total, .. }| (id, Series { total, ..Series::default() }))
            .collect();
        let history = Self { started: SystemTime::now(), steps_taken: 0, series };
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
        self.steps_taken += 1;
        for Reading { id, total, own_limit } in traffic::readings(snapshot) {
            let series = self.series.entry(id).or_default();
            if series.steps.len() == STEPS_KEPT {
                series.steps.pop_front();
            }
            series.steps.reserve_exact(STEPS_KEPT - series.steps.len());
            series.steps.push_back(total.since(series.total));
            series.total = total;
            series.limits.retain(|step, _| step + STEPS_KEPT > self.steps_taken);
            series.limits.extend(own_limit.map(|limit| (self.steps_taken, limit)));
        }
    }

    /// Each instance's traffic in the last minute's steps, and from then up to `now`.
    pub(super) fn last_minute(&self, now: &Snapshot) -> HashMap<InstanceId, Traffic> {
        let recent = |Reading { id, total, .. }| match self.series.get(&id) {
            Some(series) => {
                (id, series.last(STEPS_IN_A_MINUTE).fold(total.since(series.total), Traffic::plus))
            }
            None => (id, total),
        };
        traffic::readings(now).map(recent).collect()
    }

    pub(super) fn after(&self, step: usize) -> Excerpt {
        let steps = self.steps_taken.saturating_sub(step).min(STEPS_KEPT);
        let numbers = self.steps_taken - steps + 1..self.steps_taken + 1;
        let has_limit = |series: &Series| series.limits.range(numbers.clone()).next().is_some();
        let busy = self.series.iter().filter(|(_, series)| {
            has_limit(series)
                || series.last(steps).any(|traffic| traffic.calls > 0 || traffic.intervened > 0)
        });
        let instances = busy.map(|(&(policy, name), series)| {
            let before_it_existed = steps.saturating_sub(series.steps.len());
            let column = |count: fn(Traffic) -> u64| {
                let zeros = std::iter::repeat_n(0, before_it_existed);
                zeros.chain(series.last(steps).map(count)).collect()
            };
            let limit = |step| series.limits.get(&step).copied().unwrap_or(0);
            Columns {
                policy: policy.as_str(),
                name,
                calls: column(|traffic| traffic.calls),
                failed: column(|traffic| traffic.failed),
                intervened: column(|traffic| traffic.intervened),
                own_limit: has_limit(series).then(|| numbers.clone().map(limit).collect()),
            }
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

#[derive(Serialize)]
pub(super) struct Excerpt {
    started_ms: u64,
    step_ms: u64,
    steps_kept: usize,
    last_step: usize,
    /// The length of every column.
    steps: usize,
    /// Those that had calls or a limit of their own in these steps.
    instances: Vec<Columns>,
}

#[derive(Serialize)]
struct Columns {
    policy: &'static str,
    name: &'static str,
    calls: Vec<u64>,
    failed: Vec<u64>,
    intervened: Vec<u64>,
    /// Zero for a step that ended with none.
    #[serde(skip_serializing_if = "Option::is_none")]
    own_limit: Option<Vec<u64>>,
}
