//! What a policy's settings may be, and the way from written values to effective ones.

use std::fmt::Debug;
use std::time::Duration;

use super::layers::{Chosen, Layered, Source};
use super::range::Range;
use super::rule::{Party, Problem, Rule, Ruling};
use super::value::SettingValue;
use crate::policy::kind::PolicyKind;

/// A policy's settings in typed form.
pub trait Settings: Copy + Debug + PartialEq + Send + Sync + 'static {
    /// The policy.
    const KIND: PolicyKind;
    /// Its table of settings.
    const SCHEMA: &'static Schema;

    /// Reads values that [`Schema::settle`] accepted. `None` if a required one is missing.
    fn read(values: &Layered) -> Option<Self>;
}

/// A policy's settings, and the rules between them.
#[derive(Debug)]
pub struct Schema {
    pub(crate) settings: &'static [Setting],
    pub(crate) rules: &'static [Rule],
}

#[derive(Debug)]
pub(crate) struct Setting {
    pub(crate) name: &'static str,
    pub(crate) built_in: BuiltIn,
    pub(crate) range: Range,
}

/// What the code says about a name beside its settings, as far as rules and defaults depend on it.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    /// Whether it keeps entries by key.
    pub(crate) keyed: bool,
    /// Whether any use has `priority` or `fair`.
    pub(crate) ranked: bool,
}

/// A setting's built-in default.
#[derive(Clone, Copy, Debug)]
pub(crate) enum BuiltIn {
    Required,
    Value(SettingValue),
    /// "auto" if the setting at `flag` is on, or the name's calls are [ranked](Usage::ranked).
    AutoWith {
        flag: usize,
        otherwise: SettingValue,
    },
    /// Follows from the other settings, once the rules have checked them. Of other derived defaults
    /// it sees those above it in the table. `None` makes the setting required.
    Derived(fn(&Layered) -> Option<SettingValue>),
}

impl BuiltIn {
    pub(crate) const OFF: Self = Self::Value(SettingValue::Off);
    pub(crate) const AUTO: Self = Self::Value(SettingValue::Auto);

    pub(crate) const fn number(number: u64) -> Self {
        Self::Value(SettingValue::Number(number))
    }

    pub(crate) const fn millis(millis: u64) -> Self {
        Self::Value(SettingValue::Duration(Duration::from_millis(millis)))
    }
}

impl Setting {
    const fn out_of_range(&self, at: usize) -> Problem {
        Problem { setting: at, words: ["`", self.name, "` must be ", self.range.expected, ""] }
    }

    /// Its default, unless that is derived later. `written` has the values that are not defaults.
    const fn fixed_default(
        &self,
        mut written: &[(usize, SettingValue)],
        usage: Usage,
    ) -> Option<Chosen> {
        match self.built_in {
            BuiltIn::AutoWith { flag, otherwise } => {
                let mut is_auto = usage.ranked;
                while let [(at, value), rest @ ..] = written {
                    is_auto |= *at == flag && !value.is_off();
                    written = rest;
                }
                Some((if is_auto { SettingValue::Auto } else { otherwise }, Source::BuiltIn))
            }
            BuiltIn::Value(value) => Some((value, Source::BuiltIn)),
            BuiltIn::Required | BuiltIn::Derived(_) => None,
        }
    }
}

impl Schema {
    /// Checks `values` and fills in the built-in defaults. A required setting may stay empty.
    pub(crate) fn settle(&self, mut values: Layered, usage: Usage) -> Result<Layered, Problem> {
        let written: Vec<_> =
            (0..self.settings.len()).filter_map(|at| Some((at, values.value(at)?))).collect();
        for (at, setting) in self.settings.iter().enumerate() {
            match (values.value(at), setting.fixed_default(&written, usage)) {
                (Some(value), _) if !setting.range.accepts(value) => {
                    return Err(setting.out_of_range(at));
                }
                (None, Some(default)) => values.set(at, default),
                _ => {}
            }
        }
        for rule in self.rules {
            let (first, second) = rule.parties();
            let party =
                |at: usize| Party { at, name: self.settings[at].name, chosen: values.get(at) };
            match rule.check(party(first), party(second), usage.keyed) {
                Ruling::Kept => {}
                Ruling::Adjusted(at, chosen) => values.set(at, chosen),
                Ruling::Broken(problem) => return Err(problem),
            }
        }
        for (at, setting) in self.settings.iter().enumerate() {
            if let (None, BuiltIn::Derived(derive)) = (values.get(at), setting.built_in)
                && let Some(value) = derive(&values)
            {
                values.set(at, (value, Source::BuiltIn));
            }
        }
        Ok(values)
    }

    /// What [`settle`](Self::settle) would find in one attribute's values.
    ///
    /// The compiler interprets this for each attribute, step by step. So it visits only what is
    /// written, and walks slices by patterns, which take no calls.
    pub(crate) const fn problem_in(
        &self,
        written: &[(usize, SettingValue)],
        usage: Usage,
    ) -> Option<Problem> {
        let (mut unchecked, mut is_written) = (written, 0u64);
        while let [(at, value), rest @ ..] = unchecked {
            let setting = &self.settings[*at];
            if !setting.range.accepts(*value) {
                return Some(setting.out_of_range(*at));
            }
            (unchecked, is_written) = (rest, is_written | 1 << *at);
        }

        let mut rules = self.rules;
        while let [rule, rest @ ..] = rules {
            let (first, second) = rule.parties();
            // A rule cannot fail while its first setting is a default, which gives way or has no effect.
            if is_written >> first & 1 == 1
                && let Ruling::Broken(problem) = rule.check(
                    self.party(first, written, usage),
                    self.party(second, written, usage),
                    usage.keyed,
                )
            {
                return Some(problem);
            }
            rules = rest;
        }
        None
    }

    const fn party(&self, at: usize, written: &[(usize, SettingValue)], usage: Usage) -> Party {
        let (setting, mut unread) = (&self.settings[at], written);
        let chosen = loop {
            match unread {
                [] => break setting.fixed_default(written, usage),
                [(position, value), ..] if *position == at => {
                    break Some((*value, Source::Attribute));
                }
                [_, rest @ ..] => unread = rest,
            }
        };
        Party { at, name: setting.name, chosen }
    }
}
