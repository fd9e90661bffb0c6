//! For tests of annotated code: a registry of their own, and errors to order.

mod isolation;
mod unavailable;

pub use isolation::{Isolation, SharedIsolation, isolate};
pub use unavailable::{UnavailableBuilder, unavailable};
