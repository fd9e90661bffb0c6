//! The settings of a circuit breaker, with their defaults and ranges.

use std::time::Duration;

use crate::policy::circuit_breaker::state::Mode;
use crate::settings::{BuiltIn, Range, Rule, SettingValue, Timing, Window, settings};

const HALF_A_MINUTE: SettingValue = SettingValue::Duration(Duration::from_secs(30));

settings! {
    /// The effective settings of a circuit breaker. [`circuit_breaker`](macro@crate::circuit_breaker)
    /// lists the defaults.
    CircuitBreakerSettings for CircuitBreaker {
        /// Opens when failures are at least this percentage of the window.
        failure_rate(u32): u32 = BuiltIn::number(50), Range::PERCENT;
        /// The calls that are evaluated: the last so many, or those of the last so many seconds.
        window(impl Into<Window>): Window = BuiltIn::AUTO, Range::WINDOW;
        /// No rate is evaluated on fewer calls.
        min_calls(u32): u32 = BuiltIn::number(20), Range::COUNT;
        /// A call whose body takes longer is slow.
        slow_call(impl Into<Option<Duration>>): Option<Duration> = BuiltIn::OFF, Range::TIME.or_off();
        /// Opens when slow calls are at least this percentage of the window.
        slow_call_rate(u32): u32 = BuiltIn::number(50), Range::PERCENT;
        /// Also opens after this many failures in a row.
        consecutive_failures(impl Into<Option<u32>>): Option<u32> = BuiltIn::OFF, Range::COUNT.or_off();
        /// The time spent open. The automatic one grows with the age of the outage.
        cooldown(impl Into<Timing>): Timing = BuiltIn::AUTO, Range::TIME_OR_AUTO;
        /// No cooldown is longer. Each failed round of probes doubles a written one, up to this.
        max_cooldown(Duration): Duration = BuiltIn::Derived(|others| match others.value(at!(cooldown))? {
            SettingValue::Auto => Some(HALF_A_MINUTE),
            written => Some(written),
        }), Range::TIME;
        /// The number of calls that probe the dependency when half-open.
        probes(u32): u32 = BuiltIn::number(3), Range::numbers(1, 100_000, "a whole number from 1 to 100000");
        /// How long a running probe keeps its slot.
        probe_lease(impl Into<Timing>): Timing = BuiltIn::AUTO, Range::TIME_OR_AUTO;
        /// How long calls must wait, with none answered, to count as a suspected hang.
        hang(impl Into<Timing>): Timing = BuiltIn::AUTO,
            Range::TIME_OR_AUTO.or(&[SettingValue::Auto, SettingValue::Off]);
        /// For how long, at most, calls are let back in gradually after an outage.
        ramp_up(impl Into<Option<Duration>>): Option<Duration> = BuiltIn::Derived(|others| {
            let is_automatic = others.value(at!(cooldown))? == SettingValue::Auto;
            Some(if is_automatic { HALF_A_MINUTE } else { SettingValue::Off })
        }), Range::TIME.or_off();
        /// Holds the breaker in one state, unless one is set by hand.
        mode(Mode): Mode = BuiltIn::Value(SettingValue::Mode(Mode::Auto)), Range::MODE;
        /// The most keys that have a state of their own.
        max_keys(u32): u32 = BuiltIn::number(10_000), Range::COUNT;
        /// How many keys get counters of their own, in the snapshot, the metrics and the status page.
        key_labels(u32): u32 = BuiltIn::number(0), Range::LABELS;
        /// Whether it is shared with the fleet that its registry has joined.
        shared(bool): bool = BuiltIn::Value(SettingValue::Flag(false)), Range::FLAG;
    }
    rules = [
        Rule::AtMost { lower: at!(min_calls), upper: at!(window) },
        Rule::AtMost { lower: at!(cooldown), upper: at!(max_cooldown) },
        Rule::Needs { setting: at!(slow_call_rate), needed: at!(slow_call) },
        Rule::NeedsKey { setting: at!(max_keys), argument: "key" },
        Rule::NeedsKey { setting: at!(key_labels), argument: "key" },
    ];
    /// If not, a time window that holds fewer calls reaches back for them.
    is_min_calls_written = is_written(min_calls);
    /// If not, failures alone prove no outage: successes must stay away too.
    is_failure_rate_written = is_written(failure_rate);
}

#[cfg(test)]
impl CircuitBreakerSettings {
    /// The settings of a bare `#[circuit_breaker]`.
    pub(super) const AUTOMATIC: Self = Self {
        failure_rate: 50,
        window: Window::Auto,
        min_calls: 20,
        slow_call: None,
        slow_call_rate: 50,
        consecutive_failures: None,
        cooldown: Timing::Auto,
        max_cooldown: Duration::from_secs(30),
        probes: 3,
        probe_lease: Timing::Auto,
        hang: Timing::Auto,
        ramp_up: Some(Duration::from_secs(30)),
        mode: Mode::Auto,
        max_keys: 10_000,
        key_labels: 0,
        shared: false,
        is_min_calls_written: false,
        is_failure_rate_written: false,
    };
}
