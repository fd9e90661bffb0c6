//! How a layer fits each kind of service.

#[cfg(feature = "axum")]
mod axum;
mod plain;
#[cfg(feature = "http")]
mod streamed;
#[cfg(feature = "tonic")]
mod tonic;

pub use plain::{Boxed, RefuseWith};
#[cfg(feature = "http")]
pub use streamed::Streamed;

#[cfg(feature = "axum")]
pub use self::axum::Axum;
#[cfg(feature = "tonic")]
pub use self::tonic::{TonicClient, TonicServer};
