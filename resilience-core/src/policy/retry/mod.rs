//! The retry: back-off between attempts, within a budget that all calls share.

#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod metrics;
mod retrier;
mod settings;
#[cfg(feature = "admin")]
mod status_text;

pub(crate) use retrier::Attempts;
pub use retrier::{Retrier, RetryStats};
pub use settings::{RetrySettings, names};
