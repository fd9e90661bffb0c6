//! How a bulkhead reads in metrics and on the status page.

use super::pool::BulkheadStats;
use super::settings::BulkheadSettings;
use crate::call::context::Priority;
use crate::observe::metrics::Values::{Counter, Gauge};
use crate::observe::metrics::{
    Datum, Fact, KeyRow, Metric, Metrics, OwnLimit, Traffic, View, by, facts, one,
};
use crate::policy::KeyedPolicy;

impl Metrics for BulkheadSettings {
    const METRICS: &'static [Metric<Self>] = &[
        Metric {
            name: "resilience_bulkhead_available_concurrent_calls",
            help: "Free permits; for a keyed name, those of its fullest key.",
            values: Gauge(|bulkhead| one(bulkhead.available)),
        },
        Metric {
            name: "resilience_bulkhead_max_allowed_concurrent_calls",
            help: "The max setting.",
            values: Gauge(|bulkhead| one(u64::from(bulkhead.settings.max))),
        },
        Metric {
            name: "resilience_bulkhead_limit",
            help: "The limit in force: max, unless adaptive has lowered it.",
            values: Gauge(|bulkhead| one(bulkhead.limit)),
        },
        Metric {
            name: "resilience_bulkhead_concurrent_calls",
            help: "Permits in use.",
            values: Gauge(|bulkhead| one(bulkhead.in_flight)),
        },
        Metric {
            name: "resilience_bulkhead_queue_depth",
            help: "Calls waiting for a permit.",
            values: Gauge(|bulkhead| one(bulkhead.queued)),
        },
        Metric {
            name: "resilience_bulkhead_calls",
            help: "Calls that the bulkhead admitted or refused.",
            values: Counter(|bulkhead| {
                by("kind", [("admitted", bulkhead.admitted), ("rejected", bulkhead.rejected)])
            }),
        },
        Metric {
            name: "resilience_bulkhead_rejected_calls",
            help: "Refused calls by priority, once one of low or high priority was refused.",
            values: Counter(|bulkhead| {
                by_priority(bulkhead.stats).map_or_else(Vec::new, |counts| by("priority", counts))
            }),
        },
    ];

    const KEY: Option<fn(&Self::Core) -> KeyRow> = Some(|pool| {
        let calls = Self::key_state(pool);
        KeyRow { trouble: calls, fact: ("in_flight", calls.into()) }
    });

    fn status(stats: &Self::Stats) -> Vec<Fact> {
        let record = |counts: [(_, u64); 3]| {
            Datum::Record(counts.map(|(name, count)| (name, count.into())).into())
        };
        facts!(stats: in_flight, limit, available, queued, admitted, rejected;
            "rejected_by_priority": by_priority(stats).map(record))
    }

    fn traffic(stats: &Self::Stats) -> Traffic {
        Traffic::new(stats.admitted, 0, stats.rejected)
    }

    fn events(stats: &Self::Stats) -> Vec<(&'static str, u64)> {
        vec![("refused", stats.rejected)]
    }

    fn own_limit(bulkhead: View<'_, Self>) -> Option<OwnLimit> {
        let Self { max, is_max_computed, .. } = *bulkhead.settings;
        (!is_max_computed && bulkhead.limit < max.into()).then(|| OwnLimit {
            calls: bulkhead.limit,
            word: "Limiting",
            why: "Calls were queueing up at the dependency, so it has lowered its limit.",
        })
    }
}

/// The refusals of each priority. `None` while all were normal, so that a service without priorities is
/// told nothing of them.
fn by_priority(stats: &BulkheadStats) -> Option<[(&'static str, u64); 3]> {
    let names = [("low", Priority::Low), ("normal", Priority::Normal), ("high", Priority::High)];
    (stats.rejected_with(Priority::Normal) < stats.rejected)
        .then(|| names.map(|(name, priority)| (name, stats.rejected_with(priority))))
}
