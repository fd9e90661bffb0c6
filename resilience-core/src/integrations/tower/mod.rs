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
//! call ends when the inner service gives its response, unless the layer is built with `stream()`.
//! There is no retry or fallback here: those attributes go on the function that calls the service.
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
//! allocates nothing for a call that gets straight through, but for each body that it follows and each
//! deadline that it sends.
//!
//! # On a server
//!
//! Under `for_axum()` and `for_tonic_server()`, a client cannot make the server look failed, slow or
//! hung by how it sends or reads:
//!
//! - The time spent waiting for a request's body is left out of `slow_call`.
//! - The server has the timeout's `after` for its own work, and the client has as much for its upload.
//!   So a request with a body can last twice that. Only the server's running out is a failure.
//! - The timeout's `total` includes the upload, and is a failure only if the server had half of it.
//! - A failure counts as a dropped call if the upload has broken off, or was being waited for.
//! - No request counts as hung, and a client that leaves or reads slowly is no failure.
//!
//! # Priorities and tenants
//!
//! [`LayerBuilder::priority`] and [`LayerBuilder::fair`] decide which requests a full bulkhead serves first.
//! The layer reads no header for either, so a client has only the say that your closures give it.
//!
//! # gRPC trailers
//!
//! With a breaker, the tonic styles record a call once its status has come, in the headers or in the
//! trailers. The rules and `fail_if` see trailers as the headers of a response with no body. A body
//! that breaks off is a failure, and one that is dropped first a success. Without `stream()`, the permit
//! is still freed at the headers. Trailers carry no `source()`, so on a server a `Cancelled` in them is
//! always taken for the caller's.
//!
//! # gRPC deadlines
//!
//! To both tonic styles, a request's `grpc-timeout` is a caller's [deadline](crate::deadline), for the
//! gates and for all calls in the inner service. When it passes, the answer is `DeadlineExceeded` and
//! nobody is blamed. So it is on a server when the client of such a request leaves. A malformed value
//! gets `InvalidArgument`, before any gate. Neither style needs a name for this.
//!
//! `for_tonic_client()` writes the least that any deadline has left, rounded down, once the gates are
//! passed and the channel is ready. Its own timeout's `total` is among them, unless it has `stream()`.
//!
//! As in tonic itself, the deadline ends no response's stream, and the calls in that do not know of it.
//! If the stream breaks off, or ends with `DeadlineExceeded` or `Cancelled`, as the deadline passes or
//! later, nobody is blamed.

#[cfg(feature = "http")]
mod body;
mod builder;
mod contract;
mod exchange;
mod future;
mod instances;
mod key;
mod leased;
mod rank;
mod rules;
mod service;
mod shared;
mod style;

#[cfg(feature = "http")]
pub use body::ResponseBody;
pub use builder::LayerBuilder;
pub use future::ResponseFuture;
pub use instances::LayerError;
pub use key::BorrowedKey;
pub use rules::{AllRules, ErrorRules};
pub use service::{ResilienceLayer, Resilient};
#[cfg(feature = "axum")]
pub use style::Axum;
#[cfg(feature = "http")]
pub use style::Streamed;
pub use style::{Boxed, RefuseWith};
#[cfg(feature = "tonic")]
pub use style::{TonicClient, TonicServer};

pub use crate::outcome::classifier::Unset;
