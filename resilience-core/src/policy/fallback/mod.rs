//! The fallback: which failures it answers, what it has served, and the last good values.

#[cfg(feature = "admin")]
mod diagnosis;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod readout;
mod responder;
mod serving;
mod settings;
mod stale;

pub use responder::{FallbackStats, Responder};
pub use serving::Serving;
pub use settings::{FallbackSettings, names};
pub use stale::{KeptKey, StaleSlot, WrongScopeType};
