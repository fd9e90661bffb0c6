//! Checks a tree against the policies' schemas, and turns it into tables of valid values.

use super::draft::Draft;
use super::error::ConfigOrigin;
use super::table::{Table, position};
use super::tree::{Node, TreeItem};
use super::{advice, value};
use crate::policy::kind::PolicyKind;

impl Draft {
    pub(super) fn read_root(&mut self, root: &Node) {
        let whole = self.whole();
        for item in self.items_of(root, &whole, "[circuit_breaker.NAME]") {
            let origin = whole.child(&item.key, item.line);
            match (item.key.as_str(), PolicyKind::named(&item.key), &item.node) {
                (.., Node::Garbled) => {}
                (_, Some(kind), node) => self.read_names(kind, node, &origin),
                ("defaults", _, node) => self.read_defaults(node, &origin),
                ("version", _, Node::Number(version) | Node::Text(version)) if version == "1" => {}
                ("version", _, version) => self.mistakes.add(&origin, || {
                    format!("this release reads version 1 of the format, not {version}")
                }),
                _ => self.mistakes.add(&origin, || advice::at_top_level(item)),
            }
        }
    }

    fn read_defaults(&mut self, node: &Node, parent: &ConfigOrigin) {
        for item in self.items_of(node, parent, "[defaults.circuit_breaker]") {
            let origin = parent.child(&item.key, item.line);
            match PolicyKind::named(&item.key) {
                Some(kind) => self.read_table(Table::new(kind, None, origin), &item.node),
                None => self.mistakes.add(&origin, || advice::under_defaults(item)),
            }
        }
    }

    fn read_names(&mut self, kind: PolicyKind, node: &Node, parent: &ConfigOrigin) {
        for item in self.items_of(node, parent, &format!("[{kind}.NAME]")) {
            let origin = parent.child(&item.key, item.line);
            match &item.node {
                Node::Garbled => {}
                node @ (Node::Table(_) | Node::Null | Node::Other(_)) => {
                    self.read_table(Table::new(kind, Some(&item.key), origin), node);
                }
                _ => self.mistakes.add(&origin, || advice::under_policy(kind, item)),
            }
        }
    }

    fn read_table(&mut self, mut table: Table, node: &Node) {
        for item in self.items_of(node, &table.origin, &format!("[{}]", table.origin.key)) {
            let origin = table.origin.child(&item.key, item.line);
            self.read_setting(&mut table, item, origin);
        }
        // A heading that only leads to deeper ones is not a name.
        let is_nested = |item: &TreeItem| matches!(item.node, Node::Table(_));
        if node.items().is_some_and(|items| items.is_empty() || !items.iter().all(is_nested)) {
            self.tables.push(table);
        }
    }

    pub(super) fn read_setting(
        &mut self,
        table: &mut Table,
        item: &TreeItem,
        origin: ConfigOrigin,
    ) {
        match (position(table.kind, &item.key), &item.node) {
            (_, Node::Garbled) => {}
            (None, _) => self.mistakes.add(&origin, || advice::in_table(table, item)),
            (Some(_), _) if table.name.is_none() && item.key == "stale" => {
                self.mistakes.add(&origin, || {
                    "a default has no effect, as every stale cache has its age in its attribute; \
                     set it under `[fallback.\"PATH\"]`"
                        .into()
                });
            }
            (Some(at), node) => match value::read(node, &table.kind.schema().settings[at].range) {
                Ok(value) => return table.values.push((at, value, origin)),
                Err(message) => self.mistakes.add(&origin, || message),
            },
        }
        table.is_whole = false;
    }

    fn items_of<'a>(
        &mut self,
        node: &'a Node,
        origin: &ConfigOrigin,
        example: &str,
    ) -> &'a [TreeItem] {
        node.items().unwrap_or_else(|| {
            self.mistakes.add(origin, || format!("must be a table, as in `{example}`, not {node}"));
            &[]
        })
    }
}
