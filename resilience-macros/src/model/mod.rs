//! An annotated function, as parsed. From here on, nothing is looked up by its name.

mod attributes;
mod fallback;
mod function;

pub use attributes::{Attribute, Attributes, Literal, Retry, Rules, Setting};
pub use fallback::{Answer, Fallback, Form, Stale};
pub use function::{Function, Input, Passing, async_body};
