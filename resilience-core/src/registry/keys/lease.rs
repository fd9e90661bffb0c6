//! A lease gives a call one key's state, and keeps that key from being evicted meanwhile.
//!
//! A lease is only a reference to the key's slot. To learn when the last one ends, the table gives up its
//! own reference, and the slot tells it as it is dropped.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use crate::policy::Policy;
use crate::util::counters::Private;

/// How many bytes of a key its slot holds itself. A UUID fits.
const START: usize = 39;

/// The table that a key is in.
pub(super) trait Home: Send + Sync {
    /// The last lease on a watched key has ended. It may have a new one by now.
    fn vacated(&self, key: &str);

    /// Gives a key a place, even if there is no room.
    fn track(&self, key: &str);
}

/// What a call touches comes first, on the cache line of the `Arc`'s count.
#[repr(C)]
pub(crate) struct KeySlot<P: Policy> {
    /// A stamp that grows with time.
    pub(super) last_use: Private,
    /// The length of its key, up to 255.
    length: u8,
    /// A copy of the start of its key, which for most keys saves a look at other memory.
    start: [u8; START],
    /// Other keys have it too, if this one is in the overflow of a rate limit.
    pub(crate) core: Arc<P::Core>,
    /// `None` for a name's own state, which is never evicted.
    home: Option<(Arc<str>, Weak<dyn Home>)>,
    /// Whether its drop must tell its [`Home`]. The count of references orders every access to this.
    pub(super) is_watched: AtomicBool,
}

impl<P: Policy> KeySlot<P> {
    pub(super) fn new(core: Arc<P::Core>, home: Option<(Arc<str>, Weak<dyn Home>)>) -> Arc<Self> {
        let (last_use, is_watched) = Default::default();
        let (length, start) = start_of(home.as_ref().map_or("", |(key, _)| key));
        Arc::new(Self { last_use, length, start, core, home, is_watched })
    }

    /// Like [`Self::new`], in the memory of a slot that is no longer needed if nobody still reads it.
    pub(super) fn reusing(
        spare: Option<Arc<Self>>,
        core: P::Core,
        key: Arc<str>,
        home: impl FnOnce() -> Weak<dyn Home>,
    ) -> Arc<Self> {
        if let Some(mut spare) = spare
            && let Some(slot) = Arc::get_mut(&mut spare)
            && let Some((old_core, (old_key, _))) =
                Arc::get_mut(&mut slot.core).zip(slot.home.as_mut())
        {
            (slot.length, slot.start) = start_of(&key);
            (*old_core, *old_key) = (core, key);
            return spare;
        }
        Self::new(Arc::new(core), Some((key, home())))
    }

    fn copy(&self) -> Arc<Self> {
        let copy = Self::new(Arc::clone(&self.core), self.home.clone());
        copy.last_use.set(self.last_use.get());
        copy
    }

    #[inline]
    pub(crate) fn key(&self) -> &str {
        self.home.as_ref().map_or("", |(key, _)| key)
    }

    #[inline]
    pub(super) fn has_key(&self, key: &str) -> bool {
        self.start.get(..self.length.into()).unwrap_or_else(|| self.key().as_bytes())
            == key.as_bytes()
    }

    pub(super) fn shared_key(&self) -> Arc<str> {
        self.home.as_ref().map(|(key, _)| Arc::clone(key)).unwrap_or_default()
    }
}

fn start_of(key: &str) -> (u8, [u8; START]) {
    let (mut start, copied) = ([0; START], key.len().min(START));
    start[..copied].copy_from_slice(&key.as_bytes()[..copied]);
    (u8::try_from(key.len()).unwrap_or(u8::MAX), start)
}

impl<P: Policy> Drop for KeySlot<P> {
    fn drop(&mut self) {
        if let Some((key, home)) = self.home.as_ref().filter(|_| self.is_watched.load(Relaxed))
            && let Some(home) = home.upgrade()
        {
            home.vacated(key);
        }
    }
}

/// How the table keeps a key that is not listed. Such a key gets its first lease only under the table's lock.
pub(super) struct Unlisted<P: Policy> {
    /// No lease refers to it.
    slot: Arc<KeySlot<P>>,
    /// While the key is in use, the slot that its leases refer to. `slot` is then a copy of that.
    watched: Option<Weak<KeySlot<P>>>,
}

impl<P: Policy> Unlisted<P> {
    /// Takes the table's only reference to `slot`.
    pub(super) fn new(mut slot: Arc<KeySlot<P>>) -> Self {
        if Arc::get_mut(&mut slot).is_some() {
            return Self { slot, watched: None };
        }
        let (copy, watched) = (slot.copy(), Arc::downgrade(&slot));
        slot.is_watched.store(true, Relaxed);
        // Its last lease may just have ended. The table must not be told under its own lock.
        let vacated = Arc::into_inner(slot).inspect(|slot| slot.is_watched.store(false, Relaxed));
        Self { slot: copy, watched: vacated.is_none().then_some(watched) }
    }

    pub(super) fn is_in_use(&self) -> bool {
        self.watched.as_ref().is_some_and(|slot| slot.strong_count() > 0)
    }

    /// The slot, which is no longer watched.
    pub(super) fn into_slot(self) -> Arc<KeySlot<P>> {
        let slot = self.watched.as_ref().and_then(Weak::upgrade).unwrap_or(self.slot);
        slot.is_watched.store(false, Relaxed);
        slot
    }
}

impl<P: Policy> Deref for Unlisted<P> {
    type Target = KeySlot<P>;

    fn deref(&self) -> &KeySlot<P> {
        &self.slot
    }
}

/// The state of a name or of one of its keys.
pub struct Lease<P: Policy>(pub(super) Arc<KeySlot<P>>);

impl<P: Policy> Lease<P> {
    pub(crate) fn without_key(core: P::Core) -> Self {
        Self(KeySlot::new(Arc::new(core), None))
    }

    pub(super) fn of(slot: &Arc<KeySlot<P>>) -> Self {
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
