//! Splits the name of an environment variable into a policy, an instance and a setting.

use super::advice;
use super::error::tidy;
use crate::policy::kind::PolicyKind;
use crate::registry::as_variable;

const PREFIX: &str = "resilience__";

pub(super) struct Variable {
    pub(super) kind: PolicyKind,
    /// `None` for a default.
    pub(super) name: Option<String>,
    pub(super) setting: String,
}

/// Its parts, or a message with the fix. `None` if it is meant for someone else.
pub(super) fn parse(variable: &str) -> Option<Result<Variable, String>> {
    let variable = variable.to_ascii_lowercase();
    let Some((policy, name, setting)) = variable.strip_prefix(PREFIX).and_then(split) else {
        return misspelling(&variable).map(Err);
    };
    let kind = PolicyKind::named(policy).ok_or_else(|| advice::unknown_policy(policy));
    let (name, setting) = (name.map(str::to_owned), setting.to_owned());
    Some(kind.map(|kind| Variable { kind, name, setting }))
}

/// The policy, the name unless it is a default, and the setting.
fn split(path: &str) -> Option<(&str, Option<&str>, &str)> {
    let (first, rest) = path.split_once("__")?;
    let (middle, setting) = rest.rsplit_once("__")?;
    Some(if first == "defaults" { (middle, None, setting) } else { (first, Some(middle), setting) })
}

/// The program's own variables may begin with `RESILIENCE_` too, and so do those that Kubernetes sets
/// for a service of that name. So it takes a policy, and one of its settings or a `__`, to be ours.
fn misspelling(variable: &str) -> Option<String> {
    let words = as_variable(variable).to_ascii_lowercase();
    let words = words.strip_prefix("resilience_")?;
    let after_defaults = words.strip_prefix("defaults_");
    let policy = split_policy(after_defaults.unwrap_or(words));
    // Kubernetes ends this with the port's name, which can be any word.
    let is_port = words.contains("_service_port_");
    if let Some(right) = policy
        .filter(|_| !is_port)
        .and_then(|(kind, rest)| respell(kind, rest, after_defaults.is_some()))
    {
        return Some(format!("two underscores go between the parts; write {right}"));
    }
    let is_ours = variable.starts_with(PREFIX) || (policy.is_some() && variable.contains("__"));
    is_ours.then(|| {
        "write `RESILIENCE__POLICY__NAME__SETTING` or `RESILIENCE__DEFAULTS__POLICY__SETTING`, \
         with two underscores between the parts"
            .into()
    })
}

/// The policy that `words` begin with, and the rest from its `_` on.
fn split_policy(words: &str) -> Option<(PolicyKind, &str)> {
    PolicyKind::all().find_map(|kind| {
        let rest = (words.strip_prefix(kind.as_str()))
            .or_else(|| words.strip_prefix(&kind.as_str().replace('_', "")))?;
        rest.starts_with('_').then_some((kind, rest))
    })
}

fn respell(kind: PolicyKind, rest: &str, is_default: bool) -> Option<String> {
    let readings = kind.schema().settings.iter().filter_map(|setting| {
        Some((rest.strip_suffix(setting.name)?.strip_suffix('_')?, setting.name))
    });
    let (name, setting) = readings.max_by_key(|(_, setting)| setting.len())?;
    let spell = |middle: &str| {
        format!("`{}`", tidy(&format!("{PREFIX}{middle}__{setting}").to_ascii_uppercase()))
    };
    let default = spell(&format!("defaults__{kind}"));
    Some(match name.trim_start_matches('_') {
        "" if is_default => default,
        "" => format!("{default} for all names, or {} for one", spell(&format!("{kind}__name"))),
        name => spell(&format!("{kind}__{name}")),
    })
}
