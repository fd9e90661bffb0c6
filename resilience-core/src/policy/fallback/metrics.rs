//! Lists the metrics and the status fields of a fallback.

use super::settings::FallbackSettings;
use crate::observe::metrics::Values::{Counter, Gauge};
use crate::observe::metrics::{Fact, KeyRow, Metric, Metrics, Traffic, by, facts, one};
use crate::policy::kind::FallbackForm;

impl Metrics for FallbackSettings {
    const METRICS: &'static [Metric<Self>] = &[
        Metric {
            name: "resilience_fallback_calls",
            help: "Calls of the function that ended, with or without the fallback.",
            values: Counter(|fallback| one(fallback.calls)),
        },
        Metric {
            name: "resilience_fallback_served",
            help: "Calls that the fallback answered, by form.",
            values: Counter(|fallback| {
                by(
                    "form",
                    [
                        (FallbackForm::Function.as_str(), fallback.served_fn),
                        (FallbackForm::Value.as_str(), fallback.served_value),
                        (FallbackForm::Error.as_str(), fallback.served_error),
                        (FallbackForm::Stale.as_str(), fallback.served_stale),
                    ],
                )
            }),
        },
        Metric {
            name: "resilience_fallback_stale_entries",
            help: "Last good values that are held.",
            values: Gauge(|fallback| one(fallback.stale_entries)),
        },
    ];

    const KEY: Option<fn(&Self::Core) -> KeyRow> = None;

    fn status(stats: &Self::Stats) -> Vec<Fact> {
        facts!(stats: calls, served_fn, served_value, served_error, served_stale, unanswered,
            stale_entries; "stale_age_ms": stats.stale_age)
    }

    fn traffic(stats: &Self::Stats) -> Traffic {
        // The `error` form gives no value, so to its callers those calls failed.
        let intervened = stats.served() - stats.served_error;
        Traffic { calls: stats.calls, failed: stats.unanswered, intervened, dropped: 0 }
    }

    fn events(stats: &Self::Stats) -> Vec<(&'static str, u64)> {
        vec![("fallback_served", stats.served())]
    }
}
