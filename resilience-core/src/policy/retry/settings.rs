//! The settings of a retry, with their defaults and ranges.

use std::time::Duration;

use crate::settings::{BuiltIn, Factor, Layered, Range, Rule, SettingValue, settings};
use crate::util::clock::nanos;

settings! {
    /// The effective settings of a retry. [`retry`](macro@crate::retry) lists the defaults.
    RetrySettings for Retry {
        /// The most attempts of one call, the first included.
        attempts(u32): u32 = BuiltIn::number(3), Range::COUNT;
        /// The delay before the first retry.
        delay(Duration): Duration = BuiltIn::millis(100), Range::TIME_OR_ZERO;
        /// Each later delay is this many times the one before.
        multiplier(impl Into<Factor>): Factor = BuiltIn::number(2), Range::FACTOR;
        /// The longest backoff, and the longest delay that a server may ask for.
        max_delay(Duration): Duration = BuiltIn::millis(10_000), Range::TIME_OR_ZERO;
        /// Each delay is shortened at random by up to this percentage. One that a server asks for is
        /// lengthened instead, by up to a fifth of this percentage.
        jitter(u32): u32 = BuiltIn::number(50), Range::numbers(0, 100, "a percentage from 0 to 100, such as 50");
        /// No retry starts later than this after the call began.
        max_elapsed(impl Into<Option<Duration>>): Option<Duration> = BuiltIn::OFF, Range::TIME.or_off();
        /// Retries are held to this percentage of recent calls, beyond a reserve of 100.
        budget(impl Into<Option<u32>>): Option<u32> = BuiltIn::Derived(default_budget),
            Range::numbers(1, 100, "a percentage from 1 to 100, or \"off\"").or_off();
    }
    rules = [Rule::AtMost { lower: at!(delay), upper: at!(max_delay) }];
}

/// Whoever writes many attempts is waiting for something to come up, and means them all.
fn default_budget(others: &Layered) -> Option<SettingValue> {
    Some(match others.value(names::Position::attempts as usize)? {
        SettingValue::Number(..=10) => SettingValue::Number(20),
        _ => SettingValue::Off,
    })
}

impl RetrySettings {
    /// The delay after the given attempt, counted from 1.
    pub(super) fn back_off(&self, attempt: u32) -> Duration {
        let growth = self.multiplier.get().powf((attempt - 1).into()).min(f64::MAX);
        let grown = Duration::try_from_secs_f64(self.delay.as_secs_f64() * growth);
        let full = nanos(grown.unwrap_or(Duration::MAX).min(self.max_delay));
        Duration::from_nanos(full - fastrand::u64(0..=full / 100 * u64::from(self.jitter)))
    }

    /// The most that is added to a server's delay, so that its clients do not all return at once.
    pub(super) fn spread(&self, requested: Duration) -> Duration {
        requested / 500 * self.jitter
    }
}
