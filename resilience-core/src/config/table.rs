//! Holds the values that one table, or one environment variable, gives to one name.

use super::error::ConfigOrigin;
use crate::policy::kind::PolicyKind;
use crate::settings::SettingValue;

/// The values that one table, or one variable, gives to one name.
#[derive(Clone, Debug)]
pub(super) struct Table {
    pub(super) kind: PolicyKind,
    /// `None` for the defaults.
    pub(super) name: Option<String>,
    pub(super) is_variable: bool,
    pub(super) origin: ConfigOrigin,
    /// Each with its position in the schema.
    pub(super) values: Vec<(usize, SettingValue, ConfigOrigin)>,
    /// False if a value was left out for a mistake, so that the rest must not be checked without it.
    pub(super) is_whole: bool,
}

impl Table {
    pub(super) fn new(kind: PolicyKind, name: Option<&str>, origin: ConfigOrigin) -> Self {
        let name = name.map(str::to_owned);
        Self { kind, name, is_variable: false, origin, values: Vec::new(), is_whole: true }
    }
}

pub(super) fn position(kind: PolicyKind, setting: &str) -> Option<usize> {
    kind.schema().settings.iter().position(|other| other.name == setting)
}
