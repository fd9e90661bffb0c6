//! The fit with other libraries, each behind its own feature.

#[cfg(feature = "axum")]
mod axum;
#[cfg(any(feature = "http", all(feature = "tonic", feature = "tower")))]
mod failing_status;
#[cfg(feature = "tonic")]
pub mod grpc;
#[cfg(feature = "http")]
pub mod http;
#[cfg(any(feature = "axum", feature = "tonic"))]
mod public_message;
#[cfg(feature = "tower")]
pub mod tower;
