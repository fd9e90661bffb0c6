//! One name, one instance: declarations, the instances made from them, and their keys.

mod catalog;
mod current;
mod declaration;
mod entry;
mod instance;
mod keys;
mod kinds;
#[cfg(feature = "config")]
mod layering;
mod mistake;
mod snapshot;

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use catalog::Catalog;
pub use current::registry;
pub(crate) use current::{is_global_everywhere, isolated, leave, use_on_this_thread};
use declaration::Use;
pub use declaration::{Attribute, Function, Hazard, Linked};
pub(crate) use instance::Instance;
pub use keys::{Key, KeyStats, Lease};
#[cfg(feature = "config")]
pub(crate) use layering::{Declared, Layering};
pub use mistake::DeclarationError;
pub use snapshot::{EffectiveSetting, InstanceSnapshot, Snapshot};

use crate::event::{Bus, Events};
use crate::policy::{Deferred, Policy};
use crate::settings::Builder;
use crate::sync::Mutex;

/// All named instances of a program, or of one isolated test. [`registry()`] gives the current one.
///
/// It is a cheap handle: clones share everything. Every instance that an attribute declares is here
/// from the start, and a look-up never creates one.
#[derive(Clone)]
pub struct Registry(Arc<Shared>);

struct Shared {
    bus: Arc<Bus>,
    catalog: Mutex<Catalog>,
    config_error: Mutex<Option<String>>,
    /// What each function has looked up in an isolated registry.
    cached: Mutex<HashMap<usize, Arc<dyn Any + Send + Sync>>>,
}

impl Registry {
    /// A registry with fresh instances for all attributes that are linked into the program.
    pub(crate) fn from_linked_attributes() -> Self {
        let bus = Arc::<Bus>::default();
        let catalog = Mutex::new(Catalog::of(&declaration::linked_functions(), Arc::clone(&bus)));
        Self(Arc::new(Shared {
            bus,
            catalog,
            config_error: Mutex::default(),
            cached: Mutex::default(),
        }))
    }

    /// Reports every mistake in the declarations that the compiler could not see. Call it at
    /// start-up, after any configuration: a function with such a mistake panics when called.
    ///
    /// # Errors
    ///
    /// Declarations that conflict or break a `critical` rule, across crates or through constants,
    /// and required settings that nothing supplies.
    pub fn check(&self) -> Result<(), DeclarationError> {
        DeclarationError::unless_empty(self.0.catalog.lock().errors())
    }

    /// Subscribes to state changes, setting changes, refusals, retries and fallbacks.
    pub fn subscribe(&self) -> Events {
        self.0.bus.subscribe()
    }

    pub(crate) fn find<P: Policy>(&self, name: &str) -> Option<Arc<Instance<P>>> {
        self.0.catalog.lock().find(name)
    }

    /// The instance that a function's attribute of this kind uses, if it has one.
    pub(crate) fn find_for<P: Policy>(
        &self,
        function: &'static Function,
    ) -> Result<Option<Arc<Instance<P>>>, DeclarationError> {
        self.0.catalog.lock().find_for(function)
    }

    /// What `look_up` gave for this function the first time.
    pub(crate) fn cached<T: Any + Send + Sync>(
        &self,
        function: &'static Function,
        look_up: impl FnOnce() -> T,
    ) -> Arc<T> {
        let cached = self.0.cached.lock().get(&function.id()).cloned();
        cached.and_then(|cached| cached.downcast().ok()).unwrap_or_else(|| {
            let found = Arc::new(look_up());
            self.0.cached.lock().insert(function.id(), found.clone());
            found
        })
    }

    #[track_caller]
    pub(crate) fn declare<P: Policy>(
        &self,
        builder: &Builder<P>,
    ) -> Result<Arc<Instance<P>>, DeclarationError> {
        let declaration = Use::of_builder(builder, std::panic::Location::caller());
        let mut deferred = Deferred::default();
        let declared = self.0.catalog.lock().declare(&builder.name, declaration, &mut deferred);
        deferred.run();
        declared
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry").finish_non_exhaustive()
    }
}
