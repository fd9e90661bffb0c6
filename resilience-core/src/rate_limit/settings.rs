use std::time::Duration;

use crate::settings::{BuiltIn, Range, Rule, settings};

settings! {
    /// The effective settings of a rate limit. [`rate_limit`](macro@crate::rate_limit) lists the
    /// defaults.
    RateLimitSettings for RateLimit {
        /// The most calls admitted in any stretch of length `per`.
        rate(u32): u32 = BuiltIn::Required, Range::COUNT;
        /// The length of that stretch.
        per(Duration): Duration = BuiltIn::millis(1000), Range::TIME;
        /// How long a call may wait for its turn.
        wait(Duration): Duration = BuiltIn::millis(0), Range::TIME_OR_ZERO;
        /// The most keys that have a limit of their own.
        max_keys(u32): u32 = BuiltIn::number(10_000), Range::COUNT;
    }
    rules = [Rule::NeedsKey { setting: at!(max_keys), argument: "key" }];
}
