//! How the outside learns what the policies do: events, log lines, spans and metrics.

pub(crate) mod event;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
pub(crate) mod metrics;
pub(crate) mod reporter;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
pub mod telemetry;
pub(crate) mod throttle;
