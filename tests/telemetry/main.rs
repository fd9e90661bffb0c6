//! Metrics, logs and traces, as a service's monitoring sees them.

mod exported;
mod logs;
mod metrics;
mod opentelemetry;
mod scraped;
mod service;
mod traces;
mod unidentified_errors;
