use std::time::Duration;

use crate::settings::{BuiltIn, Range, Rule, SettingValue, Window, settings};
use crate::state::Mode;

settings! {
    /// The effective settings of a circuit breaker. [`circuit_breaker`](macro@crate::circuit_breaker)
    /// lists the defaults.
    CircuitBreakerSettings for CircuitBreaker {
        /// Opens when failures are at least this percentage of the window.
        failure_rate(u32): u32 = BuiltIn::number(50), Range::PERCENT;
        /// The calls that are judged: the last so many, or those of the last so many seconds.
        window(impl Into<Window>): Window = BuiltIn::number(20), Range::WINDOW;
        /// No rate is judged on fewer calls.
        min_calls(u32): u32 = BuiltIn::number(20), Range::COUNT;
        /// A call whose body takes longer is slow.
        slow_call(impl Into<Option<Duration>>): Option<Duration> = BuiltIn::OFF, Range::TIME.or_off();
        /// Opens when slow calls are at least this percentage of the window.
        slow_call_rate(u32): u32 = BuiltIn::number(50), Range::PERCENT;
        /// Also opens after this many failures in a row.
        consecutive_failures(impl Into<Option<u32>>): Option<u32> = BuiltIn::OFF, Range::COUNT.or_off();
        /// The time spent open.
        cooldown(Duration): Duration = BuiltIn::millis(30_000), Range::TIME;
        /// Each failed trial doubles the cooldown, up to this.
        max_cooldown(Duration): Duration = BuiltIn::Derived(|others| others.value(at!(cooldown))),
            Range::TIME;
        /// The number of trial calls when half-open.
        probes(u32): u32 = BuiltIn::number(3), Range::numbers(1, 100_000, "a whole number from 1 to 100000");
        /// How long a running probe keeps its slot.
        probe_lease(Duration): Duration = BuiltIn::millis(60_000), Range::TIME;
        /// Holds the breaker in one state, unless one is set by hand.
        mode(Mode): Mode = BuiltIn::Value(SettingValue::Mode(Mode::Auto)), Range::MODE;
        /// The most keys that have a state of their own.
        max_keys(u32): u32 = BuiltIn::number(10_000), Range::COUNT;
    }
    rules = [
        Rule::AtMost { lower: at!(min_calls), upper: at!(window), firm: true },
        Rule::AtMost { lower: at!(cooldown), upper: at!(max_cooldown), firm: false },
        Rule::Needs { setting: at!(slow_call_rate), needed: at!(slow_call) },
        Rule::NeedsKey { setting: at!(max_keys), argument: "key" },
    ];
}
