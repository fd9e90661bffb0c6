//! The bulkhead: a count of running bodies, a fair, bounded queue, and a limit that can adapt.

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
