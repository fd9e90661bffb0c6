//! The fallback: which failures it answers, what it has served, and the last good values.

#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod metrics;
mod responder;
mod serving;
mod settings;
mod stale;
#[cfg(feature = "admin")]
mod status_text;

pub use responder::{FallbackStats, Responder};
pub use serving::Serving;
pub use settings::{FallbackSettings, names};
pub use stale::{KeptKey, StaleSlot, WrongScopeType};
