//! Builds the gauge that shows how near a breaker's window is to opening it.

use crate::admin::status_text::words::{count, latency, plural};
use crate::admin::status_text::{Case, Gauge};
use crate::policy::circuit_breaker::settings::CircuitBreakerSettings;
use crate::policy::circuit_breaker::state::{Reason, State};
use crate::policy::circuit_breaker::stats::CircuitBreakerStats;

/// The failures or the slow calls, whichever are nearer to their threshold.
pub(super) struct Nearest {
    pub(super) is_slowness: bool,
    part: u64,
    calls: u64,
    threshold: u32,
    is_evaluated: bool,
    is_keyed: bool,
}

impl Nearest {
    pub(super) fn of(case: &Case<'_, CircuitBreakerSettings>) -> Self {
        let (stats, settings) = (case.stats, case.settings);
        let is_slowness = stats.window_slow_calls * u64::from(settings.failure_rate)
            > stats.window_failures * u64::from(settings.slow_call_rate);
        let (part, threshold) = if is_slowness {
            (stats.window_slow_calls, settings.slow_call_rate)
        } else {
            (stats.window_failures, settings.failure_rate)
        };
        let (is_evaluated, is_keyed) = (stats.failure_rate.is_some(), case.keys.is_some());
        Self { is_slowness, part, calls: stats.window_calls, threshold, is_evaluated, is_keyed }
    }

    pub(super) fn is_halfway(&self) -> bool {
        self.part > 1 && self.part * 200 >= self.calls * u64::from(self.threshold)
    }

    pub(super) fn would_open(&self) -> bool {
        self.is_evaluated && self.part * 100 >= self.calls * u64::from(self.threshold)
    }

    /// Such as "6 of the last 20 calls failed".
    pub(super) fn told(&self) -> String {
        let fate = if self.is_slowness { "were slow" } else { "failed" };
        let scope = if self.is_keyed { ", over all keys" } else { "" };
        format!("{} of the last {} {fate}{scope}", count(self.part), plural(self.calls, "call"))
    }
}

pub(super) fn gauge(case: &Case<'_, CircuitBreakerSettings>) -> Gauge {
    let times = case.stats.latency_median.zip(case.stats.latency_p99);
    let times =
        times.map(|(median, p99)| format!("median {}, p99 {}", latency(median), latency(p99)));
    bar(case).with_footnote(times)
}

/// Why it last opened, while it is open or half-open.
pub(super) fn latest_cause(stats: &CircuitBreakerStats) -> Option<Reason> {
    let has_tripped = matches!(stats.state, State::Open | State::HalfOpen);
    stats.failed_trial.or(stats.reason).filter(|_| has_tripped)
}

fn bar(case: &Case<'_, CircuitBreakerSettings>) -> Gauge {
    let stats = case.stats;
    // Each key is evaluated alone, so a rate over all of them says nothing of the threshold.
    if let Some(keys) = case.keys {
        let open = open_keys(case, keys);
        return Gauge::new(open, keys, keys_told(open, keys), "");
    }
    // While it is open, the window is old. It shows the calls that last opened it instead.
    let full = |text| Gauge::new(1, 1, text, "");
    let (is_slowness, part, calls) = match latest_cause(stats) {
        Some(Reason::FailureRate { failures, calls }) => (false, failures, calls),
        Some(Reason::SlowCallRate { slow, calls }) => (true, slow, calls),
        Some(Reason::ConsecutiveFailures(calls)) => {
            return full(format!("{calls} failed in a row"));
        }
        Some(Reason::Silence { .. }) => return full("calls hang".into()),
        Some(Reason::Fleet { .. }) => return full("failing in the fleet".into()),
        _ => {
            let Nearest { is_slowness, part, calls, .. } = Nearest::of(case);
            (is_slowness, part, calls)
        }
    };
    let threshold =
        if is_slowness { case.settings.slow_call_rate } else { case.settings.failure_rate };
    let limit = format!("opens at {threshold}%");
    let gauge = match calls {
        0 => Gauge::new(0, 0, "no calls counted".into(), limit),
        _ => Gauge::of_share(part, calls, if is_slowness { "slow" } else { "failed" }, limit),
    };
    gauge.with_threshold(threshold)
}

fn open_keys(case: &Case<'_, CircuitBreakerSettings>, keys: u64) -> u64 {
    if case.stats.state == State::ForcedOpen { keys } else { case.stats.open_keys }
}

pub(super) fn keys_told(open: u64, keys: u64) -> String {
    format!("{} of {} open", count(open), plural(keys, "key"))
}
