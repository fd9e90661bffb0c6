//! The policies, one folder each, and the traits that they all implement.

pub(crate) mod kind;
#[cfg_attr(not(feature = "fleet"), allow(dead_code, reason = "nothing can join a fleet"))]
pub(crate) mod link;
mod traits;

// Not made from the list in `kind.rs`, because rustfmt skips modules that a macro declares.
pub(crate) mod bulkhead;
pub(crate) mod circuit_breaker;
pub(crate) mod failover;
pub(crate) mod fallback;
pub(crate) mod hedge;
pub(crate) mod rate_limit;
pub(crate) mod retry;
pub(crate) mod timeout;

pub(crate) use traits::{Core, Deferred, LogEntry, Packed, Retention};
pub use traits::{KeyedPolicy, Policy};
