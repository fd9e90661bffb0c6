//! From written values to effective ones. It is all `const`, so that the compiler checks an
//! attribute with the very code that checks a settings file.

use std::fmt;

use super::{BuiltIn, Rule, Schema, SettingValue};

/// The most settings that a policy has.
pub(crate) const MAX_SETTINGS: usize = 12;

/// The values that one layer writes, by position in the schema.
pub type Written = [Option<SettingValue>; MAX_SETTINGS];

/// The winning value of each setting, with its layer.
pub type Layered = [Option<(SettingValue, Source)>; MAX_SETTINGS];

/// The layer that a setting's effective value came from. Later layers win.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Source {
    /// The library's default.
    BuiltIn,
    /// A `[defaults.*]` table in the configuration.
    Defaults,
    /// An attribute or a builder.
    Attribute,
    /// The instance's own table in the configuration.
    Table,
    /// An environment variable.
    Environment,
}

impl Source {
    /// The layer's name, such as `built_in`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::BuiltIn => "built_in",
            Self::Defaults => "defaults",
            Self::Attribute => "attribute",
            Self::Table => "table",
            Self::Environment => "environment",
        }
    }

    const fn is_default(self) -> bool {
        matches!(self, Self::BuiltIn | Self::Defaults)
    }

    const fn gives_way_to(self, other: Self) -> bool {
        self.is_default() && (self as u8) < other as u8
    }
}

/// A value out of range, or one that contradicts another.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    /// The position of the setting to blame.
    pub(crate) setting: usize,
    /// The message, in pieces because `const` code cannot format.
    pub(crate) words: [&'static str; 5],
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.words.iter().try_for_each(|words| f.write_str(words))
    }
}

/// Lays `written` into `values`, wherever no later layer has spoken.
pub(crate) const fn overlay(values: &mut Layered, written: &Written, source: Source) {
    let mut setting = 0;
    while setting < MAX_SETTINGS {
        if let Some(value) = written[setting]
            && !matches!(values[setting], Some((_, other)) if other as u8 > source as u8)
        {
            values[setting] = Some((value, source));
        }
        setting += 1;
    }
}

impl Schema {
    /// Checks `values` and fills in the built-in defaults. A required setting may stay empty.
    pub(crate) const fn settle(
        &self,
        mut values: Layered,
        keyed: bool,
    ) -> Result<Layered, Problem> {
        let mut at = 0;
        while at < self.settings.len() {
            let setting = &self.settings[at];
            match (values[at], setting.built_in) {
                (Some((value, _)), _) if !setting.range.accepts(value) => {
                    return Err(self.blame(at, "` must be ", setting.range.expected, ""));
                }
                (None, BuiltIn::Value(value)) => values[at] = Some((value, Source::BuiltIn)),
                _ => {}
            }
            at += 1;
        }

        let mut rule = 0;
        while rule < self.rules.len() {
            if let Some(problem) = self.apply(self.rules[rule], &mut values, keyed) {
                return Err(problem);
            }
            rule += 1;
        }

        let mut at = 0;
        while at < self.settings.len() {
            if let (None, BuiltIn::SameAs(other)) = (values[at], self.settings[at].built_in)
                && let Some((value, _)) = values[other]
            {
                values[at] = Some((value, Source::BuiltIn));
            }
            at += 1;
        }
        Ok(values)
    }

    const fn apply(&self, rule: Rule, values: &mut Layered, keyed: bool) -> Option<Problem> {
        match rule {
            Rule::AtMost { lower, upper, firm } => self.keep_in_order(values, lower, upper, firm),
            // A later layer may turn `needed` off without having to unsay `setting`.
            Rule::Needs { setting, needed } => match (values[setting], values[needed]) {
                (Some((_, source)), Some((value, needed_source)))
                    if !source.is_default()
                        && value.is_off()
                        && needed_source as u8 <= source as u8 =>
                {
                    Some(self.lacks(setting, self.settings[needed].name))
                }
                _ => None,
            },
            Rule::NeedsKey { setting, argument } => match values[setting] {
                Some((_, source)) if !source.is_default() && !keyed => {
                    Some(self.lacks(setting, argument))
                }
                _ => None,
            },
        }
    }

    const fn keep_in_order(
        &self,
        values: &mut Layered,
        lower: usize,
        upper: usize,
        firm: bool,
    ) -> Option<Problem> {
        let (Some((low, low_source)), Some((high, high_source))) = (values[lower], values[upper])
        else {
            return None;
        };
        if !low.exceeds(high) {
            return None;
        }
        let upper_stays = firm && matches!(high_source, Source::BuiltIn);
        if low_source.gives_way_to(high_source) || (upper_stays && low_source.is_default()) {
            values[lower] = Some((high, low_source));
        } else if high_source.gives_way_to(low_source) && !upper_stays {
            values[upper] = Some((low, high_source));
        } else {
            const FIX: &str = "`; lower the one or raise the other";
            const FLIPPED_FIX: &str = "`; raise the one or lower the other";
            return Some(if high_source as u8 > low_source as u8 {
                self.blame(upper, "` is below `", self.settings[lower].name, FLIPPED_FIX)
            } else if upper_stays {
                self.blame(lower, "` is above the default `", self.settings[upper].name, FIX)
            } else {
                self.blame(lower, "` is above `", self.settings[upper].name, FIX)
            });
        }
        None
    }

    const fn lacks(&self, setting: usize, needed: &'static str) -> Problem {
        self.blame(setting, "` has no effect without `", needed, "`; add that, or remove this")
    }

    const fn blame(
        &self,
        setting: usize,
        verb: &'static str,
        object: &'static str,
        fix: &'static str,
    ) -> Problem {
        Problem { setting, words: ["`", self.settings[setting].name, verb, object, fix] }
    }
}
