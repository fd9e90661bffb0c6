//! Writes the advice for a key that is misspelt or in the wrong place.

use resilience_grammar::{Policy, nearest};

use super::error::as_key;
use super::table::{Table, position};
use super::tree::{Node, TreeItem};
use crate::policy::kind::PolicyKind;

pub(super) fn at_top_level(item: &TreeItem) -> String {
    let Node::Table(items) = &item.node else {
        let kind = owner(&item.key).map_or("POLICY", PolicyKind::as_str);
        return format!("a setting needs a table; {}", headings(kind));
    };
    if nearest(&item.key, ["defaults"]).is_some() {
        return "no such policy; did you mean `defaults`?".into();
    }
    let is_policy =
        |item: &TreeItem| PolicyKind::named(&item.key).is_some() || item.key == "defaults";
    if items.iter().any(is_policy) {
        return "a heading begins with the policy, as in `[circuit_breaker.NAME]`".into();
    }
    match items.iter().find_map(|item| owner(&item.key)) {
        Some(kind) if nearest_policy(&item.key).is_none() => {
            format!("a heading begins with the policy; write `[{kind}.{}]`", as_key(&item.key))
        }
        _ => unknown_policy(&item.key),
    }
}

pub(super) fn under_defaults(item: &TreeItem) -> String {
    match owner(&item.key) {
        Some(kind) => format!("a default belongs to one policy; put it under `[defaults.{kind}]`"),
        None => unknown_policy(&item.key),
    }
}

/// A value where a name's table belongs.
pub(super) fn under_policy(kind: PolicyKind, item: &TreeItem) -> String {
    if nearest(&item.key, settings(kind)).is_some() {
        format!("this setting is one level too high; {}", headings(kind.as_str()))
    } else {
        format!("must be a table, as in `[{kind}.{}]`, not {}", as_key(&item.key), item.node)
    }
}

pub(super) fn in_table(table: &Table, item: &TreeItem) -> String {
    let (kind, key) = (table.kind, item.key.as_str());
    let spell = |name: &str| if table.is_variable { name.to_uppercase() } else { name.to_owned() };
    if let Node::Table(_) = item.node {
        return match table.name.as_deref() {
            None | Some("instances") => {
                format!("this table is one level too deep; write `[{kind}.{}]`", as_key(key))
            }
            Some(_) => format!(
                "this table is too deep; put a name with dots in quotes, as in `[{kind}.\"a.b\"]`"
            ),
        };
    }
    if key == "name" {
        return format!("the name belongs in the heading, as in `[{kind}.NAME]`");
    }
    if is_only_in_code(key) {
        return "this is part of the code, not a setting; write it in the attribute".into();
    }
    let translation = grammar(kind).translation(key).filter(|ours| ours.is_setting());
    let advice = if let Some(ours) = translation {
        format!("that is Resilience4j's name for `{}`", spell(ours.name))
    } else if let Some(setting) = nearest(key, settings(kind)) {
        format!("did you mean `{}`?", spell(setting))
    } else {
        let elsewhere = owner(key).map(|other| format!("it belongs to `{other}`, and "));
        format!("{}`{kind}` has {}", elsewhere.unwrap_or_default(), list(settings(kind).map(spell)))
    };
    format!("no such setting; {advice}")
}

pub(super) fn unknown_policy(name: &str) -> String {
    match nearest_policy(name) {
        Some(kind) => format!("no such policy; did you mean `{kind}`?"),
        None => {
            format!(
                "no such policy; there are {}",
                list(PolicyKind::all().map(|kind| kind.to_string()))
            )
        }
    }
}

pub(super) fn list(words: impl Iterator<Item = String>) -> String {
    words.map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}

fn nearest_policy(name: &str) -> Option<&'static str> {
    match name.to_lowercase().replace(['_', '-'], "").as_str() {
        "timelimiter" => Some(PolicyKind::Timeout.as_str()),
        "breaker" => Some(PolicyKind::CircuitBreaker.as_str()),
        _ => nearest(name, PolicyKind::all().map(PolicyKind::as_str)),
    }
}

fn grammar(kind: PolicyKind) -> Policy {
    Policy::named(kind.as_str()).expect("every policy has an attribute")
}

/// Whether it is an argument of some attribute that is not a setting.
fn is_only_in_code(key: &str) -> bool {
    let mut parameters = Policy::ALL.into_iter().filter_map(|policy| policy.parameter(key));
    parameters.any(|parameter| !parameter.is_setting())
}

fn settings(kind: PolicyKind) -> impl Iterator<Item = &'static str> {
    kind.schema().settings.iter().map(|setting| setting.name)
}

/// The first policy that has this setting.
fn owner(setting: &str) -> Option<PolicyKind> {
    PolicyKind::all().find(|&kind| position(kind, setting).is_some())
}

fn headings(kind: &str) -> String {
    format!("put it under `[{kind}.NAME]` for one name, or `[defaults.{kind}]` for all")
}
