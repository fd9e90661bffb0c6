//! What counts as a failure, and what the caller is told.

mod errors;
mod failure_text;
mod failures;
mod rules;
