//! Lists the metrics and the status fields of a circuit breaker.

use std::time::Duration;

use super::settings::CircuitBreakerSettings;
use crate::observe::metrics::Values::{Counter, FloatGauge, Gauge};
use crate::observe::metrics::{
    Datum, Fact, KeyRow, Metric, Metrics, OwnLimit, Traffic, View, by, facts, one,
};
use crate::policy::KeyedPolicy;
use crate::policy::circuit_breaker::control::Holder;
use crate::policy::circuit_breaker::state::{Mode, State, Trouble};

const STATES: [State; 6] = [
    State::Closed,
    State::Open,
    State::HalfOpen,
    State::ForcedOpen,
    State::Disabled,
    State::MetricsOnly,
];

/// What Resilience4j reports for a window with too few calls to evaluate.
const NO_RATE: f64 = -1.0;

impl Metrics for CircuitBreakerSettings {
    const METRICS: &'static [Metric<Self>] = &[
        Metric {
            name: "resilience_circuitbreaker_state",
            help: "1 for the state that the breaker is in, and 0 for the others.",
            values: Gauge(|breaker| {
                by("state", STATES.map(|state| (state.as_str(), u64::from(breaker.state == state))))
            }),
        },
        Metric {
            name: "resilience_circuitbreaker_open_seconds",
            help: "Time since the breaker opened, until it closes; failed probes do not restart it.",
            values: FloatGauge(|breaker| {
                one(match breaker.state {
                    State::Open | State::HalfOpen if !breaker.is_unused => {
                        breaker.since.as_secs_f64()
                    }
                    _ => 0.0,
                })
            }),
        },
        Metric {
            name: "resilience_circuitbreaker_open_keys",
            help: "Keys of a keyed breaker that are open.",
            values: Gauge(|breaker| one(breaker.is_keyed.then_some(breaker.open_keys))),
        },
        Metric {
            name: "resilience_circuitbreaker_unprotected_keys",
            help: "Keys of a keyed breaker that their own control keeps from opening.",
            values: Gauge(|breaker| one(breaker.is_keyed.then_some(breaker.unprotected_keys))),
        },
        Metric {
            name: "resilience_circuitbreaker_openings",
            help: "Times that the breaker opened, failed probes included, by why it did.",
            values: Counter(|breaker| {
                by(
                    "cause",
                    [
                        (
                            Trouble::Errors.as_str(),
                            breaker.opened_by_errors - breaker.opened_by_timeouts,
                        ),
                        (Trouble::Timeouts.as_str(), breaker.opened_by_timeouts),
                        (Trouble::SlowCalls.as_str(), breaker.opened_by_slow_calls),
                        (Trouble::Silence.as_str(), breaker.opened_by_silence),
                    ],
                )
            }),
        },
        Metric {
            name: "resilience_circuitbreaker_ramp_limit",
            help: "Calls that may run at once during the slow start after an outage, or else 0.",
            values: Gauge(|breaker| one(breaker.ramp_limit.unwrap_or(0))),
        },
        Metric {
            name: "resilience_circuitbreaker_failure_rate",
            help: "Failures as a percentage of the window, or -1 below min_calls.",
            values: FloatGauge(|breaker| one(breaker.failure_rate.unwrap_or(NO_RATE))),
        },
        Metric {
            name: "resilience_circuitbreaker_slow_call_rate",
            help: "Slow calls as a percentage of the window, or -1 below min_calls.",
            values: FloatGauge(|breaker| one(breaker.slow_call_rate.unwrap_or(NO_RATE))),
        },
        Metric {
            name: "resilience_circuitbreaker_latency_seconds",
            help: "Percentiles of the time that a sample of the last minute's calls took.",
            values: FloatGauge(|breaker| match breaker.latency_median.zip(breaker.latency_p99) {
                Some((median, p99)) => {
                    by("percentile", [("50", median.as_secs_f64()), ("99", p99.as_secs_f64())])
                }
                None => Vec::new(),
            }),
        },
        Metric {
            name: "resilience_circuitbreaker_buffered_calls",
            help: "Calls in the window.",
            values: Gauge(|breaker| {
                by(
                    "kind",
                    [
                        ("successful", breaker.window_calls - breaker.window_failures),
                        ("failed", breaker.window_failures),
                    ],
                )
            }),
        },
        Metric {
            name: "resilience_circuitbreaker_calls",
            help: "Calls that the breaker admitted, by how they ended.",
            values: Counter(|breaker| {
                by(
                    "kind",
                    [
                        ("successful", breaker.successes),
                        ("failed", breaker.failures),
                        ("ignored", breaker.ignored),
                        ("dropped", breaker.dropped),
                    ],
                )
            }),
        },
        #[cfg(feature = "chaos")]
        Metric {
            name: "resilience_circuitbreaker_drill",
            help: "The percentage of calls that a drill makes fail or wait on purpose, or 0.",
            values: Gauge(|breaker| {
                one(breaker.drill.as_ref().map_or(0, |it| it.percent().into()))
            }),
        },
        #[cfg(feature = "chaos")]
        Metric {
            name: "resilience_circuitbreaker_drilled_calls",
            help: "Calls that a drill made fail or wait.",
            values: Counter(|breaker| one(breaker.drilled)),
        },
        Metric {
            name: "resilience_circuitbreaker_slow_calls",
            help: "Calls that took longer than slow_call.",
            values: Counter(|breaker| one(breaker.slow_calls)),
        },
        Metric {
            name: "resilience_circuitbreaker_not_permitted_calls",
            help: "Calls that the breaker refused.",
            values: Counter(|breaker| by("kind", [("not_permitted", breaker.rejected)])),
        },
    ];

    const KEY: Option<fn(&Self::Core) -> KeyRow> = Some(|breaker| {
        let state = Self::key_state(breaker);
        let trouble = match state {
            State::Open => 2,
            State::HalfOpen => 1,
            _ => 0,
        };
        KeyRow { trouble, fact: ("state", state.as_str().into()) }
    });

    fn status(stats: &Self::Stats) -> Vec<Fact> {
        let facts = facts!(stats: open_keys, unprotected_keys,
            window_calls, window_failures, window_slow_calls, failure_rate,
            slow_call_rate, successes, failures, ignored, dropped, rejected, slow_calls,
            opened_by_errors, opened_by_timeouts, opened_by_slow_calls, opened_by_silence, ramp_limit;
            "state": stats.state.as_str(),
            "reason": stats.reason.map(|reason| reason.to_string()),
            "failed_trial": stats.failed_trial.map(|reason| reason.to_string()),
            "cause": stats.trouble.map(Trouble::as_str),
            "error": Datum::Secret(stats.error.as_deref().map(Into::into)),
            "holder": stats.holder.as_ref().map(holder),
            "state_after_reset": stats.state_after_reset.as_str(),
            "version": Datum::Serial(stats.version),
            "since_ms": stats.since,
            "latency_median_ms": stats.latency_median.map(fractional_millis),
            "latency_p99_ms": stats.latency_p99.map(fractional_millis),
            "cooldown_left_ms": stats.cooldown_left);
        let facts = facts.into_iter();
        #[cfg(feature = "chaos")]
        let facts =
            facts.chain([("drill", drill(stats).into()), ("drilled", stats.drilled.into())]);
        facts.collect()
    }

    fn traffic(stats: &Self::Stats) -> Traffic {
        let passed = stats.successes + stats.ignored + stats.dropped;
        Traffic { dropped: stats.dropped, ..Traffic::new(passed, stats.failures, stats.rejected) }
    }

    fn events(stats: &Self::Stats) -> Vec<(&'static str, u64)> {
        vec![("refused", stats.rejected)]
    }

    fn own_limit(breaker: View<'_, Self>) -> Option<OwnLimit> {
        // A key that is open is worse news than one in slow start.
        breaker.ramp_limit.filter(|_| breaker.state == State::Closed).map(|calls| OwnLimit {
            calls,
            word: "Slow start",
            why: "Closed, in slow start: calls are let back in as fast as the dependency keeps up.",
        })
    }
}

fn holder(holder: &Holder) -> Datum {
    Datum::Record(match holder {
        Holder::Setting(mode) => vec![("type", "setting".into()), ("mode", mode.as_str().into())],
        Holder::Control { control, left, outranked } => vec![
            ("type", "control".into()),
            ("mode", control.mode().as_str().into()),
            ("by", control.who().into()),
            ("reason", control.why().into()),
            ("left_ms", (*left).into()),
            ("outranked", outranked.map(Mode::as_str).into()),
        ],
    })
}

/// Many a dependency answers in less than one.
fn fractional_millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

#[cfg(feature = "chaos")]
fn drill(stats: &super::stats::CircuitBreakerStats) -> Option<Datum> {
    let drill = stats.drill.as_ref()?;
    Some(Datum::Record(vec![
        ("percent", drill.percent().into()),
        ("wait_ms", drill.wait().into()),
        ("left_ms", stats.drill_left.into()),
        ("by", drill.who().into()),
        ("reason", drill.why().into()),
    ]))
}
