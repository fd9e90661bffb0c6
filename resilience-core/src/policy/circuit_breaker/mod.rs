//! The circuit breaker: a pure state machine, and a lock-free gate in front of it.

mod admission;
mod automatic;
mod breaker;
mod by_hand;
mod common;
pub(crate) mod control;
mod controls;
#[cfg(feature = "chaos")]
pub(crate) mod drill;
#[cfg(feature = "chaos")]
mod drilling;
mod fast_path;
#[cfg(feature = "fleet")]
mod fleet;
mod machine;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod metrics;
mod permit;
mod probe_scope;
mod recent_latency;
mod settings;
pub(crate) mod state;
mod stats;
#[cfg(feature = "admin")]
mod status_text;
mod window;

pub(crate) use automatic::hang::Watch;
pub use breaker::Breaker;
pub(crate) use by_hand::Order;
#[cfg(feature = "chaos")]
pub(crate) use drilling::Hit;
#[cfg(feature = "fleet")]
pub(crate) use machine::{Directive, Observation, Phase};
pub(crate) use permit::Permit;
pub use settings::{CircuitBreakerSettings, names};
pub use stats::CircuitBreakerStats;
