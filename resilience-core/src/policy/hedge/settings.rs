//! The settings of a hedge, with their defaults and ranges.

use crate::settings::{BuiltIn, Range, SettingValue, Timing, settings};

settings! {
    /// The effective settings of a hedge. [`hedge`](macro@crate::hedge) lists the defaults.
    HedgeSettings for Hedge {
        /// How long an attempt runs before another starts beside it.
        after(impl Into<Timing>): Timing = BuiltIn::Value(SettingValue::Auto), Range::TIME_OR_AUTO;
        /// The most attempts that run at once, the first included.
        attempts(u32): u32 = BuiltIn::number(2), Range::numbers(1, 10, "a whole number from 1 to 10");
        /// Hedges are held to this percentage of recent calls, beyond a reserve of 10.
        budget(impl Into<Option<u32>>): Option<u32> = BuiltIn::number(10),
            Range::numbers(1, 100, "a percentage from 1 to 100, or \"off\"").or_off();
    }
    rules = [];
}
