//! Keeps the settings for names that the program does not have yet, until a builder adds them.

use super::path::as_variable;
use crate::policy::kind::PolicyKind;
use crate::settings::Layered;

/// Bounds a snapshot, and the log lines of one configuration.
pub(super) const MOST_REPORTED: usize = 100;

/// What a table or a variable gives to a name that nothing declares.
#[cfg_attr(not(feature = "config"), allow(dead_code, reason = "only a configuration has them"))]
pub(crate) struct AwaitedSettings {
    pub(crate) kind: PolicyKind,
    pub(crate) name: String,
    /// Whether `name` is spelt as in a variable.
    pub(crate) is_variable: bool,
    pub(crate) values: Layered,
    /// The file, line and key, or the variable.
    pub(crate) place: String,
    /// Tells the operator that nothing has this name.
    pub(crate) report: String,
}

/// Tells those that are meant for this name.
pub(super) fn means(kind: PolicyKind, name: &str) -> impl Fn(&AwaitedSettings) -> bool {
    let variable = as_variable(name);
    move |awaited| {
        awaited.kind == kind && awaited.name == if awaited.is_variable { &variable } else { name }
    }
}
