//! A layer that puts any `Service` behind the same named instances as the attributes (feature
//! `tower`).
//!
//! ```
//! use resilience_core::CircuitBreaker;
//! use resilience_core::tower::ResilienceLayer;
//!
//! // Or any `#[circuit_breaker(name = "search")]` in the program.
//! CircuitBreaker::builder("search").window(10).register()?;
//!
//! let layer = ResilienceLayer::builder()
//!     .circuit_breaker("search")
//!     .ignore(|error: &std::io::Error| error.kind() == std::io::ErrorKind::NotFound)
//!     .build()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The policies nest as the attributes do: `circuit_breaker › rate_limit › bulkhead › timeout`. A
//! call ends when the inner service gives its response, so a body that streams on is not covered.
//!
//! # Readiness
//!
//! The protected service is always ready. Each request passes the gates first; only then is the
//! inner service polled until it is ready, and that same one called. So a refused request reserves
//! nothing, an open breaker answers at once, and an inner service that is never ready runs into the
//! timeout and opens the breaker. The bulkhead bounds how many requests wait for it.
//! [`LayerBuilder::backpressure`] is for callers that steer by readiness.
//!
//! The inner service must be `Clone`; put `tower::buffer` around one that is not. The layer
//! allocates nothing for a call that gets straight through.

mod builder;
mod future;
mod instances;
mod key;
mod service;
mod shared;
mod style;
#[cfg(feature = "tonic")]
mod tonic_style;

pub use builder::LayerBuilder;
pub use future::ResponseFuture;
pub use instances::LayerError;
pub use key::BorrowedKey;
pub use service::{ResilienceLayer, Resilient};
#[cfg(feature = "axum")]
pub use style::Axum;
pub use style::{Boxed, RefuseWith};
#[cfg(feature = "tonic")]
pub use tonic_style::{TonicClient, TonicServer};

pub use crate::judge::Unset;
