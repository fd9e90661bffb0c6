//! Metrics for Prometheus (feature `prometheus`) and OpenTelemetry (feature `opentelemetry`).
//!
//! Both exporters read a [`Snapshot`](crate::Snapshot) when they are asked, so calls pay nothing
//! for them, and every instance is exported before its first call. They export the same metrics
//! under the same names; `docs/metrics.md` in the repository lists them.

#[cfg(feature = "opentelemetry")]
mod opentelemetry;
#[cfg(feature = "prometheus")]
mod prometheus;
mod table;

#[cfg(feature = "opentelemetry")]
pub use self::opentelemetry::register_instruments;
#[cfg(feature = "prometheus")]
pub use self::prometheus::PrometheusCollector;
