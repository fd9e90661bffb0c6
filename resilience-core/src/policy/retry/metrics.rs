//! Lists the metrics and the status fields of a retry.

use super::settings::RetrySettings;
use crate::observe::event::GiveUp;
use crate::observe::metrics::Values::{Counter, Gauge};
use crate::observe::metrics::{Datum, Fact, KeyRow, Metric, Metrics, Traffic, by, facts, one};

impl Metrics for RetrySettings {
    const METRICS: &'static [Metric<Self>] = &[
        Metric {
            name: "resilience_retry_calls",
            help: "Calls under the retry, by how they ended.",
            values: Counter(|retry| {
                by(
                    "kind",
                    [
                        ("successful_without_retry", retry.successes_without_retry),
                        ("successful_with_retry", retry.successes_with_retry),
                        ("failed_without_retry", retry.failures_without_retry),
                        ("failed_with_retry", retry.failures_with_retry),
                        ("ignored", retry.ignored),
                    ],
                )
            }),
        },
        Metric {
            name: "resilience_retry_retries",
            help: "Retries that were scheduled.",
            values: Counter(|retry| one(retry.retries)),
        },
        Metric {
            name: "resilience_retry_give_ups",
            help: "Calls that failed, by why no further attempt was made.",
            values: Counter(|retry| {
                by("cause", GiveUp::ALL.map(|why| (why.as_str(), retry.gave_up(why))))
            }),
        },
        Metric {
            name: "resilience_retry_budget_exhausted",
            help: "Retries that the budget denied.",
            values: Counter(|retry| one(retry.budget_exhausted)),
        },
        Metric {
            name: "resilience_retry_budget_available",
            help: "Retries left in the budget.",
            values: Gauge(|retry| one(retry.budget_left.map(u64::from))),
        },
    ];

    const KEY: Option<fn(&Self::Core) -> KeyRow> = None;

    fn status(stats: &Self::Stats) -> Vec<Fact> {
        let give_ups = GiveUp::ALL.map(|why| (why.as_str(), stats.gave_up(why).into()));
        facts!(stats: successes_without_retry, successes_with_retry, failures_without_retry,
            failures_with_retry, ignored, retries, budget_exhausted, budget_left;
            "gave_up": Datum::Record(give_ups.into()))
    }

    fn traffic(stats: &Self::Stats) -> Traffic {
        let passed = stats.successes_without_retry + stats.ignored;
        let failed = stats.failures_without_retry + stats.failures_with_retry;
        Traffic::new(passed, failed, stats.successes_with_retry)
    }

    fn events(stats: &Self::Stats) -> Vec<(&'static str, u64)> {
        vec![("retrying", stats.retries), ("budget_exhausted", stats.budget_exhausted)]
    }
}
