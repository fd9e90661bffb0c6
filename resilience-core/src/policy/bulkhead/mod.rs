//! The bulkhead: a count of running bodies, a fair, bounded queue, and a limit that can adapt.

mod adaptive;
#[cfg(feature = "admin")]
mod diagnosis;
mod permits;
mod pool;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod readout;
mod settings;

pub use pool::{BulkheadStats, Pool};
pub use settings::{BulkheadSettings, names};
