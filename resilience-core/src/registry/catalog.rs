//! All names of one registry. It lives under the registry's lock.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::awaited::{self, AwaitedSettings, MOST_REPORTED};
use super::declaration::{Attribute, DeclaredAt, Function, Use, intern};
use super::entry::Entry;
use super::instance::Instance;
use super::mistake::DeclarationError;
use super::path;
use crate::observe::event::Bus;
use crate::policy::kind::PolicyKind;
use crate::policy::{Deferred, Policy};
use crate::settings::Layered;

pub(super) struct Catalog {
    pub(super) bus: Arc<Bus>,
    pub(super) entries: BTreeMap<PolicyKind, BTreeMap<&'static str, Entry>>,
    /// The configuration's `[defaults.*]`, kept for the names that builders add later.
    pub(super) defaults: BTreeMap<PolicyKind, Layered>,
    /// Its settings for such names, the lower layers first.
    pub(super) awaited: Vec<AwaitedSettings>,
    pub(super) config_error: Option<String>,
    /// How many uses builders have added.
    pub(super) builder_uses: u64,
    /// How many configurations were accepted.
    #[cfg(feature = "config")]
    pub(super) layerings: u64,
    /// The name behind each of a function's attributes, by its position.
    names: HashMap<(usize, usize), &'static str>,
}

pub(super) struct Registered<P: Policy> {
    pub(super) instance: Arc<Instance<P>>,
    /// Why the settings that waited for the name were left out.
    pub(super) misfit: Option<String>,
}

impl Catalog {
    pub(super) fn of(
        functions: &[(&'static Function, &'static str)],
        block_names: &[(&'static str, &'static Attribute)],
        bus: Arc<Bus>,
    ) -> Self {
        let mut catalog = Self {
            bus,
            entries: BTreeMap::new(),
            defaults: BTreeMap::new(),
            awaited: Vec::new(),
            config_error: None,
            builder_uses: 0,
            #[cfg(feature = "config")]
            layerings: 0,
            names: HashMap::new(),
        };
        let mut attributes: Vec<_> = functions
            .iter()
            .flat_map(|&(function, path)| {
                let attributes = function.attributes.iter().enumerate();
                attributes.map(move |(at, attribute)| (attribute, (function.id(), at), path))
            })
            .collect();
        // Written names first, so that a path never takes one of them.
        attributes.sort_by_key(|(attribute, ..)| attribute.name.is_none());

        for &(name, attribute) in block_names {
            catalog.add(attribute.kind, name, Use::of_attribute(attribute, None));
        }
        let mut names_of_blocks = HashMap::new();
        for (attribute, (id, at), path) in attributes {
            let entries = catalog.entries.entry(attribute.kind).or_default();
            let name = attribute.name.unwrap_or_else(|| match attribute.origin {
                Some(origin) => *names_of_blocks
                    .entry(std::ptr::from_ref(origin))
                    .or_insert_with(|| unused_name(entries, intern(&path::type_of_method(path)))),
                None => unused_name(entries, path),
            });
            catalog.add(attribute.kind, name, Use::of_attribute(attribute, Some((id, path))));
            catalog.names.insert((id, at), name);
        }
        for entry in catalog.entries.values_mut().flat_map(BTreeMap::values_mut) {
            // A new instance defers nothing.
            entry.refresh(&catalog.bus, &mut Deferred::default());
        }
        catalog
    }

    fn add(&mut self, kind: PolicyKind, name: &'static str, used: Use) {
        let entries = self.entries.entry(kind).or_default();
        entries.entry(name).or_insert_with(|| Entry::new(kind, name)).uses.push(used);
    }

    pub(super) fn errors(&self) -> Vec<String> {
        self.entries
            .values()
            .flat_map(BTreeMap::values)
            .flat_map(|entry| entry.errors(None))
            .collect()
    }

    pub(super) fn unknown_names(&self) -> Vec<String> {
        self.awaited.iter().take(MOST_REPORTED).map(|awaited| awaited.report.clone()).collect()
    }

    /// Each function without rules whose breaker has another use with them, as breaker, function and
    /// the place of that use.
    pub(super) fn uses_without_rules(&self) -> Vec<(&'static str, &'static str, DeclaredAt)> {
        let breakers = self.entries.get(&PolicyKind::CircuitBreaker).into_iter().flatten();
        breakers
            .filter_map(|(&name, entry)| {
                let ruled = entry.uses.iter().find(|other| other.marks.has_rules)?.place;
                let bare = entry.uses.iter().filter(|other| !other.marks.has_rules);
                Some(bare.filter_map(move |bare| Some((name, bare.function?.1, ruled))))
            })
            .flatten()
            .collect()
    }

