//! Hands what a call knows to work that runs in another task or thread.
//!
//! A guarded call and its [callers](crate#calls-inside-calls) share a context: the deadline, the
//! priority, and what has run so far. That is how a retry knows not to repeat a `critical` call further in.
//! The context does not follow `tokio::spawn` or `tokio::task::spawn_blocking` by itself. Use [`carry`] or
//! [`spawn_blocking`] there.
//!
//! ```standalone_crate
//! use std::io;
//!
//! use resilience_core::{circuit_breaker, context, fallback, registry, retry};
//!
//! #[circuit_breaker(name = "payment", critical, blocking)]
//! fn charge() -> io::Result<()> {
//!     Err(io::Error::other("connection reset"))
//! }
//!
//! #[retry]
//! #[fallback(value = ())]
//! async fn checkout() -> io::Result<()> {
//!     context::spawn_blocking(charge).await?
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! assert!(checkout().await.is_err());
//! assert_eq!(registry().circuit_breaker("payment").unwrap().snapshot().failures, 1);
//! # }
//! ```
//!
//! The work keeps running if its caller gives up. If it has not finished when the caller's attempt ends,
//! only an `idempotent` retry repeats that attempt. If it has also begun a `critical` call, no fallback
//! gives a value.
//!
//! The work starts no guarded call after the deadline. It takes permits of its own, also under the
//! caller's `impl` block, and that block's retry does not repeat the caller.

mod carry;
mod current;
mod deadline;
mod facts;
pub(crate) mod held;
mod listener;
pub(crate) mod priority;

pub use carry::{carry, spawn_blocking};
pub(crate) use current::{
    deadline, has_deadline, is_repeating, note_critical_call, priority, tell,
};
pub(crate) use deadline::Deadline;
pub(crate) use facts::Facts;
pub(crate) use listener::Listener;
pub(crate) use priority::Priority;
