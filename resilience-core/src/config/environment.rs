//! Settings from environment variables.

use std::collections::BTreeMap;

use super::advice;
use super::draft::Draft;
use super::error::{Origin, tidy};
use super::table::Table;
use super::tree::{Item, Node};
use crate::kind::PolicyKind;

const PREFIX: &str = "RESILIENCE__";

impl Draft {
    /// Replaces the variables that were read before, if any.
    pub(super) fn read_environment(&mut self) {
        self.tables.retain(|table| !table.is_variable);
        let variables: BTreeMap<_, _> = std::env::vars_os().collect();
        for (variable, value) in variables {
            // What is not UTF-8 turns into U+FFFD, which no setting accepts.
            let variable = variable.to_string_lossy();
            if let Some(path) = variable.strip_prefix(PREFIX) {
                let origin = Origin { key: tidy(&variable), ..Origin::default() };
                self.read_variable(&path.to_ascii_lowercase(), &value.to_string_lossy(), origin);
            }
        }
    }

    fn read_variable(&mut self, path: &str, value: &str, origin: Origin) {
        let Some((policy, name, setting)) = split(path) else {
            return self.mistakes.add(&origin, || {
                format!(
                    "write `{PREFIX}POLICY__NAME__SETTING` or `{PREFIX}DEFAULTS__POLICY__SETTING`, \
                     with two underscores between the parts"
                )
            });
        };
        let Some(kind) = PolicyKind::named(policy) else {
            return self.mistakes.add(&origin, || advice::unknown_policy(policy));
        };
        let name = name.map(as_variable);
        let mut table =
            Table { is_variable: true, ..Table::new(kind, name.as_deref(), origin.clone()) };
        let item = Item { key: setting.to_owned(), line: None, node: Node::Text(value.to_owned()) };
        self.read_setting(&mut table, &item, origin);
        self.tables.push(table);
    }
}

/// The policy, the name unless it is a default, and the setting.
fn split(path: &str) -> Option<(&str, Option<&str>, &str)> {
    let (first, rest) = path.split_once("__")?;
    let (middle, setting) = rest.rsplit_once("__")?;
    Some(if first == "defaults" { (middle, None, setting) } else { (first, Some(middle), setting) })
}

/// A name as a variable spells it: `shop::billing::charge` is `SHOP_BILLING_CHARGE`.
pub(super) fn as_variable(name: &str) -> String {
    let mut spelt = String::new();
    for character in name.chars() {
        if character.is_ascii_alphanumeric() {
            spelt.push(character.to_ascii_uppercase());
        } else if !spelt.ends_with('_') {
            spelt.push('_');
        }
    }
    spelt
}
