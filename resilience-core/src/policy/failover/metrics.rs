//! Lists the metrics and the status fields of a failover.

use super::settings::FailoverSettings;
use crate::observe::metrics::Values::Counter;
use crate::observe::metrics::{Fact, KeyRow, Metric, Metrics, Traffic, by, facts, one};

impl Metrics for FailoverSettings {
    const METRICS: &'static [Metric<Self>] = &[
        Metric {
            name: "resilience_failover_calls",
            help: "Calls under the failover, by how they ended.",
            values: Counter(|failover| {
                by(
                    "kind",
                    [
                        ("answered_by_first", failover.answered_by_first),
                        ("answered_by_later", failover.answered_by_later),
                        ("failed", failover.failed),
                        ("refused", failover.refused),
                    ],
                )
            }),
        },
        Metric {
            name: "resilience_failover_moves",
            help: "Moves to the next target, by what the one before did.",
            values: Counter(|failover| {
                by(
                    "cause",
                    [("failure", failover.after_failure), ("refusal", failover.after_refusal)],
                )
            }),
        },
        Metric {
            name: "resilience_failover_withheld",
            help: "Moves that were not made because the function is not idempotent.",
            values: Counter(|failover| one(failover.withheld)),
        },
    ];

    const KEY: Option<fn(&Self::Core) -> KeyRow> = None;

    fn status(stats: &Self::Stats) -> Vec<Fact> {
        facts!(stats: answered_by_first, answered_by_later, failed, refused, after_failure,
            after_refusal, withheld)
    }

    fn traffic(stats: &Self::Stats) -> Traffic {
        Traffic::new(stats.answered_by_first, stats.failed + stats.refused, stats.answered_by_later)
    }

    fn events(stats: &Self::Stats) -> Vec<(&'static str, u64)> {
        vec![("failing_over", stats.after_failure)]
    }
}
