//! The one place that nests the policies:
//! `fallback › retry › circuit_breaker › rate_limit › bulkhead › timeout › body`.
//!
//! The nesting is a sequence of steps on one [`Call`], not a stack of futures: nested futures would
//! multiply the size of the body's.

mod call;
mod gates;
mod repeat;
mod run;

pub use call::Call;
pub(crate) use gates::Gates;
pub use gates::{Absent, GateSet};
mod queueing;
pub(crate) use queueing::{wait_for_permit, wait_for_turn};
