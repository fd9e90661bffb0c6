//! The failover. It tries one target after another, until one of them answers.

#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod metrics;
mod router;
mod settings;
mod spread;
#[cfg(feature = "admin")]
mod status_text;

pub use router::{FailoverStats, Router};
pub use settings::{FailoverSettings, names};
pub use spread::spread;
