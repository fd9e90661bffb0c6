//! The timeout: limits on each attempt, on a whole call, and on the gaps in a stream.

#[cfg(feature = "admin")]
mod diagnosis;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod readout;
mod settings;
mod timer;

pub use settings::{TimeoutSettings, names};
pub use timer::{TimeoutStats, Timer};
