//! Holds keys and values as they were written, in a form that does not depend on the file format.

use std::fmt;

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::error::{quoted, tidy};

pub(super) enum Node {
    Table(Vec<TreeItem>),
    /// Digits, perhaps with a sign, a point or an exponent.
    Number(String),
    Text(String),
    Bool(bool),
    /// Something that no setting takes, such as "a list".
    Other(&'static str),
    Null,
    /// Its syntax is wrong, which has been reported.
    Garbled,
}

pub(super) struct TreeItem {
    pub(super) key: String,
    pub(super) line: Option<usize>,
    pub(super) node: Node,
}

impl Node {
    /// The items of a table. YAML reads a heading with nothing under it as null.
    pub(super) fn items(&self) -> Option<&[TreeItem]> {
        match self {
            Self::Table(items) => Some(items),
            Self::Null | Self::Garbled => Some(&[]),
            _ => None,
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Table(_) => f.write_str("a table"),
            Self::Number(number) => f.write_str(&tidy(number)),
            Self::Text(text) => f.write_str(&quoted(text)),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Other(what) => f.write_str(what),
            Self::Null | Self::Garbled => f.write_str("null"),
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyNode)
    }
}

struct AnyNode;

impl<'de> Visitor<'de> for AnyNode {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table of settings, a number or a string")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        Ok(Node::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        Ok(Node::Number(value.to_string()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        Ok(Node::Number(value.to_string()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        // This form keeps the point of `1.0`, which could mean 100%.
        Ok(Node::Number(format!("{value:?}")))
    }

    fn visit_str<E>(self, value: &str) -> Result<Node, E> {
        Ok(Node::Text(value.to_owned()))
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        Node::deserialize(deserializer)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Node, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| Node::Other("a list"))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let mut items = Vec::new();
        while let Some((key, node)) = map.next_entry()? {
            items.push(TreeItem { key, line: None, node });
        }
        Ok(Node::Table(items))
    }
}
