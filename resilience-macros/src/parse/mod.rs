//! From tokens to the model. What the model cannot hold is reported here.

mod arguments;
mod attributes;
mod block;
mod captures;
mod computed;
mod failover;
mod fallback;
mod function;
mod unknown;
mod value;

pub use self::computed::{computed_in_block, computed_in_function};
pub use attributes::attributes;
pub use block::{impl_block, inheritance, method};
pub use function::{function, item};
