//! Lists the metrics and the status fields of a timeout.

use super::settings::TimeoutSettings;
use crate::observe::metrics::Values::Counter;
use crate::observe::metrics::{Fact, KeyRow, Metric, Metrics, Traffic, by, facts};

impl Metrics for TimeoutSettings {
    const METRICS: &'static [Metric<Self>] = &[Metric {
        name: "resilience_timelimiter_calls",
        help: "Attempts under the timeout, by how they ended.",
        values: Counter(|timeout| {
            by(
                "kind",
                [
                    ("successful", timeout.successes),
                    ("failed", timeout.failures),
                    ("ignored", timeout.ignored),
                    ("timeout", timeout.timed_out),
                ],
            )
        }),
    }];

    const KEY: Option<fn(&Self::Core) -> KeyRow> = None;

    fn status(stats: &Self::Stats) -> Vec<Fact> {
        facts!(stats: successes, failures, ignored, timed_out)
    }

    fn traffic(stats: &Self::Stats) -> Traffic {
        // However a call ends, it has passed a timeout if it ends in time.
        Traffic::new(stats.successes + stats.ignored + stats.failures, 0, stats.timed_out)
    }

    fn events(stats: &Self::Stats) -> Vec<(&'static str, u64)> {
        vec![("timed_out", stats.timed_out)]
    }
}
