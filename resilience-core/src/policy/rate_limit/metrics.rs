//! How a rate limit reads in metrics and on the status page.

use super::settings::RateLimitSettings;
use crate::observe::metrics::Values::{Counter, Gauge};
use crate::observe::metrics::{Fact, KeyRow, Metric, Metrics, Traffic, by, facts, one};
use crate::policy::KeyedPolicy;

impl Metrics for RateLimitSettings {
    const METRICS: &'static [Metric<Self>] = &[
        Metric {
            name: "resilience_ratelimiter_available_permissions",
            help: "Calls that would be admitted now; for a keyed name, those of its busiest key.",
            values: Gauge(|limit| one(limit.available)),
        },
        Metric {
            name: "resilience_ratelimiter_waiting_threads",
            help: "Calls waiting for a token.",
            values: Gauge(|limit| one(limit.waiting)),
        },
        Metric {
            name: "resilience_ratelimiter_calls",
            help: "Calls that the rate limit admitted or refused.",
            values: Counter(|limit| {
                by("kind", [("admitted", limit.admitted), ("rejected", limit.rejected)])
            }),
        },
    ];

    const KEY: Option<fn(&Self::Core) -> KeyRow> = Some(|limiter| {
        let calls = Self::key_state(limiter);
        KeyRow { trouble: u64::MAX - calls, fact: ("available", calls.into()) }
    });

    fn status(stats: &Self::Stats) -> Vec<Fact> {
        facts!(stats: available, waiting, admitted, rejected)
    }

    fn traffic(stats: &Self::Stats) -> Traffic {
        Traffic::new(stats.admitted, 0, stats.rejected)
    }

    fn events(stats: &Self::Stats) -> Vec<(&'static str, u64)> {
        vec![("refused", stats.rejected)]
    }
}
