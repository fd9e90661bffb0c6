//! The store behind its lock. Each value that leaves it is dropped after the lock is released.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::runtime::Handle;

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
    /// Set while the sweeper knows this cache.
    watch: Option<SweepTarget>,
}

#[derive(Clone)]
struct SweepTarget {
    /// The sweeper enters it: its clock may be paused, and a value's `Drop` may need it.
    /// Behind `dyn`, or the compiler proves anew for each annotated function that a runtime is `Sync`.
    runtime: Option<Arc<dyn Borrow<Handle> + Send + Sync>>,
}

impl StaleCache {
    pub(crate) fn new(settings: &FallbackSettings) -> Arc<Self> {
        let state = Mutex::new(CacheState { store: StaleStore::new(settings), watch: None });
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
        let (_expired, _displaced, is_unwatched) = {
            let CacheState { store, watch } = &mut *self.state.lock();
            let is_unwatched = watch.is_none();
            watch.get_or_insert_with(|| SweepTarget {
                runtime: Handle::try_current().ok().map(|runtime| Arc::new(runtime) as _),
            });
            (store.sweep(stored.at, GRACE), store.insert(hash, stored, scope), is_unwatched)
        };
        if is_unwatched {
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
        let Some(watch) = self.state.lock().watch.clone() else { return false };
        let _context = watch.runtime.as_deref().map(|runtime| runtime.borrow().enter());
        let now = clock::now();
        let (_expired, is_watched) = {
            let CacheState { store, watch } = &mut *self.state.lock();
            let expired = store.sweep(now, Duration::ZERO);
            watch.take_if(|_| store.len() == 0);
            (expired, watch.is_some())
        };
        is_watched
    }
}
