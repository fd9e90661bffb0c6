//! Replaces what the configuration says about every name, all or nothing.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::declaration::Place;
use super::entry::Entry;
use super::root::Registry;
use crate::kind::PolicyKind;
use crate::policy::Deferred;
use crate::settings::Layered;

/// A configuration that was checked against the declarations.
#[derive(Default)]
pub(crate) struct Layering {
    pub(crate) defaults: BTreeMap<PolicyKind, Layered>,
    /// The values of every name, the defaults included.
    pub(crate) names: BTreeMap<(PolicyKind, &'static str), Layered>,
}

/// A name as the code declares it, to try a configuration on.
pub(crate) struct Declared<'a>(&'a Entry);

impl Declared<'_> {
    pub(crate) fn kind(&self) -> PolicyKind {
        self.0.kind
    }

    pub(crate) fn name(&self) -> &'static str {
        self.0.name
    }

    pub(crate) fn place(&self) -> Place {
        self.0.declaration().place
    }

    pub(crate) fn is_keyed(&self) -> bool {
        self.0.declaration().keyed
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

impl Registry {
    /// Applies what `plan` makes of the declarations, or keeps its error for snapshots. One lock
    /// covers both steps, so no builder can add a name in between.
    pub(crate) fn relayer<E: Display>(
        &self,
        plan: impl FnOnce(&[Declared<'_>]) -> Result<Layering, E>,
    ) -> Result<(), E> {
        let mut deferred = Deferred::default();
        {
            let catalog = &mut *self.0.catalog.lock();
            let entries = catalog.entries.values().flat_map(BTreeMap::values);
            let planned = plan(&entries.map(Declared).collect::<Vec<_>>());
            *self.0.config_error.lock() = planned.as_ref().err().map(E::to_string);

            let layering = planned?;
            catalog.defaults = layering.defaults;
            for entry in catalog.entries.values_mut().flat_map(BTreeMap::values_mut) {
                entry.configured = layering.names[&(entry.kind, entry.name)].clone();
                entry.refresh(&catalog.bus, &mut deferred);
            }
        }
        deferred.run();
        Ok(())
    }
}
