//! What a policy's settings may be.

use std::fmt::Debug;
use std::time::Duration;

use super::{Layered, SettingValue};
use crate::kind::PolicyKind;

/// A policy's settings in typed form.
pub trait Settings: Copy + Debug + Send + Sync + 'static {
    /// The policy.
    const KIND: PolicyKind;
    /// Its table of settings.
    const SCHEMA: &'static Schema;

    /// Reads values that [`Schema::settle`] accepted. `None` if a required one is missing.
    fn read(values: &Layered) -> Option<Self>;
}

/// A policy's settings, and the rules between them.
#[derive(Debug)]
pub struct Schema {
    pub(crate) settings: &'static [Setting],
    pub(crate) rules: &'static [Rule],
}

#[derive(Debug)]
pub(crate) struct Setting {
    pub(crate) name: &'static str,
    pub(crate) built_in: BuiltIn,
    pub(crate) range: Range,
}

/// A setting's built-in default.
#[derive(Clone, Copy, Debug)]
pub(crate) enum BuiltIn {
    Required,
    Value(SettingValue),
    SameAs(usize),
}

impl BuiltIn {
    pub(crate) const OFF: Self = Self::Value(SettingValue::Off);

    pub(crate) const fn number(number: u64) -> Self {
        Self::Value(SettingValue::Number(number))
    }

    pub(crate) const fn millis(millis: u64) -> Self {
        Self::Value(SettingValue::Duration(Duration::from_millis(millis)))
    }
}

/// A rule between settings, which are given by their positions in the table.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rule {
    /// `lower` may not exceed `upper`. A default gives way to a more specific value, except that
    /// a `firm` built-in `upper` never grows.
    AtMost { lower: usize, upper: usize, firm: bool },
    /// `setting` means nothing while `needed` is off.
    Needs { setting: usize, needed: usize },
    /// `setting` means nothing unless the code keeps entries by key, which `argument` turns on.
    NeedsKey { setting: usize, argument: &'static str },
}

/// The values that a setting accepts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Range {
    /// Completes "`setting` must be …".
    pub(crate) expected: &'static str,
    numbers: Option<(u64, u64)>,
    durations: Option<(Duration, Duration)>,
    whole_seconds: bool,
    off: bool,
    mode: bool,
}

/// Far beyond any use, and small enough that sums of a few cannot overflow.
const CENTURY: Duration = Duration::from_secs(36_525 * 86_400);

impl Range {
    pub(crate) const PERCENT: Self =
        Self::numbers(1, 100, "a percentage from 1 to 100, such as 50");
    pub(crate) const COUNT: Self =
        Self::numbers(1, 1_000_000_000, "a whole number from 1 to 1000000000");
    pub(crate) const TIME: Self = Self {
        durations: Some((Duration::from_nanos(1), CENTURY)),
        ..Self::nothing("a duration above zero and up to 100 years, such as \"30s\"")
    };
    pub(crate) const TIME_OR_ZERO: Self = Self {
        durations: Some((Duration::ZERO, CENTURY)),
        ..Self::nothing("a duration of up to 100 years, such as \"250ms\"")
    };
    pub(crate) const WINDOW: Self = Self {
        durations: Some((Duration::from_secs(1), Duration::from_secs(3600))),
        whole_seconds: true,
        ..Self::numbers(
            1,
            100_000,
            "a number of calls from 1 to 100000, or whole seconds from \"1s\" to \"1h\"",
        )
    };
    pub(crate) const MODE: Self = Self {
        mode: true,
        ..Self::nothing("\"auto\", \"forced_open\", \"disabled\" or \"metrics_only\"")
    };

    const fn nothing(expected: &'static str) -> Self {
        Self {
            expected,
            numbers: None,
            durations: None,
            whole_seconds: false,
            off: false,
            mode: false,
        }
    }

    pub(crate) const fn numbers(min: u64, max: u64, expected: &'static str) -> Self {
        Self { numbers: Some((min, max)), ..Self::nothing(expected) }
    }

    pub(crate) const fn or_off(self) -> Self {
        Self { off: true, ..self }
    }

    pub(crate) const fn accepts(&self, value: SettingValue) -> bool {
        match (value, self.numbers, self.durations) {
            (SettingValue::Number(number), Some((min, max)), _) => min <= number && number <= max,
            (SettingValue::Duration(duration), _, Some((min, max))) => {
                min.as_nanos() <= duration.as_nanos()
                    && duration.as_nanos() <= max.as_nanos()
                    && (!self.whole_seconds || duration.subsec_nanos() == 0)
            }
            (SettingValue::Off, ..) => self.off,
            (SettingValue::Mode(_), ..) => self.mode,
            _ => false,
        }
    }
}
