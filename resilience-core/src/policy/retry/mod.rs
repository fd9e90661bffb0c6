//! The retry: back-off between attempts, within a budget that all calls share.

#[cfg(feature = "admin")]
mod diagnosis;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod readout;
mod retrier;
mod settings;

pub(crate) use retrier::Attempts;
pub use retrier::{Retrier, RetryStats};
pub use settings::{RetrySettings, names};