    pub(super) fn all<P: Policy>(&self) -> Vec<Arc<Instance<P>>> {
        self.entries
            .get(&P::KIND)
            .into_iter()
            .flat_map(BTreeMap::values)
            .filter_map(typed)
            .collect()
    }

    pub(super) fn find<P: Policy>(&self, name: &str) -> Option<Arc<Instance<P>>> {
        typed(self.entry(P::KIND, name)?)
    }

    pub(super) fn find_for<P: Policy>(
        &self,
        function: &'static Function,
    ) -> Result<Vec<Arc<Instance<P>>>, DeclarationError> {
        let mut instances = Vec::new();
        let attributes = function.attributes.iter().enumerate();
        for (at, _) in attributes.filter(|(_, attribute)| attribute.kind == P::KIND) {
            let entry =
                self.names.get(&(function.id(), at)).and_then(|name| self.entry(P::KIND, name));
            // Running unprotected would be worse than not running.
            let unlisted = || {
                vec![format!(
                    "a function with `#[{}]` was loaded after the registry was built",
                    P::KIND
                )]
            };
            let errors = entry.map_or_else(unlisted, |entry| entry.errors(Some(function.id())));
            DeclarationError::unless_empty(errors)?;
            instances.extend(entry.and_then(typed));
        }
        Ok(instances)
    }

    /// Adds a builder's use of a name, unless that would be a mistake.
    pub(super) fn declare<P: Policy>(
        &mut self,
        name: &str,
        declaration: Use,
        deferred: &mut Deferred,
    ) -> Result<Registered<P>, DeclarationError> {
        let existing = self.entry(P::KIND, name).cloned();
        let is_new = existing.is_none();
        let mut entry = existing.unwrap_or_else(|| Entry {
            configured: self.defaults.get(&P::KIND).cloned().unwrap_or_default(),
            ..Entry::new(P::KIND, intern(name))
        });
        let is_new_use = !entry.uses.contains(&declaration);
        if is_new_use {
            entry.uses.push(declaration);
        }
        let misfit = if is_new { self.claim_awaited(&mut entry)? } else { None };
        DeclarationError::unless_empty(entry.errors(None))?;
        entry.refresh(&self.bus, deferred);
        let instance = typed(&entry).expect("an entry without errors has an instance");
        self.entries.entry(P::KIND).or_default().insert(entry.name, entry);
        self.builder_uses += u64::from(is_new_use);
        Ok(Registered { instance, misfit })
    }

    /// Gives a new name the settings that wait for it. If they contradict code that works without
    /// them, they are the configuration's mistake and not the builder's, and this tells why.
    fn claim_awaited(&mut self, entry: &mut Entry) -> Result<Option<String>, DeclarationError> {
        let is_meant = awaited::means(entry.kind, entry.name);
        let (mut configured, mut places) = (entry.clone(), Vec::new());
        for awaited in self.awaited.iter().filter(|awaited| is_meant(awaited)) {
            configured.configured.overlay(&awaited.values);
            places.push(awaited.place.as_str());
        }
        let errors = configured.errors(None);
        let mut misfit = None;
        if errors.is_empty() {
            *entry = configured;
        } else if entry.errors(None).is_empty() {
            misfit = Some(format!("{}: not applied: {}", places.join(", "), errors.join("; ")));
            self.config_error.clone_from(&misfit);
        } else {
            DeclarationError::unless_empty(errors)?;
        }
        self.awaited.retain(|awaited| !is_meant(awaited));
        Ok(misfit)
    }

    fn entry(&self, kind: PolicyKind, name: &str) -> Option<&Entry> {
        self.entries.get(&kind)?.get(name)
    }
}

fn typed<P: Policy>(entry: &Entry) -> Option<Arc<Instance<P>>> {
    let instance: Arc<dyn Any + Send + Sync> = entry.instance.clone()?;
    instance.downcast().ok()
}

/// Functions in sibling blocks can share a path, and so do the `impl` blocks of one type; the later ones are `path#2`, `path#3` and so on.
fn unused_name(entries: &BTreeMap<&'static str, Entry>, path: &'static str) -> &'static str {
    let mut name = path;
    let mut copy = 1;
    while entries.contains_key(name) {
        copy += 1;
        name = intern(&format!("{path}#{copy}"));
    }
    name
}
