//! What became of the calls of a play.
#![allow(
    clippy::cast_precision_loss,
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "counts of calls and of seconds are small and positive"
)]

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use super::traffic::Class;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Served,
    /// A policy refused it, or the dependency gave an error.
    Failed,
    GivenUp,
}

pub struct Record {
    pub at: f64,
    pub class: &'static str,
    pub ending: Ending,
    /// The time includes any wait at the guard, and any retries.
    pub took: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    pub all: Tally,
    pub by_class: BTreeMap<&'static str, Tally>,
    /// The length of the part that is scored.
    pub seconds: f64,
    /// The requests that reached the dependency while it could serve none.
    pub wasted: u32,
    /// The hedges, in percent of all calls of the whole play.
    pub hedged: f64,
    /// How many of the calls made in each second of the whole play were served.
    pub served_by_second: Vec<u32>,
}

impl Score {
    pub fn of(records: &[Record], scored: Range<f64>, wasted: u32, hedges: u64) -> Self {
        let mut served_by_second = vec![0; scored.end as usize + 1];
        let (mut all, mut by_class) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for record in records.iter().filter(|record| record.at < scored.end) {
            served_by_second[record.at as usize] += u32::from(record.ending == Ending::Served);
            if record.at >= scored.start {
                all.push(record);
                by_class.entry(record.class).or_default().push(record);
            }
        }
        Self {
            all: Tally::of(&all),
            by_class: by_class.iter().map(|(&name, records)| (name, Tally::of(records))).collect(),
            seconds: scored.end - scored.start,
            wasted,
            hedged: 100.0 * hedges as f64 / records.len() as f64,
            served_by_second,
        }
    }

    /// The calls of high priority or of the quiet tenant, if the play has them.
    pub fn important(&self) -> Option<Tally> {
        [Class::HIGH, Class::QUIET].iter().find_map(|class| self.by_class.get(class.name).copied())
    }

    /// Calls served a second.
    pub fn goodput(&self) -> f64 {
        self.all.served / self.seconds
    }

    /// The score of the Tripwire simulator: the share served × seconds ÷ √(mean latency).
    pub fn tripwire(&self) -> f64 {
        self.all.served / self.all.calls * self.seconds / self.all.mean.as_secs_f64().sqrt()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tally {
    pub calls: f64,
    pub served: f64,
    pub failed: f64,
    /// The median latency of the calls that were served.
    pub median: Duration,
    /// Their 99th percentile.
    pub p99: Duration,
    /// The mean latency of the calls that were served or given up.
    pub mean: Duration,
}

impl Tally {
    fn of(records: &[&Record]) -> Self {
        let [served, failed, given_up] =
            [Ending::Served, Ending::Failed, Ending::GivenUp].map(|ending| {
                let mut times: Vec<_> =
                    records.iter().filter(|it| it.ending == ending).map(|it| it.took).collect();
                times.sort_unstable();
                times
            });
        let percentile = |times: &[Duration], percent: usize| {
            times.get(times.len().saturating_sub(1) * percent / 100).copied().unwrap_or_default()
        };
        let waited: Duration = served.iter().chain(&given_up).sum();
        Self {
            calls: records.len() as f64,
            served: served.len() as f64,
            failed: failed.len() as f64,
            median: percentile(&served, 50),
            p99: percentile(&served, 99),
            mean: waited / (served.len() + given_up.len()).max(1) as u32,
        }
    }

    pub fn percent_served(&self) -> f64 {
        100.0 * self.served / self.calls
    }
}
