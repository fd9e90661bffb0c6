//! What the attributes of `resilience-core` and its settings files read alike: the names of the
//! arguments, and durations. Depend on that crate; this one makes no promise of stability.
//!
//! Defaults and ranges are not here. The compiler takes them from the tables in `resilience-core`.
#![warn(missing_docs)]

mod duration;
mod link_marker;
mod nearest;
mod parameter;
mod policy;
mod table;

pub use duration::duration;
pub use link_marker::LinkMarker;
pub use nearest::nearest;
pub use parameter::{Parameter, Role, Shape, Unit, Word};
pub use policy::Policy;
