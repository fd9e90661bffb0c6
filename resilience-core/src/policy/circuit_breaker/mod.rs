//! The circuit breaker. It stops calls to a dependency that fails or hangs, and probes for its recovery.
//!
//! It has three parts:
//!
//! - `machine` is the classic state machine: closed, open and half-open. It has no lock and no clock.
//! - `automatic` has the rules that the machine asks wherever the user has written no number.
//! - `fast_path` counts a healthy call's success in its own thread's shard, with no lock.
//!
//! `breaker` puts the machine under a lock, and publishes the answers that need none. `admission` is what
//! one call does with it. `control`, `controls` and `by_hand` let an operator hold it in a mode.

mod admission;
mod automatic;
pub(crate) mod breaker;
mod by_hand;
pub(crate) mod common;
pub(crate) mod control;
pub(crate) mod controls;
#[cfg(feature = "chaos")]
pub(crate) mod drill;
#[cfg(feature = "chaos")]
mod drill_control;
#[cfg_attr(not(feature = "chaos"), path = "no_drills.rs")]
mod drilling;
mod fast_path;
#[cfg(feature = "fleet")]
mod fleet;
pub(crate) mod follower;
mod gate;
pub(crate) mod machine;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
mod metrics;
pub(crate) mod permit;
mod recent_latency;
mod settings;
pub(crate) mod signature;
pub(crate) mod state;
mod stats;
#[cfg(feature = "admin")]
mod status_text;
mod window;

pub(crate) use by_hand::Order;
pub use gate::BreakerGate;
pub use settings::{CircuitBreakerSettings, names};
pub use stats::CircuitBreakerStats;
