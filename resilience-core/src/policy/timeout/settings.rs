//! The settings of a timeout, with their defaults and ranges.

use std::time::Duration;

use crate::settings::{BuiltIn, Range, SettingValue, Source, settings};

settings! {
    /// The effective settings of a [`timeout`](macro@crate::timeout).
    TimeoutSettings for Timeout {
        /// How long each attempt's body may run.
        after(impl Into<Option<Duration>>): Option<Duration> = BuiltIn::Derived(|others| {
            // Also where a file has turned those off. But no default makes a name without a limit valid.
            let total = others.get(at!(total))?;
            let limits = [total, others.get(at!(idle))?, others.get(at!(lifetime))?];
            let is_written = |(_, source)| !matches!(source, Source::BuiltIn | Source::Defaults);
            (limits.into_iter().any(is_written) || total.0 != SettingValue::Off).then_some(SettingValue::Off)
        }), Range::TIME.or_off();
        /// How long the whole call may take, with its queueing, attempts and delays.
        total(impl Into<Option<Duration>>): Option<Duration> = BuiltIn::OFF, Range::TIME.or_off();
        /// How long the consumer of a stream may wait for an item.
        idle(impl Into<Option<Duration>>): Option<Duration> = BuiltIn::OFF, Range::TIME.or_off();
        /// How long a stream may last, from the start of the body that opened it.
        lifetime(impl Into<Option<Duration>>): Option<Duration> = BuiltIn::OFF, Range::TIME.or_off();
    }
    rules = [];
    /// Whether each call gives its `after`, on which the setting is then a ceiling.
    is_after_computed = is_computed(after);
    /// The same for `total`.
    is_total_computed = is_computed(total);
}
