//! `stream`: hands a call over to the stream that its function returns.

mod carrier;
pub(crate) mod flow;
mod guarded;
mod items;
pub(crate) mod open;
mod started;

#[cfg(feature = "tonic")]
pub(crate) use carrier::Bare;
#[cfg(any(feature = "axum", feature = "tonic"))]
pub(crate) use carrier::{Carrier, Guard, Lasting};
pub use carrier::{Opaque, Same, handover};
#[cfg(feature = "axum")]
pub(crate) use guarded::Guarded;
pub use items::{ByRules, CutShort, Reader};
pub use started::started;
