//! Mistakes in declarations, and their messages.

use std::fmt;

use super::declaration::DeclaredAt;
use crate::settings::{Hazard, Problem, SettingValue};

/// Why a name has no valid settings, or a function may not use it.
#[derive(Clone, Debug)]
pub(crate) enum DeclarationMistake {
    EmptyName(DeclaredAt),
    Conflict { setting: &'static str, sides: [(Option<SettingValue>, DeclaredAt); 2] },
    MixedKeys { with: DeclaredAt, without: DeclaredAt },
    MixedFairness { with: DeclaredAt, without: DeclaredAt },
    MixedComputing { setting: &'static str, with: DeclaredAt, without: DeclaredAt },
    Missing { setting: &'static str, place: DeclaredAt },
    Invalid { problem: Problem, place: DeclaredAt },
    Critical { hazard: Hazard, function: &'static str, place: DeclaredAt, marked: DeclaredAt },
}

impl fmt::Display for DeclarationMistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::EmptyName(place) => write!(f, "the name at {place} is empty"),
            Self::Conflict { setting, sides } => {
                let [first, second] = sides.map(|(value, place)| match value {
                    Some(value) => format!("{value} at {place}"),
                    None => format!("not written at {place}"),
                });
                write!(
                    f,
                    "its declarations conflict: `{setting}` is {first}, but {second}; \
                     write the settings in one place, and only the name elsewhere"
                )
            }
            Self::MixedKeys { with, without } => write!(
                f,
                "it has a `key` at {with}, but none at {without}; give every use a key, or use two names"
            ),
            Self::MixedFairness { with, without } => write!(
                f,
                "it has `fair` at {with}, but not at {without}; give every use `fair`, or use two names"
            ),
            Self::MixedComputing { setting, with, without } => write!(
                f,
                "it computes `{setting}` for each call at {with}, but not at {without}; \
                 compute it in every use, or use two names"
            ),
            Self::Missing { setting, place } => write!(
                f,
                "nothing supplies `{setting}`; write it at {place}, or set it in the configuration"
            ),
            Self::Invalid { problem, place } => write!(f, "{problem} (declared at {place})"),
            Self::Critical { hazard, function, place, marked } => {
                write!(f, "it is `critical` at {marked}, but `{function}` at {place} ")?;
                f.write_str(match hazard {
                    Hazard::FakesSuccess => {
                        "has a fallback that could fake a success; use `#[fallback(error = …)]`, or none"
                    }
                    Hazard::RunsSideBySide => "is hedged, which drops work half done; remove `#[hedge]`",
                    Hazard::RunsTwice => {
                        "is retried; add `idempotent` to `#[retry]` if running twice does no harm"
                    }
                })
            }
        }
    }
}

/// Mistakes in declarations that the compiler could not see, each with its file and line.
#[derive(Clone, PartialEq, Eq)]
pub struct DeclarationError {
    messages: Vec<String>,
}

impl DeclarationError {
    pub(super) fn unless_empty(messages: Vec<String>) -> Result<(), Self> {
        if messages.is_empty() { Ok(()) } else { Err(Self { messages }) }
    }

    /// One message for each mistake.
    pub fn messages(&self) -> &[String] {
        &self.messages
    }
}

impl fmt::Display for DeclarationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.messages.join("\n"))
    }
}

/// The same as `Display`, since `main` and `unwrap` print this form.
impl fmt::Debug for DeclarationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for DeclarationError {}
