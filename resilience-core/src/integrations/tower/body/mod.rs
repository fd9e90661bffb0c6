//! The bodies through which a layer follows a request and its response.

mod permit;
#[cfg(any(feature = "axum", feature = "tonic"))]
mod request;
mod response;
#[cfg(feature = "tonic")]
mod trailers;
mod within;

#[cfg(any(feature = "axum", feature = "tonic"))]
pub(super) use request::RequestBody;
#[cfg(feature = "axum")]
pub(super) use response::NoTrailers;
pub use response::ResponseBody;
#[cfg(feature = "tonic")]
pub(super) use trailers::StatusTrailers;
pub(super) use within::HasBody;
