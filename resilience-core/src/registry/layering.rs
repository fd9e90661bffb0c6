//! Replaces what the configuration says about every name, all or nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use super::awaited::{AwaitedSettings, MOST_REPORTED};
use super::catalog::Catalog;
use super::declaration::DeclaredAt;
use super::entry::Entry;
use super::root::Registry;
use crate::policy::Deferred;
use crate::policy::kind::PolicyKind;
use crate::settings::{Layered, Usage};

/// A configuration that was checked against the declarations.
#[derive(Default)]
pub(crate) struct Layering {
    pub(crate) defaults: BTreeMap<PolicyKind, Layered>,
    /// The values of every name, the defaults included.
    pub(crate) names: BTreeMap<(PolicyKind, &'static str), Layered>,
    pub(crate) awaited: Vec<AwaitedSettings>,
}

/// A name as the code declares it, to try a configuration on.
pub(crate) struct Declared(Entry);

impl Declared {
    pub(crate) fn kind(&self) -> PolicyKind {
        self.0.kind
    }

    pub(crate) fn name(&self) -> &'static str {
        self.0.name
    }

    pub(crate) fn place(&self) -> DeclaredAt {
        self.0.declaration().place
    }

    pub(crate) fn usage(&self) -> Usage {
        self.0.usage()
    }

    /// `configured`, with the declared values laid in.
    pub(crate) fn under(&self, configured: &Layered) -> Layered {
        configured.with_code(&self.0.declaration().written)
    }

    /// How `configured` would break this name. Nothing breaks one that has never worked.
    pub(crate) fn broken_by(&self, configured: &Layered) -> Vec<String> {
        let mistakes = Entry { configured: configured.clone(), ..self.0.clone() }.resolve().err();
        let mistakes = mistakes.filter(|_| self.0.instance.is_some());
        mistakes.iter().flatten().map(ToString::to_string).collect()
    }
}

/// Changes whenever a builder adds a name, or a use of one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Revision(u64);

/// What a configuration would do to the registry as it was.
pub(crate) struct CheckedLayering<E> {
    pub(crate) revision: Revision,
    layerings: u64,
    outcome: Result<Layering, E>,
}

impl Registry {
    pub(crate) fn revision(&self) -> Revision {
        Revision(self.0.catalog.lock().builder_uses)
    }

    /// Gives `plan` a copy of the declarations, as a large file would hold the lock for seconds.
    pub(crate) fn check_layering<E>(
        &self,
        plan: impl FnOnce(&[Declared]) -> Result<Layering, E>,
    ) -> CheckedLayering<E> {
        let catalog = self.0.catalog.lock();
        let entries = catalog.entries.values().flat_map(BTreeMap::values);
        let declared: Vec<_> = entries.cloned().map(Declared).collect();
        let (revision, layerings) = (Revision(catalog.builder_uses), catalog.layerings);
        drop(catalog);
        CheckedLayering { revision, layerings, outcome: plan(&declared) }
    }

    /// Applies a configuration, or keeps its error for snapshots. `None` if the registry has changed
    /// since the check, which is then void.
    pub(crate) fn enact<E: Display>(&self, checked: CheckedLayering<E>) -> Option<Result<(), E>> {
        let mut deferred = Deferred::default();
        let mut catalog = self.0.catalog.lock();
        if (checked.revision.0, checked.layerings) != (catalog.builder_uses, catalog.layerings) {
            return None;
        }
        catalog.config_error = checked.outcome.as_ref().err().map(E::to_string);
        let newly_unknown =
            checked.outcome.map(|layering| catalog.relayer(layering, &mut deferred));
        drop(catalog);
        deferred.run();
        for report in newly_unknown.iter().flatten() {
            tracing::warn!(target: "resilience", "{report}");
        }
        Some(newly_unknown.map(drop))
    }
}

impl Catalog {
    /// Gives the reports of the unknown names that the configuration before did not have.
    fn relayer(&mut self, layering: Layering, deferred: &mut Deferred) -> Vec<String> {
        self.layerings += 1;
        self.defaults = layering.defaults;
        for entry in self.entries.values_mut().flat_map(BTreeMap::values_mut) {
            entry.configured = layering.names[&(entry.kind, entry.name)].clone();
            entry.refresh(&self.bus, deferred);
        }
        let before = std::mem::replace(&mut self.awaited, layering.awaited);
        let before: BTreeSet<_> = before.iter().map(|old| (old.kind, &old.name)).collect();
        let new = self.awaited.iter().filter(|new| !before.contains(&(new.kind, &new.name)));
        new.take(MOST_REPORTED).map(|new| new.report.clone()).collect()
    }
}
