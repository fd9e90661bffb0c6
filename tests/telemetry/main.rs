//! Metrics and logs, as a service's monitoring sees them.

mod exported;
mod logs;
mod metrics;
mod opentelemetry;
mod scraped;
mod service;
mod unidentified_errors;
