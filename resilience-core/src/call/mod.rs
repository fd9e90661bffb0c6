//! The driver, which takes a call through its policies:
//! `fallback › retry › failover › hedge › gates › timeout › body`.
//!
//! An attribute, a handle and the layer each make a [`Call`] from their [`Policies`] and their
//! [gates](Gate), and hand it a body and its rules. The nesting is a sequence of steps on that one
//! value. It is not a stack of futures, as those would multiply the size of the body's future.
//!
//! The healthy path is inlined into the user's function, where the steps of absent policies are
//! compiled away. The rare steps are out of line, and functions with the same policies and types share
//! them. Most take the whole `Call`, as pointers to its parts would use up the healthy path's registers.
//! Inlining is forced only in release builds, as a debug build would compile every step again for each function.
#![allow(
    clippy::inline_always,
    reason = "the healthy path must become part of the user's function"
)]

pub(crate) mod alarm;
mod attempt;
pub mod context;
pub mod deadline;
mod driver;
mod exit;
pub(crate) mod gate;
mod gate_lists;
mod loan_waiter;
mod parker;
pub(crate) mod policies;
pub mod priority;
mod queueing;
mod race;
mod reentrant;
mod state;
pub(crate) mod stream;
mod targets;
pub(crate) mod upload;

pub use driver::Call;
pub use gate::Gate;
pub use policies::{Idempotent, Listens, Policies, Streaming};
pub use race::Race;
pub use reentrant::{BlockRetry, Reentrant};
pub use targets::Targets;
