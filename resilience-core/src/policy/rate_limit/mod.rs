//! The rate limit: a log of recent admissions, and the calls waiting for a turn.

mod charge;
mod cost;
mod credit;
#[cfg(feature = "fleet")]
mod leasing;
mod limiter;
mod log;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod metrics;
mod schedule;
mod settings;
mod share;
#[cfg(feature = "admin")]
mod status_text;

pub(crate) use charge::Charge;
pub use cost::Cost;
#[cfg(feature = "fleet")]
pub(crate) use leasing::Statement;
pub use limiter::{Limiter, RateLimitStats};
pub(crate) use schedule::Turn;
pub use settings::{RateLimitSettings, names};
#[cfg(feature = "fleet")]
pub(crate) use share::{Demand, Grant};
