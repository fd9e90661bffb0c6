//! The values that a setting accepts.

use super::value::{MAX_COUNT, SettingValue};
use crate::policy::circuit_breaker::state::Mode;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Range {
    /// Completes "`setting` must be …".
    pub(crate) expected: &'static str,
    numbers: Option<(u64, u64)>,
    /// In nanoseconds.
    durations: Option<(u128, u128)>,
    whole_seconds: bool,
    /// Whether `numbers` need not be whole.
    pub(crate) takes_decimals: bool,
    /// The values that are written as a word, such as `off`, `auto` or `true`.
    pub(crate) words: &'static [SettingValue],
}

const SECOND: u128 = 1_000_000_000;
/// Far beyond any use, and small enough that sums of a few cannot overflow.
const CENTURY: u128 = 36_525 * 86_400 * SECOND;

impl Range {
    pub(crate) const PERCENT: Self =
        Self::numbers(1, 100, "a percentage from 1 to 100, such as 50");
    pub(crate) const COUNT: Self =
        Self::numbers(1, MAX_COUNT as u64, "a whole number from 1 to 1000000000");
    pub(crate) const LABELS: Self = Self::numbers(0, 1000, "a whole number from 0 to 1000");
    pub(crate) const TIME: Self = Self {
        durations: Some((1, CENTURY)),
        ..Self::nothing("a duration above zero and up to 100 years, such as \"30s\"")
    };
    pub(crate) const TIME_OR_AUTO: Self = Self {
        expected: "\"auto\", or a duration above zero and up to 100 years, such as \"30s\"",
        ..Self::TIME.or(&[SettingValue::Auto])
    };
    pub(crate) const TIME_OR_ZERO: Self = Self {
        durations: Some((0, CENTURY)),
        ..Self::nothing("a duration of up to 100 years, such as \"250ms\"")
    };
    pub(crate) const TIME_ZERO_OR_AUTO: Self = Self {
        expected: "\"auto\", or a duration of up to 100 years, such as \"250ms\"",
        ..Self::TIME_OR_ZERO.or(&[SettingValue::Auto])
    };
    pub(crate) const WINDOW: Self = Self {
        durations: Some((SECOND, 3600 * SECOND)),
        whole_seconds: true,
        words: &[SettingValue::Auto],
        ..Self::numbers(
            1,
            100_000,
            "\"auto\", a number of calls from 1 to 100000, or whole seconds from \"1s\" to \"1h\"",
        )
    };
    pub(crate) const FACTOR: Self = Self {
        takes_decimals: true,
        ..Self::numbers(1, 1000, "a number from 1 to 1000, such as 2 or 1.5")
    };
    pub(crate) const FLAG: Self =
        Self::words(&[SettingValue::Flag(true), SettingValue::Flag(false)], "true or false");
    pub(crate) const MODE: Self = Self::words(
        &[
            SettingValue::Mode(Mode::Auto),
            SettingValue::Mode(Mode::ForcedOpen),
            SettingValue::Mode(Mode::Disabled),
            SettingValue::Mode(Mode::MetricsOnly),
        ],
        "\"auto\", \"forced_open\", \"disabled\" or \"metrics_only\"",
    );

    const fn nothing(expected: &'static str) -> Self {
        Self {
            expected,
            numbers: None,
            durations: None,
            whole_seconds: false,
            takes_decimals: false,
            words: &[],
        }
    }

    pub(crate) const fn numbers(min: u64, max: u64, expected: &'static str) -> Self {
        Self { numbers: Some((min, max)), ..Self::nothing(expected) }
    }

    pub(crate) const fn words(words: &'static [SettingValue], expected: &'static str) -> Self {
        Self::nothing(expected).or(words)
    }

    pub(crate) const fn or(self, words: &'static [SettingValue]) -> Self {
        Self { words, ..self }
    }

    pub(crate) const fn or_off(self) -> Self {
        self.or(&[SettingValue::Off])
    }

    pub(crate) const fn accepts(&self, value: SettingValue) -> bool {
        match value {
            SettingValue::Number(number) => {
                matches!(self.numbers, Some((min, max)) if min <= number && number <= max)
            }
            #[allow(clippy::cast_precision_loss, reason = "the bounds are small")]
            SettingValue::Decimal(number) => {
                let number = number.get();
                self.takes_decimals
                    && matches!(self.numbers, Some((min, max)) if min as f64 <= number && number <= max as f64)
            }
            SettingValue::Duration(duration) => {
                let nanos = duration.as_nanos();
                matches!(self.durations, Some((min, max)) if min <= nanos && nanos <= max)
                    && (!self.whole_seconds || nanos % SECOND == 0)
            }
            // Only code can write it, and only for a setting that takes it.
            SettingValue::Computed => true,
            _ => {
                let mut words = self.words;
                while let [word, rest @ ..] = words {
                    if word.is_same_word(value) {
                        return true;
                    }
                    words = rest;
                }
                false
            }
        }
    }
}
