//! The fit with other libraries, each behind its own feature.

#[cfg(any(feature = "http", feature = "sqlx"))]
mod any_error;
#[cfg(feature = "axum")]
mod axum;
#[cfg(feature = "axum")]
mod axum_body;
#[cfg(feature = "http")]
mod error_chain;
#[cfg(feature = "tonic")]
pub mod grpc;
#[cfg(feature = "http")]
pub mod http;
#[cfg(any(feature = "axum", feature = "tonic"))]
mod public_error;
#[cfg(feature = "sqlx")]
pub mod sql;
#[cfg(feature = "tower")]
pub mod tower;
#[cfg(feature = "http")]
mod unanswered;
