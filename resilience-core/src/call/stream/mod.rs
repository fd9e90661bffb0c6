//! `stream`: hands a call over to the stream that its function returns.

pub(crate) mod carrier;
pub(crate) mod flow;
pub(crate) mod guarded;
mod items;
pub(crate) mod open;
mod started;

pub use carrier::{Opaque, Same, handover};
pub use items::{ByRules, CutShort, Reader};
pub use started::started;
