//! One state for each key of a name, in bounded memory.

mod index;
mod lease;
mod listed;
mod overflow;
mod table;
mod text;

pub use lease::Lease;
pub use table::KeyStats;
pub(crate) use table::Keys;
pub use text::Key;
