//! From tokens to the model. What the model cannot hold is reported here.

mod arguments;
mod attributes;
mod fallback;
mod function;
mod unknown;
mod value;

pub use attributes::attributes;
pub use function::function;
