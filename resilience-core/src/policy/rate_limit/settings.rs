//! The settings of a rate limit, with their defaults and ranges.

use std::time::Duration;

use crate::settings::{BuiltIn, Range, Rule, SettingValue, settings};

settings! {
    /// The effective settings of a rate limit. [`rate_limit`](macro@crate::rate_limit) lists the
    /// defaults.
    RateLimitSettings for RateLimit {
        /// The most calls admitted in any stretch of length `per`. If it is computed, the ceiling on that.
        rate(u32): u32 = BuiltIn::Required, Range::COUNT;
        /// The length of that stretch.
        per(Duration): Duration = BuiltIn::millis(1000), Range::TIME;
        /// How long a call may wait for its token.
        wait(Duration): Duration = BuiltIn::millis(0), Range::TIME_OR_ZERO;
        /// The most keys that have a limit of their own.
        max_keys(u32): u32 = BuiltIn::number(1_000_000), Range::COUNT;
        /// How many keys get counters of their own, in the snapshot, the metrics and the status page.
        key_labels(u32): u32 = BuiltIn::number(0), Range::LABELS;
        /// Whether it is shared with the fleet that its registry has joined.
        shared(bool): bool = BuiltIn::Value(SettingValue::Flag(false)), Range::FLAG;
    }
    rules = [
        Rule::NeedsKey { setting: at!(max_keys), argument: "key" },
        Rule::NeedsKey { setting: at!(key_labels), argument: "key" },
    ];
    /// Whether each call gives its key's rate.
    is_rate_computed = is_computed(rate);
}
