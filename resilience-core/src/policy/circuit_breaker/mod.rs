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
mod drill_gate;
#[cfg(feature = "chaos")]
mod drilling;
mod fast_path;
#[cfg(feature = "fleet")]
mod fleet;
mod gate;
mod machine;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod metrics;
#[cfg(not(feature = "chaos"))]
mod no_drills;
pub(crate) mod permit;
mod recent_latency;
mod settings;
pub(crate) mod state;
mod stats;
#[cfg(feature = "admin")]
mod status_text;
mod window;

pub use breaker::Breaker;
pub(crate) use by_hand::Order;
pub use gate::BreakerGate;
#[cfg(feature = "fleet")]
pub(crate) use machine::{Directive, Observation, Phase};
pub use settings::{CircuitBreakerSettings, names};
pub use stats::CircuitBreakerStats;
