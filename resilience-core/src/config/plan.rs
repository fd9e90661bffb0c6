//! Lays a configuration over the declared names, and finds what does not fit.

use std::collections::BTreeMap;

use super::draft::Draft;
use super::error::{ConfigError, ConfigOrigin, Mistakes, tidy};
use super::names::{NameMatch, Names};
use super::table::Table;
use crate::policy::kind::PolicyKind;
use crate::registry::{AwaitedSettings, Declared, Layering};
use crate::settings::{Layered, Rule, Schema, Source, Usage};

/// If the earlier stages found a mistake, the plan fails too.
pub(super) fn plan(draft: &Draft, declared: &[Declared]) -> Result<Layering, ConfigError> {
    let (whole, mut mistakes) = (draft.whole(), draft.mistakes.clone());
    let names = Names::of(declared);
    let mut tables = BTreeMap::<_, Vec<&Table>>::new();
    let mut unknown = BTreeMap::<_, Vec<&Table>>::new();
    for table in &draft.tables {
        let Some(written) = table.name.as_deref() else {
            tables.entry((table.kind, None)).or_default().push(table);
            continue;
        };
        match names.meaning(table, written) {
            NameMatch::Declared(name) => {
                tables.entry((table.kind, Some(name))).or_default().push(table);
            }
            NameMatch::Unknown if draft.allows_unknown_names => {
                // The file's come first, as the lower layer.
                unknown.entry((table.is_variable, table.kind, written)).or_default().push(table);
            }
            meaning => mistakes.add(&table.origin, || names.mistake(table, written, &meaning)),
        }
    }
    let tables_of = |kind, name| tables.get(&(kind, name)).map_or(&[][..], Vec::as_slice);

    let mut layering = Layering::default();
    for ((is_variable, kind, name), tables) in unknown {
        let origin = &tables[0].origin;
        layering.awaited.push(AwaitedSettings {
            kind,
            name: name.to_owned(),
            is_variable,
            values: Layers::default().with(&tables, &mut mistakes).values,
            place: origin.message(String::new()),
            report: origin.message(names.absence(tables[0], name)),
        });
    }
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

/// What the configuration says about one name, or about the defaults of one policy.
#[derive(Clone, Default)]
struct Layers<'a> {
    values: Layered,
    /// The table and the place of each value.
    origins: BTreeMap<usize, (&'a Table, &'a ConfigOrigin)>,
    has_gaps: bool,
}

impl<'a> Layers<'a> {
    /// Lays `tables` on top, in order.
    fn with(mut self, tables: &[&'a Table], mistakes: &mut Mistakes) -> Self {
        for &table in tables {
            self.has_gaps |= !table.is_whole;
            let source = match table {
                Table { name: None, is_variable: true, .. } => Source::EnvironmentDefaults,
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
    fn check_rules(&self, kind: PolicyKind, name: Option<&Declared>, mistakes: &mut Mistakes) {
        if self.has_gaps {
            return;
        }
        let settings = kind.schema().settings;
        let values = name.map_or_else(|| self.values.clone(), |name| name.under(&self.values));
        let usage = name.map_or(Usage { keyed: true, ranked: false }, Declared::usage);
        for rule in kind.schema().rules {
            // A schema stops at its first problem, so each rule is given one of its own.
            let alone = Schema { settings, rules: std::slice::from_ref(rule) };
            let Err(problem) = alone.settle(values.clone(), usage) else { continue };
            let is_ours = name.is_none() || values.outranks_code(problem.setting);
            let Some((_, origin)) = self.origins.get(&problem.setting).filter(|_| is_ours) else {
                continue;
            };
            mistakes.add(origin, || match *rule {
                Rule::AtMost { lower, upper } => {
                    let plain = Schema { settings, rules: &[] }.settle(values.clone(), usage);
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
    fn describe(&self, values: &Layered, at: usize, name: Option<&Declared>) -> String {
        let Some((value, source)) = values.get(at) else { return "not set".into() };
        match (source, name, self.origins.get(&at)) {
            (Source::Attribute, Some(name), _) => {
                format!("{value} in the code at {}", name.place())
            }
            (.., Some((_, origin))) => {
                let layer = source.as_str().replace('_', " ");
                format!("{value} in the {layer} at {}", origin.place())
            }
            _ => format!("{value} by default"),
        }
    }
}
