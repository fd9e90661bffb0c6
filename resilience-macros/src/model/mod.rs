//! An annotated function, as parsed. From here on, nothing is looked up by its name.

mod attributes;
mod block;
mod failover;
mod fallback;
mod function;

pub use attributes::{Attribute, Attributes, ImplBlock, Literal, Retry, Rules, Setting};
pub use block::{Coverage, Inheritance};
pub use failover::Failover;
pub use fallback::{Answer, Fallback, Form, Stale};
pub use function::{Function, Input, Passing, Reach, Running, last_async_block};
