//! Describes an action that the page offers to an operator: a button, and the form that confirms it.

use serde::Serialize;
use serde_json::Value;

use super::text::Text;

#[derive(Serialize)]
pub(crate) struct Offer {
    /// Tells it from the other offers of its instance or key.
    pub(crate) action: &'static str,
    pub(crate) label: &'static str,
    /// The form's title.
    pub(crate) title: Text,
    /// What it will do.
    pub(crate) effects: Vec<Text>,
    /// What to think of first.
    pub(crate) warnings: Vec<Text>,
    /// Whom it affects.
    pub(crate) reach: &'static str,
    pub(crate) route: &'static str,
    /// The page adds each field that is filled in, under its name.
    pub(crate) body: Value,
    pub(crate) fields: Vec<FormField>,
}

impl Offer {
    pub(crate) const THIS_PROCESS: &'static str =
        "This affects one process, not the service's other replicas.";
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum FormField {
    Text {
        name: &'static str,
        label: &'static str,
        longest: usize,
        /// Whether the next form starts with what was typed.
        is_kept: bool,
    },
    Choice {
        name: &'static str,
        label: &'static str,
        /// Each with its label. A `null` leaves the field out.
        options: Vec<(&'static str, Value)>,
        chosen: usize,
    },
}
