//! The store behind its lock. Each value that leaves it is dropped after the lock is released.

use std::hash::{BuildHasher, Hash, RandomState};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::scope::{ScopeType, WrongScopeType};
use super::store::{AnyEntry, AttemptStamp, StaleStore, Stored};
use super::sweeper::{self, Sweep};
use crate::policy::Deferred;
use crate::policy::fallback::settings::FallbackSettings;
use crate::util::clock;
use crate::util::sync::{AtomicU64, Mutex};

/// How long a call leaves a sweep to the sweeper, so that it does not pay for one itself.
const GRACE: Duration = sweeper::PERIOD.saturating_mul(2);

pub(crate) struct StaleCache {
    hasher: RandomState,
    stamps: AtomicU64,
    state: Mutex<CacheState>,
}

struct CacheState {
    store: StaleStore,
    /// Whether the sweeper knows this cache.
    is_watched: bool,
}

impl StaleCache {
    pub(crate) fn new(settings: &FallbackSettings) -> Arc<Self> {
        let state = Mutex::new(CacheState { store: StaleStore::new(settings), is_watched: false });
        Arc::new(Self { hasher: RandomState::new(), stamps: AtomicU64::new(0), state })
    }

    pub(crate) fn reconfigure(&self, settings: &FallbackSettings, deferred: &mut Deferred) {
        deferred.garbage.extend(self.state.lock().store.reconfigure(settings));
    }

    pub(crate) fn len(&self) -> usize {
        self.state.lock().store.len()
    }

    pub(crate) fn forget<S: Hash + 'static>(&self, scope: &S) -> Result<(), WrongScopeType> {
        let (given, hash) = (ScopeType::of::<S>(), self.hash_scope(scope));
        let (_forgotten, expected) = {
            let store = &mut self.state.lock().store;
            if store.scope_types.iter().any(|known| known.id == given.id) {
                (store.forget_scope(hash, self.stamp()), None)
            } else {
                // Before the first value no type is known, but that value may be on its way.
                (store.forget_all(self.stamp()), store.scope_types.first().copied())
            }
        };
        expected.map_or(Ok(()), |it| Err(WrongScopeType { given: given.name, expected: it.name }))
    }

    pub(crate) fn forget_all(&self) {
        let _forgotten = self.state.lock().store.forget_all(self.stamp());
    }

    pub(super) fn stamp(&self) -> AttemptStamp {
        self.stamps.fetch_add(1, Relaxed)
    }

    pub(super) fn hash(&self, key: &impl Hash) -> u64 {
        self.hasher.hash_one(key)
    }

    pub(super) fn hash_scope<S: Hash + 'static>(&self, scope: &S) -> u64 {
        self.hash(&(ScopeType::of::<S>().id, scope))
    }

    pub(super) fn insert(self: &Arc<Self>, hash: u64, stored: Stored, scope: ScopeType) {
        let (_expired, _displaced, was_watched) = {
            let CacheState { store, is_watched } = &mut *self.state.lock();
            let was_watched = mem::replace(is_watched, true);
            (store.sweep(stored.at, GRACE), store.insert(hash, stored, scope), was_watched)
        };
        if !was_watched {
            sweeper::watch(Arc::<Self>::downgrade(self));
        }
    }

    pub(super) fn get(&self, hash: u64) -> Option<(AnyEntry, Duration)> {
        let now = clock::now();
        let (_expired, entry) = {
            let store = &mut self.state.lock().store;
            (store.sweep(now, GRACE), store.get(hash, now))
        };
        entry
    }

    pub(super) fn withdraw(&self, hash: u64, stamp: AttemptStamp) {
        let _withdrawn = self.state.lock().store.withdraw(hash, stamp);
    }
}

impl Sweep for StaleCache {
    fn sweep(&self) -> bool {
        let now = clock::now();
        let (_expired, is_watched) = {
            let CacheState { store, is_watched } = &mut *self.state.lock();
            let expired = store.sweep(now, Duration::ZERO);
            *is_watched = store.len() > 0;
            (expired, *is_watched)
        };
        is_watched
    }
}
