use std::time::Duration;

use crate::settings::{BuiltIn, Range, SettingValue, settings};

settings! {
    /// The effective settings of a [`timeout`](macro@crate::timeout).
    TimeoutSettings for Timeout {
        /// How long each attempt's body may run.
        after(impl Into<Option<Duration>>): Option<Duration> = BuiltIn::Derived(|others| {
            let limits = [others.value(at!(total))?, others.value(at!(idle))?];
            (limits != [SettingValue::Off; 2]).then_some(SettingValue::Off)
        }), Range::TIME.or_off();
        /// How long the whole call may take, with its queueing, attempts and delays.
        total(impl Into<Option<Duration>>): Option<Duration> = BuiltIn::OFF, Range::TIME.or_off();
        /// How long the consumer of a stream may wait for an item.
        idle(impl Into<Option<Duration>>): Option<Duration> = BuiltIn::OFF, Range::TIME.or_off();
    }
    rules = [];
}
