//! The bulkhead: it limits how many calls run at once.
//!
//! `permits` counts the running calls in one atomic word, so a healthy call takes no lock. With `fair`,
//! `tenants` also counts them for each tenant. `pool` joins these to a bounded `queue` under a lock.
//! `waiting` takes a call through that queue, and `auto_wait` decides how long it stays if `wait` is "auto".
//! With the setting `adaptive`, the `adaptive` limiter lowers the limit while the dependency is overloaded.

pub(crate) mod adaptive;
mod auto_wait;
mod gate;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod metrics;
mod permits;
pub(crate) mod pool;
pub(crate) mod queue;
mod settings;
#[cfg(feature = "admin")]
mod status_text;
pub(crate) mod tenants;
mod waiting;

pub use gate::BulkheadGate;
pub use pool::BulkheadStats;
pub use settings::{BulkheadSettings, names};
pub use tenants::Tenant;
