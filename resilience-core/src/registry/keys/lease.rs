//! A lease gives a call one key's state, and keeps that key from being evicted meanwhile.

use std::ops::Deref;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::{Arc, Weak};

use crate::policy::Policy;
use crate::util::counters::Private;
use crate::util::sync::AtomicU64;

/// In a slot's count of leases: the last one to end must tell the slot's [`Home`].
const WATCHED: u64 = 1 << 63;

/// The table that a key is in.
pub(super) trait Home: Send + Sync {
    /// The last lease on a watched key has ended. It may have a new one by now.
    fn vacated(&self, key: &str);

    /// Gives a key a place, even if there is no room.
    fn track(&self, key: &str);
}

pub(crate) struct KeySlot<P: Policy> {
    /// Other keys have it too, if this one is in the overflow of a rate limit.
    pub(crate) core: Arc<P::Core>,
    /// `None` for a name's own state, which is never evicted.
    home: Option<(Arc<str>, Weak<dyn Home>)>,
    leases: AtomicU64,
    /// A stamp that grows with time.
    pub(super) last_use: Private,
}

impl<P: Policy> KeySlot<P> {
    pub(super) fn new(core: Arc<P::Core>, home: Option<(Arc<str>, Weak<dyn Home>)>) -> Arc<Self> {
        Arc::new(Self { core, home, leases: AtomicU64::new(0), last_use: Private::default() })
    }

    /// Like [`Self::new`], in the memory of a slot that is no longer needed if nobody still reads it.
    pub(super) fn reusing(
        spare: Option<Arc<Self>>,
        core: P::Core,
        key: Arc<str>,
        home: Weak<dyn Home>,
    ) -> Arc<Self> {
        if let Some(mut spare) = spare
            && let Some(slot) = Arc::get_mut(&mut spare)
            && let Some(old) = Arc::get_mut(&mut slot.core)
        {
            (*old, slot.home) = (core, Some((key, home)));
            return spare;
        }
        Self::new(Arc::new(core), Some((key, home)))
    }

    #[inline]
    pub(crate) fn key(&self) -> &str {
        self.home.as_ref().map_or("", |(key, _)| key)
    }

    pub(super) fn shared_key(&self) -> Arc<str> {
        self.home.as_ref().map(|(key, _)| Arc::clone(key)).unwrap_or_default()
    }

    /// Called under the table's lock, without which a slot that is not listed cannot get its first lease.
    pub(super) fn watch_if_in_use(&self) -> bool {
        let watch = |leases| (leases & !WATCHED > 0).then_some(leases | WATCHED);
        self.leases.fetch_update(AcqRel, Acquire, watch).is_ok()
    }

    pub(super) fn unwatch(&self) {
        self.leases.fetch_and(!WATCHED, AcqRel);
    }
}

/// The state of a name or of one of its keys.
pub struct Lease<P: Policy>(Arc<KeySlot<P>>);

impl<P: Policy> Lease<P> {
    pub(crate) fn without_key(core: P::Core) -> Self {
        Self(KeySlot::new(Arc::new(core), None))
    }

    pub(super) fn of(slot: &Arc<KeySlot<P>>) -> Self {
        if slot.home.is_some() {
            slot.leases.fetch_add(1, Relaxed);
        }
        Self(Arc::clone(slot))
    }

    /// The state, one load closer, and with no hold on its key.
    pub(crate) fn shared(&self) -> Arc<P::Core> {
        Arc::clone(&self.0.core)
    }

    /// Empty for a name's own state.
    pub(crate) fn key(&self) -> &str {
        self.0.key()
    }

    pub(crate) fn has_key(&self) -> bool {
        self.0.home.is_some()
    }

    /// Takes the key out of the overflow, even beyond `max_keys`, unless it shares its state there.
    pub(crate) fn track(&self) {
        if let Some((key, home)) = &self.0.home
            && let Some(home) = home.upgrade()
        {
            home.track(key);
        }
    }
}

impl<P: Policy> Clone for Lease<P> {
    fn clone(&self) -> Self {
        Self::of(&self.0)
    }
}

impl<P: Policy> Deref for Lease<P> {
    type Target = P::Core;

    #[inline]
    fn deref(&self) -> &P::Core {
        &self.0.core
    }
}

impl<P: Policy> Drop for Lease<P> {
    fn drop(&mut self) {
        if let Some((key, home)) = &self.0.home
            && self.0.leases.fetch_sub(1, AcqRel) == WATCHED | 1
            && let Some(home) = home.upgrade()
        {
            home.vacated(key);
        }
    }
}
