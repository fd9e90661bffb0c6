//! Settings from environment variables.

use std::collections::BTreeMap;

use super::draft::Draft;
use super::error::{ConfigOrigin, tidy};
use super::table::Table;
use super::tree::{Node, TreeItem};
use super::variable::{self, Variable};
use crate::registry::as_variable;

impl Draft {
    /// Replaces the variables that were read before, if any.
    pub(super) fn read_environment(&mut self) {
        self.tables.retain(|table| !table.is_variable);
        let variables: BTreeMap<_, _> = std::env::vars_os().collect();
        for (variable, value) in variables {
            // What is not UTF-8 turns into U+FFFD, which no setting accepts.
            let variable = variable.to_string_lossy();
            let Some(parsed) = variable::parse(&variable) else { continue };
            let origin = ConfigOrigin { key: tidy(&variable), ..ConfigOrigin::default() };
            match parsed {
                Ok(parsed) => self.read_variable(parsed, &value.to_string_lossy(), origin),
                Err(message) => self.mistakes.add(&origin, || message),
            }
        }
    }

    fn read_variable(&mut self, variable: Variable, value: &str, origin: ConfigOrigin) {
        let name = variable.name.as_deref().map(as_variable);
        let mut table = Table {
            is_variable: true,
            ..Table::new(variable.kind, name.as_deref(), origin.clone())
        };
        let item =
            TreeItem { key: variable.setting, line: None, node: Node::Text(value.to_owned()) };
        self.read_setting(&mut table, &item, origin);
        self.tables.push(table);
    }
}
