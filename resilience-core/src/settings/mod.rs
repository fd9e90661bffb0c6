//! Settings as data: one table a policy gives each setting's default and range to the compiler,
//! the builders and the settings file alike.

mod builder;
mod define;
mod layers;
mod schema;
mod value;

pub use builder::Builder;
pub(crate) use define::settings;
pub use layers::{Layered, Problem, Source, Written};
pub(crate) use layers::{MAX_SETTINGS, overlay};
pub(crate) use schema::{BuiltIn, Range, Rule, Setting};
pub use schema::{Schema, Settings};
pub(crate) use value::Field;
pub use value::{SettingValue, Window};
