//! The bulkhead: it limits how many calls run at once.
//!
//! `permits` counts the running calls in one atomic word, so a healthy call takes no lock. `pool` adds a
//! fair, bounded queue under a lock. With the setting `adaptive`, the `adaptive` limiter lowers the limit
//! while the dependency is overloaded.

mod adaptive;
mod gate;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod metrics;
mod permits;
pub(crate) mod pool;
mod settings;
#[cfg(feature = "admin")]
mod status_text;

pub use gate::BulkheadGate;
pub use pool::BulkheadStats;
pub use settings::{BulkheadSettings, names};
