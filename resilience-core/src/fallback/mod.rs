//! The fallback: which failures it answers, what it has served, and the last good values.

mod responder;
mod settings;
mod stale;

pub use responder::{FallbackStats, Responder};
pub use settings::{FallbackSettings, names};
pub use stale::StaleSlot;
