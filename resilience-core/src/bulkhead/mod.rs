//! The bulkhead: a count of running bodies, and a fair, bounded queue.

mod pool;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod readout;
mod settings;

pub use pool::{BulkheadStats, Pool};
pub use settings::{BulkheadSettings, names};
