//! Settings as data: one table a policy gives each setting's default and range to the compiler,
//! the builders and the settings file alike.

mod builder;
mod count;
mod define;
mod factor;
mod layers;
mod marks;
mod range;
mod rule;
mod schema;
mod value;

pub use builder::Builder;
pub use count::Count;
pub(crate) use define::settings;
pub use factor::Factor;
pub(crate) use layers::Written;
pub use layers::{Layered, Source};
pub use marks::{Hazard, Marks};
pub(crate) use range::Range;
pub(crate) use rule::{Problem, Rule};
pub(crate) use schema::{BuiltIn, Setting, Usage};
pub use schema::{Schema, Settings};
pub(crate) use value::Field;
pub use value::{SettingValue, Timing, Window};
