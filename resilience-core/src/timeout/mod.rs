//! The timeout: a limit on each attempt, from the start of its body.

#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod readout;
mod settings;
mod timer;

pub use settings::{TimeoutSettings, names};
pub use timer::{TimeoutStats, Timer};
