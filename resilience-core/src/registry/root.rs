//! The registry itself: the catalog behind its lock, and the bus.

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use super::catalog::{Catalog, Registered};
use super::declaration::{self, Function, Use};
use super::instance::Instance;
use super::mistake::DeclarationError;
use crate::observe::event::{Bus, Events};
use crate::policy::{Deferred, Policy};
use crate::settings::Builder;
use crate::util::sync::Mutex;

/// All named instances of a program, or of one isolated test. [`registry()`](crate::registry())
/// gives the current one.
///
/// It is a cheap handle: clones share everything. Every instance that an attribute declares is here
/// from the start, and a look-up never creates one.
#[derive(Clone)]
pub struct Registry(pub(super) Arc<RegistryState>);

pub(super) struct RegistryState {
    bus: Arc<Bus>,
    pub(super) catalog: Mutex<Catalog>,
    /// Its place in a fleet. The type is an edge's, which the registry does not know.
    #[cfg(feature = "fleet")]
    fleet: Mutex<Option<Arc<dyn Any + Send + Sync>>>,
    /// What each function has looked up in an isolated registry.
    cached: Mutex<HashMap<usize, Cached>>,
}

/// What a function has looked up. With its type erased, the compiler need not check its drop in each function.
/// The box keeps the pointer thin, as it is in each future.
pub(crate) type Cached = Arc<Box<dyn Any + Send + Sync>>;

impl Registry {
    /// A registry with fresh instances for all attributes that are linked into the program.
    pub(crate) fn from_linked_attributes() -> Self {
        declaration::assert_all_are_linked();
        let bus = Arc::<Bus>::default();
        let (functions, blocks) =
            (declaration::linked_functions(), declaration::linked_block_names());
        let catalog = Mutex::new(Catalog::of(&functions, &blocks, Arc::clone(&bus)));
        Self(Arc::new(RegistryState {
            #[cfg(feature = "fleet")]
            fleet: Mutex::default(),
            bus,
            catalog,
            cached: Mutex::default(),
        }))
    }

    /// Reports every mistake in the declarations that the compiler could not see. Call it at
    /// start-up, after any configuration: a function with such a mistake panics when called.
    ///
    /// It also logs a warning for each function without rules whose breaker has them elsewhere.
    ///
    /// # Errors
    ///
    /// Declarations that conflict or break a `critical` rule, across crates or through constants,
    /// and required settings that nothing supplies.
    pub fn check(&self) -> Result<(), DeclarationError> {
        let uses_without_rules = self.0.catalog.lock().uses_without_rules();
        for (name, function, ruled) in uses_without_rules {
            tracing::warn!(
                target: "resilience",
                name,
                function,
                "this function has no rules, so all its errors count against its circuit breaker; \
                 another use, at {ruled}, has them"
            );
        }
        DeclarationError::unless_empty(self.0.catalog.lock().errors())
    }

    /// Subscribes to state changes, setting changes, refusals, retries and fallbacks.
    pub fn subscribe(&self) -> Events {
        self.bus().subscribe()
    }

    pub(crate) fn bus(&self) -> &Arc<Bus> {
        &self.0.bus
    }

    /// Every instance of a policy, sorted by name. Reading one can announce a state change, so it
    /// is done on this list and not under the lock.
    pub(crate) fn all<P: Policy>(&self) -> Vec<Arc<Instance<P>>> {
        self.0.catalog.lock().all()
    }

    pub(crate) fn find<P: Policy>(&self, name: &str) -> Option<Arc<Instance<P>>> {
        self.0.catalog.lock().find(name)
    }

    /// The instances that a function's attributes of this kind use, in written order.
    pub(crate) fn find_for<P: Policy>(
        &self,
        function: &'static Function,
    ) -> Result<Vec<Arc<Instance<P>>>, DeclarationError> {
        self.0.catalog.lock().find_for(function)
    }

    /// What `look_up` gave for this function the first time.
    pub(crate) fn cached(
        &self,
        function: &'static Function,
        look_up: impl FnOnce() -> Cached,
    ) -> Cached {
        let cached = self.0.cached.lock().get(&function.id()).cloned();
        cached.unwrap_or_else(|| {
            let found = look_up();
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
        let Registered { instance, misfit } = declared?;
        if let Some(misfit) = misfit {
            tracing::error!(target: "resilience", "{misfit}");
        }
        Ok(instance)
    }
}

/// For work in the background, which must end with an isolated registry.
#[cfg(feature = "fleet")]
#[derive(Clone)]
pub(crate) struct WeakRegistry(std::sync::Weak<RegistryState>);

#[cfg(feature = "fleet")]
impl WeakRegistry {
    pub(crate) fn upgrade(&self) -> Option<Registry> {
        self.0.upgrade().map(Registry)
    }
}

#[cfg(feature = "fleet")]
impl Registry {
    pub(crate) fn downgrade(&self) -> WeakRegistry {
        WeakRegistry(Arc::downgrade(&self.0))
    }

    pub(crate) fn set_fleet(&self, membership: impl Any + Send + Sync) {
        let _earlier = self.0.fleet.lock().replace(Arc::new(membership));
    }

    pub(crate) fn latest_fleet<T: Any + Clone>(&self) -> Option<T> {
        self.0.fleet.lock().as_ref()?.downcast_ref().cloned()
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry").finish_non_exhaustive()
    }
}
