//! Timeouts of one attempt, and deadlines of a whole call.

mod attempts;
mod deadline_blame;
mod deadlines;
