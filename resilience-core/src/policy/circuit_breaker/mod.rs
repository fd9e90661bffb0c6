//! The circuit breaker: a pure state machine, and a lock-free gate in front of it.

mod admission;
mod breaker;
mod by_hand;
mod common;
pub(crate) mod control;
mod controls;
#[cfg(feature = "admin")]
mod diagnosis;
#[cfg(feature = "chaos")]
pub(crate) mod drill;
#[cfg(feature = "chaos")]
mod drilling;
mod following;
mod habits;
mod history;
mod lanes;
mod last_failures;
mod machine;
mod open_streams;
mod outage;
mod permit;
mod probe_scope;
mod ramp;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod readout;
mod recent_latency;
mod requested_delays;
mod settings;
mod silence;
pub(crate) mod state;
mod stats;
mod success_rate;
mod trial;
mod window;

pub use breaker::Breaker;
pub(crate) use by_hand::Order;
#[cfg(feature = "chaos")]
pub(crate) use drilling::Hit;
#[cfg(feature = "fleet")]
pub(crate) use machine::{Directive, Observation, Phase};
pub(crate) use permit::Permit;
pub use settings::{CircuitBreakerSettings, names};
pub(crate) use silence::Watch;
pub use stats::CircuitBreakerStats;
