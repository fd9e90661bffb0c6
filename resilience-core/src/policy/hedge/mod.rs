//! The hedge: when a slow attempt gets company, within a budget that all calls share.

#[cfg(feature = "admin")]
mod diagnosis;
mod hedger;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod readout;
mod settings;

pub use hedger::{HedgeStats, Hedger};
pub use settings::{HedgeSettings, names};
