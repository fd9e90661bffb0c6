//! The settings of a fallback, with their defaults and ranges.

use std::time::Duration;

use crate::settings::{BuiltIn, Range, Rule, settings};

const STALE: &str = "#[fallback(stale = …)]";

settings! {
    /// The effective settings of a [`fallback`](macro@crate::fallback). They matter only to its
    /// `stale` form.
    FallbackSettings for Fallback {
        /// The greatest age at which a last good value is served.
        stale(impl Into<Option<Duration>>): Option<Duration> = BuiltIn::OFF, Range::TIME.or_off();
        /// The most last good values that are kept.
        capacity(u32): u32 = BuiltIn::number(10_000), Range::COUNT;
    }
    rules = [
        Rule::NeedsKey { setting: at!(stale), argument: STALE },
        Rule::NeedsKey { setting: at!(capacity), argument: STALE },
    ];
}
