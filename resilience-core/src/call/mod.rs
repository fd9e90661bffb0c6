//! The one driver, which nests the policies:
//! `fallback › retry › hedge › circuit_breaker › rate_limit › bulkhead › timeout › body`.
//!
//! The nesting is a sequence of steps on one [`Call`], not a stack of futures: nested futures would
//! multiply the size of the body's. An attribute, a handle and the layer only say which
//! [`Policies`] there are, and hand over a body and its rules.
//!
//! Inlining is forced only in release builds. A debug build obeys it too, and would compile every
//! step again for each annotated function.
#![allow(
    clippy::inline_always,
    reason = "the healthy path must become part of the user's function"
)]

mod alarm;
mod attempt;
mod callers;
mod cutoff;
pub mod deadline;
#[cfg(feature = "chaos")]
mod drilled;
mod driver;
#[cfg(feature = "chaos")]
mod fate;
mod flow;
mod lineup;
mod parker;
mod progress;
mod queueing;
mod quotas;
mod race;
mod repeat;
mod riding;
mod setback;
pub(crate) mod stream;
mod upload;

pub(crate) use alarm::Alarm;
pub(crate) use callers::note_timeout;
pub(crate) use cutoff::{Deadline, current as current_deadline};
pub use driver::Call;
pub use flow::Streaming;
#[cfg(feature = "tower")]
pub(crate) use lineup::Inbound;
pub(crate) use lineup::Lineup;
pub use lineup::{Idempotent, Policies};
pub use quotas::Charges;
pub use race::{Around, Race};
pub use riding::Holds;
#[cfg(feature = "tower")]
pub(crate) use upload::Upload;
