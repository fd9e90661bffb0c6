//! The last good values of one function.
//!
//! The store is indexed by a key's hash, and each entry carries its whole key. So the user's `Hash`,
//! `Eq`, `Clone` and `Drop` all run outside the lock, and a collision is a miss, never a mix-up.

mod cache;
mod key;
mod scope;
mod slot;
mod store;
mod sweeper;

pub(crate) use cache::StaleCache;
pub use scope::WrongScopeType;
pub use slot::{KeptKey, StaleSlot};
