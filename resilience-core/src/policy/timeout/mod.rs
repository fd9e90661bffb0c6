//! The timeout: limits on each attempt, on a whole call, and on a stream and its gaps.

#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod metrics;
mod settings;
#[cfg(feature = "admin")]
mod status_text;
mod timer;

pub use settings::{TimeoutSettings, names};
pub(crate) use timer::TimeLimit;
pub use timer::{TimeoutStats, Timer};
