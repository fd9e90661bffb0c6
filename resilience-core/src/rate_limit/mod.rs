//! The rate limit: a log of recent admissions, and the calls waiting for a turn.

mod charge;
mod cost;
mod credit;
mod limiter;
mod log;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod readout;
mod schedule;
mod settings;

pub(crate) use charge::Charge;
pub use cost::Cost;
pub use limiter::{Limiter, RateLimitStats};
pub(crate) use schedule::Turn;
pub use settings::{RateLimitSettings, names};
