//! One call's access to the cache. It holds the call's key, and stores, reads or removes its value.

use std::any::TypeId;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::cache::StaleCache;
use super::key::is_too_large;
use super::scope::ScopeType;
use super::store::Stored;
use crate::util::clock;
use crate::util::sync::AtomicU64;

struct StaleEntry<K, T> {
    /// Tells apart the copies of a generic function.
    instantiation: TypeId,
    key: K,
    value: T,
}

/// One call's place in the cache. `S` is its scope, and `A` its arguments.
pub struct StaleSlot<'a, S, A> {
    cache: &'a Arc<StaleCache>,
    instantiation: TypeId,
    key: (S, A),
    hash: u64,
    /// That of the latest attempt whose body started.
    stamp: AtomicU64,
}

impl<'a, S: Hash, A: Hash> StaleSlot<'a, S, A> {
    pub(crate) fn new(cache: &'a Arc<StaleCache>, instantiation: TypeId, key: (S, A)) -> Self {
        let hash = cache.hash(&(instantiation, &key));
        Self { cache, instantiation, key, hash, stamp: AtomicU64::new(0) }
    }
}

impl<S, A> StaleSlot<'_, S, A> {
    /// Notes that an attempt's body starts now.
    pub fn start_attempt(&self) {
        self.go_by(self.next_stamp());
    }

    pub(crate) fn next_stamp(&self) -> u64 {
        self.cache.stamp()
    }

    /// Notes when the attempt that counts started.
    pub(crate) fn go_by(&self, stamp: u64) {
        self.stamp.store(stamp, Relaxed);
    }

    /// Removes the value. A later attempt of this same call may still store one.
    pub(crate) fn withdraw(&self) {
        self.cache.withdraw(self.hash, self.stamp.load(Relaxed));
    }
}

impl<S: KeptKey, A: KeptKey> StaleSlot<'_, S, A> {
    pub(crate) fn store<T: Clone + Send + Sync + 'static>(self, value: &T) {
        let Self { cache, instantiation, key, hash, stamp } = self;
        if is_too_large(&key) {
            return;
        }
        let scope = cache.hash_scope(&key.0);
        let entry = Arc::new(StaleEntry { instantiation, key, value: value.clone() });
        let stored = Stored { entry, scope, stamp: stamp.load(Relaxed), at: clock::now() };
        cache.insert(hash, stored, ScopeType::of::<S>());
    }

    /// Gives the value with its age.
    pub(crate) fn load<T: Clone + 'static>(self) -> Option<(T, Duration)> {
        let (entry, age) = self.cache.get(self.hash)?;
        let entry = entry.downcast_ref::<StaleEntry<(S, A), T>>()?;
        let is_ours = entry.instantiation == self.instantiation && entry.key == self.key;
        is_ours.then(|| (entry.value.clone(), age))
    }
}

/// What the cache needs of a scope and of the arguments.
pub trait KeptKey: Hash + Eq + Send + Sync + 'static {}

impl<K: Hash + Eq + Send + Sync + 'static> KeptKey for K {}
