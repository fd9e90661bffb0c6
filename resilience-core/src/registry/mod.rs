//! The registry. It gives each name one running instance, however many functions use the name.
//!
//! Attributes and builders add *declarations*. The catalog merges those of one name with the configuration,
//! and creates the instance. A keyed instance keeps one state for each key, in `keys`.

mod awaited;
mod catalog;
mod current;
mod declaration;
mod entry;
mod instance;
mod instance_snapshot;
mod keys;
mod kinds;
#[cfg(feature = "config")]
mod layering;
mod mistake;
mod path;
mod root;
mod snapshot;

#[cfg(feature = "config")]
pub(crate) use awaited::AwaitedSettings;
pub use current::registry;
pub(crate) use current::{is_global_everywhere, isolated, leave, use_on_this_thread};
pub use declaration::{Attribute, Function, Linked, LinkedBlock};
pub(crate) use instance::Instance;
pub use instance_snapshot::{EffectiveSetting, InstanceSnapshot};
pub use keys::{Key, KeyStats, Lease};
#[cfg(feature = "config")]
pub(crate) use layering::{CheckedLayering, Declared, Layering, Revision};
pub use mistake::DeclarationError;
#[cfg(feature = "config")]
pub(crate) use path::{as_variable, without_lifetimes};
pub(crate) use root::Cached;
pub use root::Registry;
#[cfg(feature = "fleet")]
pub(crate) use root::WeakRegistry;
#[cfg(any(feature = "opentelemetry", feature = "prometheus"))]
pub(crate) use snapshot::Listed;
pub use snapshot::Snapshot;
