//! The hedge: when a slow attempt gets company, within a budget that all calls share.

mod hedger;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod readout;
mod settings;

pub use hedger::{HedgeStats, Hedger};
pub use settings::{HedgeSettings, names};
