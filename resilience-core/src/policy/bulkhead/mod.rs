//! The bulkhead: it limits how many calls run at once.
//!
//! `permits` counts the running calls in one atomic word. With `fair`, `tenants` also counts them for each
//! tenant. `pool` joins these to a bounded `queue` under a lock.
//! `waiting` takes a call through that queue, and `auto_wait` decides how long it stays if `wait` is "auto".
//! With the setting `adaptive`, the `adaptive` limiter lowers the limit while the dependency is overloaded.
//! `sampling` times the calls for those two.
//!
//! While nobody waits, a call that finds a free permit takes the lock only in these cases:
//!
//! - It is timed. `adaptive` times a sample of the pending calls, and all of them in light traffic or under
//!   a limit. "auto" times pending calls and streams until 16 have ended, at first and after any call has waited.
//! - With `fair`, it has no slot, because more than 64 calls are running.
//! - It computes another `max` than the call before it.

pub(crate) mod adaptive;
mod auto_wait;
mod gate;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod metrics;
mod permits;
pub(crate) mod pool;
#[cfg_attr(not(feature = "admin"), allow(dead_code, reason = "only the status page lists tenants"))]
pub(crate) mod queue;
mod sampling;
mod settings;
#[cfg(feature = "admin")]
mod status_text;
#[cfg_attr(not(feature = "admin"), allow(dead_code, reason = "only the status page lists tenants"))]
pub(crate) mod tenants;
mod waiting;

pub use gate::BulkheadGate;
pub use pool::BulkheadStats;
pub use settings::{BulkheadSettings, names};
pub use tenants::Tenant;
