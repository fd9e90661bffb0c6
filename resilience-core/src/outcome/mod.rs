//! How a call can end: the errors, the user's rules, and what those make of a result.

pub(crate) mod classifier;
pub(crate) mod error;
pub(crate) mod failure_text;
pub(crate) mod per_target;
mod result;
pub(crate) mod rules;
pub(crate) mod secrets;

pub use result::Outcome;
pub(crate) use result::OutcomeKind;
