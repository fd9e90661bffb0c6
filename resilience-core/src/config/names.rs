//! Finds the declared name that a table or a variable means, or the one that it misspells.

use std::collections::BTreeMap;

use super::advice;
use super::error::{as_key, tidy};
use super::near_miss::Spelling;
use super::table::Table;
use crate::policy::kind::PolicyKind;
use crate::registry::{Declared, as_variable, without_lifetimes};

pub(super) enum NameMatch {
    Declared(&'static str),
    /// A variable that fits all of these.
    Ambiguous(Vec<&'static str>),
    /// A slip for `[defaults.*]`.
    Defaults,
    /// A slip for this name.
    NearMiss(&'static str),
    Unknown,
}

pub(super) struct Names {
    by_kind: BTreeMap<PolicyKind, BTreeMap<&'static str, Name>>,
}

struct Name {
    text: &'static str,
    variable: String,
    spelling: Spelling,
}

impl Names {
    pub(super) fn of(declared: &[Declared]) -> Self {
        let mut by_kind = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (kind, text) in declared.iter().map(|name| (name.kind(), name.name())) {
            let name = Name { text, variable: as_variable(text), spelling: Spelling::of(text) };
            by_kind.entry(kind).or_default().insert(text, name);
        }
        Self { by_kind }
    }

    pub(super) fn meaning(&self, table: &Table, written: &str) -> NameMatch {
        match &self.fitting(table.kind, table, written)[..] {
            [name] => NameMatch::Declared(name),
            [] if matches!(&*written.to_lowercase(), "default" | "defaults") => NameMatch::Defaults,
            [] => {
                let spelling = Spelling::of(written);
                let missed = self.all(table.kind).find(|name| spelling.is_slip_for(&name.spelling));
                missed.map_or(NameMatch::Unknown, |name| NameMatch::NearMiss(name.text))
            }
            several => NameMatch::Ambiguous(several.to_vec()),
        }
    }

    /// The message for a name that is refused.
    pub(super) fn mistake(&self, table: &Table, written: &str, meaning: &NameMatch) -> String {
        let kind = table.kind;
        let nearest = match meaning {
            NameMatch::Ambiguous(names) => {
                let names = advice::list(names.iter().map(|name| tidy(name)));
                return format!(
                    "this fits several names: {names}; set it in the file, or rename one"
                );
            }
            NameMatch::Defaults => {
                return format!("no {kind} has this name; defaults go under `[defaults.{kind}]`");
            }
            NameMatch::Declared(name) | NameMatch::NearMiss(name) => Some(*name),
            NameMatch::Unknown => self.nearest(kind, written),
        };
        let spell = if table.is_variable { as_variable } else { as_key };
        let advice = nearest.map_or_else(
            || "the program declares none, so remove this".into(),
            |name| format!("the nearest is `{}`", spell(name)),
        );
        format!("no {kind} has this name; {}{advice}", self.namesake(table, written))
    }

    /// The message for a name that is waited for.
    pub(super) fn absence(&self, table: &Table, written: &str) -> String {
        let (kind, namesake) = (table.kind, self.namesake(table, written));
        format!("no {kind} has this name; {namesake}its settings wait until one does")
    }

    fn all(&self, kind: PolicyKind) -> impl Iterator<Item = &Name> {
        self.by_kind.get(&kind).into_iter().flat_map(BTreeMap::values)
    }

    fn fitting(&self, kind: PolicyKind, table: &Table, written: &str) -> Vec<&'static str> {
        if table.is_variable {
            let fitting = self.all(kind).filter(|name| name.variable == written);
            return fitting.map(|name| name.text).collect();
        }
        let named = |text: &str| self.by_kind.get(&kind)?.get(text);
        // A file may have a path as some compilers print it.
        let name = named(written).or_else(|| named(&without_lifetimes(written)));
        name.map(|name| name.text).into_iter().collect()
    }

    fn namesake(&self, table: &Table, written: &str) -> String {
        let other = PolicyKind::all().find(|&kind| !self.fitting(kind, table, written).is_empty());
        other.map(|kind| format!("only a {kind} does; ")).unwrap_or_default()
    }

    /// Paths share long beginnings, so edit distance tells them apart. One that ends in `written` wins.
    fn nearest(&self, kind: PolicyKind, written: &str) -> Option<&'static str> {
        let written = as_variable(&tidy(written));
        let nearest = self.all(kind).min_by_key(|Name { variable, .. }| {
            (!variable.ends_with(&written), strsim::osa_distance(&written, variable))
        });
        nearest.map(|name| name.text)
    }
}
