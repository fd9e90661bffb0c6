//! What the handles of all policies have in common.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::call::context::Priority;
use crate::policy::bulkhead::Tenant;
use crate::policy::{Core, KeyedPolicy, Policy};
use crate::registry::{DeclarationError, Instance, InstanceSnapshot, Key, Lease, registry};
use crate::settings::{Builder, Count};

/// A named instance: a [`CircuitBreaker`](crate::CircuitBreaker), [`Bulkhead`](crate::Bulkhead),
/// [`RateLimit`](crate::RateLimit), [`Timeout`](crate::Timeout), [`Retry`](crate::Retry),
/// [`Hedge`](crate::Hedge) or
/// [`Fallback`](crate::Fallback).
///
/// It is the same instance that attributes of this name use, and clones share it.
#[derive(Clone)]
pub struct Handle<P: Policy> {
    pub(super) instance: Arc<Instance<P>>,
    /// The state that calls go through.
    pub(super) core: Lease<P>,
    /// Only a retry's can be.
    pub(super) is_idempotent: bool,
    /// Only a rate limit's is other than one.
    pub(super) cost: u64,
    /// Only a bulkhead's can have one.
    pub(super) priority: Option<Priority>,
    /// Only a bulkhead with `fair` has one.
    pub(super) tenant: Tenant,
    /// Only a rate limit's or a bulkhead's can have one: the `rate` or `max` that its calls give.
    pub(super) limit: Option<u32>,
    /// Only a timeout's are used: the `after` and `total` that its calls give.
    pub(super) times: (Duration, Duration),
}

impl<P: Policy> Handle<P> {
    /// Starts to declare an instance at run time.
    pub fn builder(name: impl Into<String>) -> Builder<P> {
        Builder::new(name.into())
    }

    /// The instance's name.
    pub fn name(&self) -> &'static str {
        self.instance.name()
    }

    /// Its settings, state and counters; for a keyed name, those of all keys together.
    pub fn snapshot(&self) -> InstanceSnapshot<P> {
        self.instance.snapshot()
    }

    pub(crate) fn of(instance: Arc<Instance<P>>) -> Self {
        let tenant = if instance.is_fair { Tenant::UNNAMED } else { Tenant::NONE };
        Self {
            core: instance.main.clone(),
            instance,
            is_idempotent: false,
            cost: 1,
            priority: None,
            tenant,
            limit: None,
            times: (Duration::ZERO, Duration::ZERO),
        }
    }

    #[inline]
    pub(crate) fn core(&self) -> &P::Core {
        &self.core
    }
}

#[cfg(feature = "tower")]
impl<P: Policy> Handle<P> {
    /// The state of a name without keys, for a call that outlasts this handle.
    pub(crate) fn shared(&self) -> Arc<P::Core> {
        self.core.shared()
    }
}

impl<P: KeyedPolicy> Handle<P> {
    /// A handle whose calls use the state of `key`, which is not evicted while the handle lives.
    ///
    /// A name without keys has one state for all. On a name with keys, calls through a handle that
    /// has none share one further state.
    #[must_use]
    pub fn for_key(&self, key: impl Key) -> Self {
        Self { core: self.lease(&key), instance: Arc::clone(&self.instance), ..*self }
    }

    /// The state of one key, if it has one. Asking creates none.
    pub fn key_state(&self, key: impl Key) -> Option<P::KeyState> {
        self.instance.read_key(&key, P::key_state)
    }

    /// Every key that has a state of its own, in no particular order.
    pub fn keys(&self) -> Vec<(String, P::KeyState)> {
        self.instance.read_keys(P::key_state)
    }

    pub(super) fn with_limit(&self, limit: impl Count) -> Self {
        Self { limit: Some(limit.count().unwrap_or(0)), ..self.clone() }
    }

    /// Before each call: gives its key the `rate` or `max`, if this handle has one.
    #[inline]
    pub(super) fn apply_limit(&self) {
        if let Some(limit) = self.limit {
            self.core.set_computed_limit(limit);
        }
    }

    /// A further hold on the state that this handle's calls use.
    #[cfg(feature = "tower")]
    pub(crate) fn own_lease(&self) -> Lease<P> {
        self.core.clone()
    }

    pub(crate) fn lease(&self, key: &(impl Key + ?Sized)) -> Lease<P> {
        self.instance.lease(key)
    }
}

impl<P: Policy> fmt::Debug for Handle<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("kind", &P::KIND)
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}

impl<P: Policy> Builder<P> {
    /// Adds the instance to the current [`registry()`], for good, and gives its handle.
    ///
    /// A name that exists already is shared, under the rules of attributes: a builder with no
    /// settings refers to it, and one with settings must agree with any other declaration.
    ///
    /// # Errors
    ///
    /// A setting is out of range or missing, or conflicts with another declaration. Nothing changes.
    #[track_caller]
    pub fn register(self) -> Result<Handle<P>, DeclarationError> {
        registry().declare(&self).map(Handle::of)
    }
}

impl<P: KeyedPolicy> Builder<P> {
    /// Gives each key its own state, as `key = …` does. Calls then go through
    /// [`for_key`](Handle::for_key).
    pub fn keyed(mut self) -> Self {
        self.marks.keyed = true;
        self
    }
}
