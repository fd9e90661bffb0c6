//! The bulkhead: a count of running bodies, a fair, bounded queue, and a limit that can adapt.

mod adaptive;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod metrics;
mod permits;
mod pool;
mod settings;
#[cfg(feature = "admin")]
mod status_text;

pub use pool::{BulkheadStats, Pool};
pub use settings::{BulkheadSettings, names};
