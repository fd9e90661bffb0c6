//! The hedge: when a slow attempt gets company, within a budget that all calls share.

mod hedger;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod metrics;
mod settings;
#[cfg(feature = "admin")]
mod status_text;

pub use hedger::{HedgeStats, Hedger};
pub use settings::{HedgeSettings, names};
