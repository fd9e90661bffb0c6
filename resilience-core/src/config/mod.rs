//! Settings from a file and the environment.
//!
//! Text or a deserializer becomes a `tree`; `structure` checks that against the policies' schemas;
//! `plan` checks the result against the declared names. No stage stops at a mistake.

mod advice;
mod configuration;
mod draft;
mod environment;
mod error;
mod file;
mod names;
mod near_miss;
mod plan;
mod structure;
mod syntax;
mod table;
mod tree;
mod value;
mod variable;
mod watcher;
mod worker;

pub use configuration::Config;
pub use error::ConfigError;
pub use watcher::ConfigWatcher;
