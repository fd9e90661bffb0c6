//! Lays a configuration over the declared names, and finds what does not fit.

use std::collections::BTreeMap;

use super::advice;
use super::draft::Draft;
use super::environment::as_variable;
use super::error::{ConfigError, Mistakes, Origin, as_key, tidy};
use super::table::Table;
use crate::kind::PolicyKind;
use crate::registry::{Declared, Layering, without_lifetimes};
use crate::settings::{Layered, Rule, Schema, Source};

/// If the earlier stages found a mistake, the plan fails too.
pub(super) fn plan(draft: Draft, declared: &[Declared<'_>]) -> Result<Layering, ConfigError> {
    let (whole, mut mistakes) = (draft.whole(), draft.mistakes);
    let mut tables = BTreeMap::<_, Vec<&Table>>::new();
    for table in &draft.tables {
        let name = match &table.name {
            None => None,
            Some(written) => match find(table, written, declared, &mut mistakes) {
                None => continue,
                found => found,
            },
        };
        tables.entry((table.kind, name)).or_default().push(table);
    }
    let tables_of = |kind, name| tables.get(&(kind, name)).map_or(&[][..], Vec::as_slice);

    let mut layering = Layering::default();
    for kind in PolicyKind::all() {
        let defaults = Layers::default().with(tables_of(kind, None), &mut mistakes);
        defaults.check_rules(kind, None, &mut mistakes);
        layering.defaults.insert(kind, defaults.values.clone());
        for name in declared.iter().filter(|name| name.kind() == kind) {
            let layers = defaults.clone().with(tables_of(kind, Some(name.name())), &mut mistakes);
            layers.check_rules(kind, Some(name), &mut mistakes);
            layering.names.insert((kind, name.name()), layers.values);
        }
    }

    // After any other mistake, this would only tell of its consequences.
    if mistakes.count() == 0 {
        for name in declared {
            let (kind, spelt) = (name.kind(), tidy(name.name()));
            for fault in name.broken_by(&layering.names[&(kind, name.name())]) {
                mistakes.add(&whole, || {
                    format!("{kind} `{spelt}` depends on a value that is no longer set: {fault}")
                });
            }
        }
    }
    mistakes.into_result().map(|()| layering)
}

/// The one declared name that a table or a variable means.
fn find(
    table: &Table,
    written: &str,
    declared: &[Declared<'_>],
    mistakes: &mut Mistakes,
) -> Option<&'static str> {
    let kind = table.kind;
    let is_meant =
        |name: &str| if table.is_variable { as_variable(name) == written } else { name == written };
    let names = declared.iter().filter(|name| name.kind() == kind).map(Declared::name);
    let meant: Vec<_> = names.clone().filter(|name| is_meant(name)).collect();
    if let [name] = meant[..] {
        return Some(name);
    }
    // A file may have a path as some compilers print it. A variable has no way to write a lifetime.
    let path = without_lifetimes(written);
    if let Some(name) = names.clone().find(|&name| path != written && name == path) {
        return Some(name);
    }
    mistakes.add(&table.origin, || {
        if !meant.is_empty() {
            let names = advice::list(meant.into_iter().map(tidy));
            return format!("this fits several names: {names}; set it in the file, or rename one");
        }
        let advice = if matches!(written.to_lowercase().as_str(), "default" | "defaults") {
            format!("defaults go under `[defaults.{kind}]`")
        } else {
            let spell = if table.is_variable { as_variable } else { as_key };
            let namesake = declared.iter().find(|name| is_meant(name.name()));
            let namesake = namesake.map(|name| format!("only a {} does; ", name.kind()));
            namesake.unwrap_or_default()
                + &nearest_name(written, names).map_or_else(
                    || "the program declares none, so remove this".into(),
                    |name| format!("the nearest is `{}`", spell(name)),
                )
        };
        format!("no {kind} has this name; {advice}")
    });
    None
}

/// Paths share long beginnings, so edit distance tells them apart. One that ends in `written` wins.
fn nearest_name(written: &str, names: impl Iterator<Item = &'static str>) -> Option<&'static str> {
    let written = as_variable(&tidy(written));
    names.min_by_key(|name| {
        let name = as_variable(name);
        (!name.ends_with(&written), strsim::osa_distance(&written, &name))
    })
}

/// What the configuration says about one name, or about the defaults of one policy.
#[derive(Clone, Default)]
struct Layers<'a> {
    values: Layered,
    /// The table and the place of each value.
    origins: BTreeMap<usize, (&'a Table, &'a Origin)>,
    has_gaps: bool,
}

impl<'a> Layers<'a> {
    /// Lays `tables` on top, in order.
    fn with(mut self, tables: &[&'a Table], mistakes: &mut Mistakes) -> Self {
        for &table in tables {
            self.has_gaps |= !table.is_whole;
            let source = match table {
                Table { name: None, .. } => Source::Defaults,
                Table { is_variable: true, .. } => Source::Environment,
                _ => Source::Table,
            };
            for (at, value, origin) in &table.values {
                if let Some((other, first)) = self.origins.insert(*at, (table, origin))
                    && (other.name.is_some(), other.is_variable)
                        == (table.name.is_some(), table.is_variable)
                {
                    mistakes.add(origin, || format!("{} sets this too; keep one", first.place()));
                }
                self.values.set(*at, (*value, source));
            }
        }
        self
    }

    /// Reports each broken rule in which a configured value takes part. Without `name`, these are
    /// the defaults, whose own contradictions are so reported once and not for every name.
    fn check_rules(&self, kind: PolicyKind, name: Option<&Declared<'_>>, mistakes: &mut Mistakes) {
        if self.has_gaps {
            return;
        }
        let settings = kind.schema().settings;
        let values = name.map_or_else(|| self.values.clone(), |name| name.under(&self.values));
        let keyed = name.is_none_or(Declared::is_keyed);
        for rule in kind.schema().rules {
            // A schema stops at its first problem, so each rule is given one of its own.
            let alone = Schema { settings, rules: std::slice::from_ref(rule) };
            let Err(problem) = alone.settle(values.clone(), keyed) else { continue };
            let is_ours = name.is_none() || values.outranks_code(problem.setting);
            let Some((_, origin)) = self.origins.get(&problem.setting).filter(|_| is_ours) else {
                continue;
            };
            mistakes.add(origin, || match *rule {
                Rule::AtMost { lower, upper } => {
                    let plain = Schema { settings, rules: &[] }.settle(values.clone(), keyed);
                    let [lower, upper] = [lower, upper].map(|at| {
                        let side = self.describe(plain.as_ref().unwrap_or(&values), at, name);
                        format!("`{}` is {side}", settings[at].name)
                    });
                    format!("{problem} ({lower}; {upper})")
                }
                Rule::Needs { .. } => problem.to_string(),
                Rule::NeedsKey { .. } => {
                    let place = name.map(|name| format!(" (declared at {})", name.place()));
                    format!("{problem}{}", place.unwrap_or_default())
                }
            });
        }
    }

    /// A value and its layer, such as "10 in the code at src/pay.rs:12".
    fn describe(&self, values: &Layered, at: usize, name: Option<&Declared<'_>>) -> String {
        let Some((value, source)) = values.get(at) else { return "not set".into() };
        match (source, name, self.origins.get(&at)) {
            (Source::Attribute, Some(name), _) => {
                format!("{value} in the code at {}", name.place())
            }
            (.., Some((_, origin))) => {
                format!("{value} in the {} at {}", source.as_str(), origin.place())
            }
            _ => format!("{value} by default"),
        }
    }
}
