//! Keeps one name: its uses in the code, what the configuration says about it, and the settings that
//! follow from both.

use std::sync::Arc;

use super::declaration::Use;
use super::instance::{About, AnyInstance};
use super::mistake::DeclarationMistake;
use crate::observe::event::Bus;
use crate::policy::Deferred;
use crate::policy::kind::PolicyKind;
use crate::settings::{Layered, Usage};

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) kind: PolicyKind,
    pub(super) name: &'static str,
    /// Never empty.
    pub(super) uses: Vec<Use>,
    /// What the configuration says about this name, from all of its layers.
    pub(super) configured: Layered,
    /// `None` until the name has valid settings.
    pub(super) instance: Option<Arc<dyn AnyInstance>>,
}

impl Entry {
    pub(super) fn new(kind: PolicyKind, name: &'static str) -> Self {
        Self { kind, name, uses: Vec::new(), configured: Layered::default(), instance: None }
    }

    /// The effective settings, if the declarations and the configuration agree on them.
    pub(super) fn resolve(&self) -> Result<Layered, Vec<DeclarationMistake>> {
        let mistakes: Vec<_> = self.mixed_uses().chain(self.conflicts()).collect();
        if !mistakes.is_empty() {
            return Err(mistakes);
        }
        let declaration = self.declaration();
        let place = declaration.place;
        if self.name.is_empty() {
            return Err(vec![DeclarationMistake::EmptyName(place)]);
        }

        let schema = self.kind.schema();
        let values = schema
            .settle(self.configured.with_code(&declaration.written), self.usage())
            .map_err(|problem| vec![DeclarationMistake::Invalid { problem, place }])?;
        match schema.settings.iter().enumerate().find(|&(at, _)| values.get(at).is_none()) {
            Some((_, setting)) => {
                Err(vec![DeclarationMistake::Missing { setting: setting.name, place }])
            }
            None => Ok(values),
        }
    }

    /// Creates the instance or updates it, if the settings resolve.
    pub(super) fn refresh(&mut self, bus: &Arc<Bus>, deferred: &mut Deferred) {
        let Ok(values) = self.resolve() else { return };
        let about = About {
            values,
            keyed: self.declaration().marks.keyed,
            fair: self.declaration().marks.fair,
            critical: self.uses.iter().any(|other| other.marks.critical),
            functions: self.uses.iter().filter_map(|other| Some(other.function?.1)).collect(),
        };
        match &self.instance {
            Some(instance) => instance.update(about, deferred),
            None => self.instance = Some(self.kind.instantiate(self.name, about, bus)),
        }
    }

    /// The messages of all mistakes, or of those that affect one function.
    pub(super) fn errors(&self, only_function: Option<usize>) -> Vec<String> {
        let mut mistakes = self.resolve().err().unwrap_or_default();
        if let Some(marked) = self.uses.iter().find(|other| other.marks.critical) {
            mistakes.extend(self.uses.iter().filter_map(|other| {
                let ((id, function), hazard) = (other.function?, other.marks.hazard?);
                let mistake = DeclarationMistake::Critical {
                    hazard,
                    function,
                    place: other.place,
                    marked: marked.place,
                };
                only_function.is_none_or(|only| only == id).then_some(mistake)
            }));
        }
        mistakes.iter().map(|mistake| format!("{} `{}`: {mistake}", self.kind, self.name)).collect()
    }

    /// The first use with settings, or else the first use.
    pub(super) fn declaration(&self) -> &Use {
        self.uses.iter().find(|other| other.declares()).unwrap_or(&self.uses[0])
    }

    pub(super) fn usage(&self) -> Usage {
        let ranked = self.uses.iter().any(|other| other.marks.fair || other.marks.prioritized);
        Usage { keyed: self.declaration().marks.keyed, ranked }
    }

    /// A mistake for each argument that all uses or none must have, if only some have it.
    fn mixed_uses(&self) -> impl Iterator<Item = DeclarationMistake> {
        let places = |has: &dyn Fn(&Use) -> bool| {
            let place = |wanted| Some(self.uses.iter().find(|other| has(other) == wanted)?.place);
            place(true).zip(place(false))
        };
        let keys = places(&|other| other.marks.keyed)
            .map(|(with, without)| DeclarationMistake::MixedKeys { with, without });
        let fair = places(&|other| other.marks.fair)
            .map(|(with, without)| DeclarationMistake::MixedFairness { with, without });
        let settings = self.kind.schema().settings.iter().enumerate();
        let computed = settings.filter_map(move |(at, setting)| {
            let (with, without) = places(&|other| other.computes(at))?;
            Some(DeclarationMistake::MixedComputing { setting: setting.name, with, without })
        });
        keys.into_iter().chain(fair).chain(computed)
    }

    /// For each declaration that differs from the first, a setting that no later layer settles.
    fn conflicts(&self) -> impl Iterator<Item = DeclarationMistake> {
        let first = self.declaration();
        let settings = self.kind.schema().settings;
        self.uses.iter().filter(|other| other.declares()).filter_map(move |other| {
            let at = (0..settings.len()).find(|&at| {
                first.written.get(&at) != other.written.get(&at)
                    && first.computes(at) == other.computes(at)
                    && !self.configured.outranks_code(at)
            })?;
            Some(DeclarationMistake::Conflict {
                setting: settings[at].name,
                sides: [first, other].map(|side| (side.written.get(&at).copied(), side.place)),
            })
        })
    }
}
