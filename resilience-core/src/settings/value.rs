//! The values that settings take, and their typed forms.

use std::fmt;
use std::time::Duration;

use super::factor::Factor;
use crate::policy::circuit_breaker::state::Mode;

pub(super) const MAX_COUNT: u32 = 1_000_000_000;

/// The value of any setting. It displays as a settings file would spell it, without quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SettingValue {
    /// A count or a percentage.
    Number(u64),
    /// A number that is not whole.
    Decimal(Factor),
    /// A length of time.
    Duration(Duration),
    /// An optional setting that is not in use.
    Off,
    /// A setting whose value the library finds by itself.
    Auto,
    /// A setting that is `true` or `false`.
    Flag(bool),
    /// A circuit breaker's `mode`.
    Mode(Mode),
    /// A setting that the program [computes for each call](crate::guide::reference#computed-settings), and
    /// on which the configuration puts no ceiling.
    Computed,
}

impl SettingValue {
    /// A whole one is a [`Self::Number`], so that 2.0 equals 2.
    #[doc(hidden)]
    #[allow(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "the cast is checked"
    )]
    pub const fn decimal(value: f64) -> Self {
        let whole = value as u32;
        if (whole as f64).to_bits() == value.to_bits() {
            Self::Number(whole as u64)
        } else {
            Self::Decimal(Factor::new(value))
        }
    }

    /// Whether both are numbers or both durations, and this one is the larger.
    pub(super) const fn exceeds(self, other: Self) -> bool {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a > b,
            (Self::Duration(a), Self::Duration(b)) => a.as_nanos() > b.as_nanos(),
            _ => false,
        }
    }

    /// `==` for the values that are words, which `const` code cannot call.
    pub(super) const fn is_same_word(self, other: Self) -> bool {
        match (self, other) {
            (Self::Off, Self::Off) | (Self::Auto, Self::Auto) => true,
            (Self::Flag(a), Self::Flag(b)) => a == b,
            (Self::Mode(a), Self::Mode(b)) => a as u8 == b as u8,
            _ => false,
        }
    }

    pub(super) const fn is_off(self) -> bool {
        match self {
            Self::Duration(duration) => duration.is_zero(),
            other => matches!(other, Self::Off | Self::Flag(false)),
        }
    }
}

impl fmt::Display for SettingValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [(u128, &str); 5] = [
            (3_600_000_000_000, "h"),
            (60_000_000_000, "m"),
            (1_000_000_000, "s"),
            (1_000_000, "ms"),
            (1_000, "us"),
        ];
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Decimal(number) => write!(f, "{number}"),
            Self::Duration(Duration::ZERO) => f.write_str("0s"),
            Self::Duration(duration) => {
                let nanos = duration.as_nanos();
                let whole = UNITS.into_iter().find(|(size, _)| nanos % size == 0);
                let (size, unit) = whole.unwrap_or((1, "ns"));
                write!(f, "{}{unit}", nanos / size)
            }
            Self::Off => f.write_str("off"),
            Self::Auto => f.write_str("auto"),
            Self::Computed => f.write_str("computed"),
            Self::Flag(flag) => write!(f, "{flag}"),
            Self::Mode(mode) => f.write_str(mode.as_str()),
        }
    }
}

/// The calls over which a circuit breaker evaluates its rates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Window {
    /// The last `min_calls` calls, or those of about the last two seconds, whichever are more.
    Auto,
    /// The last so many calls.
    Calls(u32),
    /// The calls that ended in the last so many whole seconds, the current one included.
    Time(Duration),
}

impl From<u32> for Window {
    fn from(calls: u32) -> Self {
        Self::Calls(calls)
    }
}

impl From<Duration> for Window {
    fn from(time: Duration) -> Self {
        Self::Time(time)
    }
}

/// A length of time that the library can find by itself. A builder also takes a plain [`Duration`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Timing {
    /// `"auto"`
    Auto,
    /// `"off"`, where the setting allows it.
    Off,
    /// Exactly this.
    Fixed(Duration),
}

impl From<Duration> for Timing {
    fn from(time: Duration) -> Self {
        Self::Fixed(time)
    }
}

/// The type of a field in a policy's settings.
pub(crate) trait Field: Sized {
    fn from_value(value: SettingValue) -> Option<Self>;
    fn into_value(self) -> SettingValue;
}

impl Field for u32 {
    fn from_value(value: SettingValue) -> Option<Self> {
        match value {
            SettingValue::Number(number) => number.try_into().ok(),
            SettingValue::Computed => Some(MAX_COUNT),
            _ => None,
        }
    }

    fn into_value(self) -> SettingValue {
        SettingValue::Number(self.into())
    }
}

impl Field for Factor {
    fn from_value(value: SettingValue) -> Option<Self> {
        match value {
            SettingValue::Decimal(factor) => Some(factor),
            _ => u32::from_value(value).map(Self::from),
        }
    }

    fn into_value(self) -> SettingValue {
        SettingValue::decimal(self.get())
    }
}

impl Field for Duration {
    fn from_value(value: SettingValue) -> Option<Self> {
        let SettingValue::Duration(duration) = value else { return None };
        Some(duration)
    }

    fn into_value(self) -> SettingValue {
        SettingValue::Duration(self)
    }
}

impl Field for bool {
    fn from_value(value: SettingValue) -> Option<Self> {
        let SettingValue::Flag(flag) = value else { return None };
        Some(flag)
    }

    fn into_value(self) -> SettingValue {
        SettingValue::Flag(self)
    }
}

impl Field for Mode {
    fn from_value(value: SettingValue) -> Option<Self> {
        let SettingValue::Mode(mode) = value else { return None };
        Some(mode)
    }

    fn into_value(self) -> SettingValue {
        SettingValue::Mode(self)
    }
}

impl Field for Window {
    fn from_value(value: SettingValue) -> Option<Self> {
        match value {
            SettingValue::Auto => Some(Self::Auto),
            SettingValue::Duration(time) => Some(Self::Time(time)),
            _ => u32::from_value(value).map(Self::Calls),
        }
    }

    fn into_value(self) -> SettingValue {
        match self {
            Self::Auto => SettingValue::Auto,
            Self::Calls(calls) => calls.into_value(),
            Self::Time(time) => time.into_value(),
        }
    }
}

impl Field for Timing {
    fn from_value(value: SettingValue) -> Option<Self> {
        match value {
            SettingValue::Auto => Some(Self::Auto),
            SettingValue::Off => Some(Self::Off),
            _ => Duration::from_value(value).map(Self::Fixed),
        }
    }

    fn into_value(self) -> SettingValue {
        match self {
            Self::Auto => SettingValue::Auto,
            Self::Off => SettingValue::Off,
            Self::Fixed(time) => time.into_value(),
        }
    }
}

impl<T: Field> Field for Option<T> {
    fn from_value(value: SettingValue) -> Option<Self> {
        Some(T::from_value(value))
    }

    fn into_value(self) -> SettingValue {
        self.map_or(SettingValue::Off, T::into_value)
    }
}
