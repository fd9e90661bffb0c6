use std::time::Duration;

use crate::settings::{BuiltIn, Range, Rule, settings};

settings! {
    /// The effective settings of a bulkhead. [`bulkhead`](macro@crate::bulkhead) lists the defaults.
    BulkheadSettings for Bulkhead {
        /// The most bodies that run at once.
        max(u32): u32 = BuiltIn::Required, Range::COUNT;
        /// How long a call may queue.
        wait(Duration): Duration = BuiltIn::millis(0), Range::TIME_OR_ZERO;
        /// How many calls may queue.
        queue(u32): u32 = BuiltIn::Derived(|others| others.value(at!(max))), Range::COUNT;
        /// The most keys that have a pool of their own.
        max_keys(u32): u32 = BuiltIn::number(10_000), Range::COUNT;
    }
    rules = [
        Rule::Needs { setting: at!(queue), needed: at!(wait) },
        Rule::NeedsKey { setting: at!(max_keys), argument: "key" },
    ];
}
