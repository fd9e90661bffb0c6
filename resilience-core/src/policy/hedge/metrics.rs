//! Lists the metrics and the status fields of a hedge.

use super::settings::HedgeSettings;
use crate::observe::metrics::Values::{Counter, FloatGauge, Gauge};
use crate::observe::metrics::{Fact, KeyRow, Metric, Metrics, Traffic, facts, one};

impl Metrics for HedgeSettings {
    const METRICS: &'static [Metric<Self>] = &[
        Metric {
            name: "resilience_hedge_calls",
            help: "Calls under the hedge.",
            values: Counter(|hedge| one(hedge.calls)),
        },
        Metric {
            name: "resilience_hedge_hedges",
            help: "Further attempts that started beside a slow one.",
            values: Counter(|hedge| one(hedge.hedges)),
        },
        Metric {
            name: "resilience_hedge_wins",
            help: "Hedges that answered their call.",
            values: Counter(|hedge| one(hedge.wins)),
        },
        Metric {
            name: "resilience_hedge_budget_exhausted",
            help: "Hedges that the budget denied.",
            values: Counter(|hedge| one(hedge.budget_exhausted)),
        },
        Metric {
            name: "resilience_hedge_budget_available",
            help: "Hedges left in the budget.",
            values: Gauge(|hedge| one(hedge.budget_left.map(u64::from))),
        },
        Metric {
            name: "resilience_hedge_after_seconds",
            help: "How long an attempt runs before it is hedged.",
            values: FloatGauge(|hedge| one(hedge.after.map(|after| after.as_secs_f64()))),
        },
    ];

    const KEY: Option<fn(&Self::Core) -> KeyRow> = None;

    fn status(stats: &Self::Stats) -> Vec<Fact> {
        facts!(stats: calls, hedges, wins, budget_exhausted, budget_left; "after_ms": stats.after)
    }

    fn traffic(stats: &Self::Stats) -> Traffic {
        Traffic::new(stats.calls.saturating_sub(stats.hedges), 0, stats.hedges.min(stats.calls))
    }

    fn events(stats: &Self::Stats) -> Vec<(&'static str, u64)> {
        vec![("hedging", stats.hedges), ("budget_exhausted", stats.budget_exhausted)]
    }
}
