//! The settings of a bulkhead, with their defaults and ranges.

use std::time::Duration;

use crate::settings::{BuiltIn, Range, Rule, SettingValue, settings};

settings! {
    /// The effective settings of a bulkhead. [`bulkhead`](macro@crate::bulkhead) lists the defaults.
    BulkheadSettings for Bulkhead {
        /// The most bodies that run at once.
        max(u32): u32 = BuiltIn::Derived(|others| {
            let is_adaptive = others.value(at!(adaptive))? == SettingValue::Flag(true);
            is_adaptive.then_some(SettingValue::Number(1000))
        }), Range::COUNT;
        /// Whether it finds a lower limit by itself, while calls queue up at the dependency.
        adaptive(bool): bool = BuiltIn::Value(SettingValue::Flag(false)), Range::FLAG;
        /// How long a call may queue.
        wait(Duration): Duration = BuiltIn::millis(0), Range::TIME_OR_ZERO;
        /// How many calls may queue.
        queue(u32): u32 = BuiltIn::Derived(|others| others.value(at!(max))), Range::COUNT;
        /// How many keys are kept. A key with a call in flight always is, even beyond this.
        max_keys(u32): u32 = BuiltIn::number(10_000), Range::COUNT;
    }
    rules = [
        Rule::Needs { setting: at!(queue), needed: at!(wait) },
        Rule::NeedsKey { setting: at!(max_keys), argument: "key" },
    ];
}
