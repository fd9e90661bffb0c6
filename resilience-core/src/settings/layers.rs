//! Keeps each setting's value with the layer that it came from. A later layer overrides an earlier one.

use std::collections::{BTreeMap, BTreeSet};

use super::value::SettingValue;

/// The values that one layer writes, by position in the schema.
pub(crate) type Written = BTreeMap<usize, SettingValue>;

/// A value with its layer.
pub(crate) type Chosen = (SettingValue, Source);

/// The winning value of each setting that has one, by position in the schema.
#[derive(Clone, Debug, Default)]
pub struct Layered {
    chosen: BTreeMap<usize, Chosen>,
    /// The settings that the code computes, and whose chosen value is a ceiling on that.
    ceilings: BTreeSet<usize>,
}

impl Layered {
    pub(crate) fn get(&self, at: usize) -> Option<Chosen> {
        self.chosen.get(&at).copied()
    }

    pub(crate) fn value(&self, at: usize) -> Option<SettingValue> {
        self.get(at).map(|(value, _)| value)
    }

    pub(crate) fn is_written(&self, at: usize) -> bool {
        self.get(at).is_some_and(|(_, source)| source != Source::BuiltIn)
    }

    pub(crate) fn is_auto(&self, at: usize) -> bool {
        self.value(at) == Some(SettingValue::Auto)
    }

    pub(crate) fn is_computed(&self, at: usize) -> bool {
        self.value(at) == Some(SettingValue::Computed) || self.ceilings.contains(&at)
    }

    pub(crate) fn set(&mut self, at: usize, chosen: Chosen) {
        self.chosen.insert(at, chosen);
    }

    pub(crate) fn overlay(&mut self, higher: &Self) {
        self.chosen.extend(&higher.chosen);
    }

    /// These, with what the code writes wherever no later layer has spoken.
    pub(crate) fn with_code(&self, written: &Written) -> Self {
        let mut values = self.clone();
        for (&at, &value) in written {
            if !self.outranks_code(at) {
                values.set(at, (value, Source::Attribute));
            } else if value == SettingValue::Computed {
                values.ceilings.insert(at);
            }
        }
        values
    }

    pub(crate) fn outranks_code(&self, at: usize) -> bool {
        self.get(at).is_some_and(|(_, source)| source > Source::Attribute)
    }
}

/// The layer that a setting's effective value came from. Later layers win.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Source {
    /// The library's default.
    BuiltIn,
    /// A `[defaults.*]` table in the configuration.
    Defaults,
    /// An environment variable that sets a default.
    EnvironmentDefaults,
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
            Self::EnvironmentDefaults => "environment_defaults",
            Self::Attribute => "attribute",
            Self::Table => "table",
            Self::Environment => "environment",
        }
    }

    pub(super) const fn is_default(self) -> bool {
        matches!(self, Self::BuiltIn | Self::Defaults | Self::EnvironmentDefaults)
    }

    pub(super) const fn gives_way_to(self, other: Self) -> bool {
        // Two written defaults that contradict each other are a mistake, wherever they stand.
        let is_peer = matches!((self, other), (Self::Defaults, Self::EnvironmentDefaults));
        self.is_default() && (self as u8) < other as u8 && !is_peer
    }
}
