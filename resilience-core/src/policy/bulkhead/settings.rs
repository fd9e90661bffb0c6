//! The settings of a bulkhead, with their defaults and ranges.

use std::time::Duration;

use super::auto_wait::LONGEST_WAIT;
use crate::settings::{BuiltIn, Range, Rule, SettingValue, Timing, settings};

settings! {
    /// The effective settings of a bulkhead. [`bulkhead`](macro@crate::bulkhead) lists the defaults.
    BulkheadSettings for Bulkhead {
        /// The most bodies that run at once. If it is computed, the ceiling on that.
        max(u32): u32 = BuiltIn::Derived(|others| {
            let is_adaptive = others.value(at!(adaptive))? == SettingValue::Flag(true);
            is_adaptive.then_some(SettingValue::Number(10_000))
        }), Range::COUNT;
        /// Whether it finds a lower limit by itself, while calls queue up at the dependency.
        adaptive(bool): bool = BuiltIn::Value(SettingValue::Flag(false)), Range::FLAG;
        /// How long a call may queue. A builder takes [`Timing::Auto`](crate::Timing::Auto) for `"auto"`.
        /// The effective settings then hold the longest that a call can wait.
        wait(impl Into<Timing>): Timing as Duration = BuiltIn::AutoWith {
            flag: at!(adaptive),
            otherwise: SettingValue::Duration(Duration::ZERO),
        }, Range::TIME_ZERO_OR_AUTO, longest_wait;
        /// How many calls may queue.
        queue(u32): u32 = BuiltIn::Derived(|others| match others.value(at!(wait))? {
            SettingValue::Auto => Some(SettingValue::Number(100_000)),
            _ if others.is_computed(at!(max)) => Some(SettingValue::Computed),
            _ => others.value(at!(max)),
        }), Range::COUNT;
        /// How many keys are kept. A key with a call in flight always is, even beyond this.
        max_keys(u32): u32 = BuiltIn::number(10_000), Range::COUNT;
        /// How many keys get counters of their own, in the snapshot, the metrics and the status page.
        key_labels(u32): u32 = BuiltIn::number(0), Range::LABELS;
    }
    rules = [
        Rule::Needs { setting: at!(queue), needed: at!(wait) },
        Rule::NeedsKey { setting: at!(max_keys), argument: "key" },
        Rule::NeedsKey { setting: at!(key_labels), argument: "key" },
    ];
    /// Whether `wait` is "auto".
    is_wait_auto = is_auto(wait);
    /// Whether each call gives its key's `max`.
    is_max_computed = is_computed(max);
    /// Whether `queue` follows such a `max`.
    is_queue_computed = is_computed(queue);
}

fn longest_wait(wait: Timing) -> Duration {
    match wait {
        Timing::Fixed(wait) => wait,
        Timing::Auto => Duration::from_nanos(LONGEST_WAIT),
        Timing::Off => Duration::ZERO,
    }
}
