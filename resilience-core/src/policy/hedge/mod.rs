//! The hedge. It starts another attempt beside a slow one, within a budget that all calls share.

mod hedger;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod metrics;
mod settings;
#[cfg(feature = "admin")]
mod status_text;

pub use hedger::{HedgeStats, Hedger};
pub use settings::{HedgeSettings, names};
