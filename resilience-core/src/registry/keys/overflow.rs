//! The keys for which there is no room.
//!
//! Such a key is a *guest* for as long as it has a lease, so guests take no more memory than the
//! calls in flight. A breaker's guest has a state of its own, which is forgotten with it.
//!
//! A rate limit must remember, so its guests are spread over a fixed number of shared states, and a
//! key always gets the same one. A key never uses two states at once: it cannot leave a shared one while
//! it has a lease, and it takes what was spent there with it. In the other direction, a key is
//! evicted only when it has nothing to remember.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::lease::{Home, KeySlot, Lease};
use crate::policy::{Core, Policy};

pub(super) struct Overflow<P: Policy> {
    /// Without it, nobody can choose keys that crowd a certain other one.
    secret: RandomState,
    shares: u64,
    /// Each is made when it is first needed.
    shared: BTreeMap<u64, Arc<P::Core>>,
    guests: HashMap<Arc<str>, Guest<P>>,
}

struct Guest<P: Policy> {
    core: Arc<P::Core>,
    /// What its leases refer to. It tells the table when the last one has ended.
    slot: Weak<KeySlot<P>>,
}

impl<P: Policy> Overflow<P> {
    pub(super) fn new(shares: u64) -> Self {
        Self { secret: RandomState::new(), shares, shared: BTreeMap::new(), guests: HashMap::new() }
    }

    /// A guest whose last lease is just ending is as good as forgotten.
    pub(super) fn lease_guest(&self, key: &str) -> Option<Lease<P>> {
        self.guests.get(key)?.slot.upgrade().map(Lease)
    }

    /// Whether a guest could become a tracked key as it is.
    pub(super) fn guests_can_leave(&self) -> bool {
        self.shared.is_empty()
    }

    /// The shared state that `key` may have used.
    pub(super) fn share_of(&self, key: &str) -> Option<&P::Core> {
        self.shared.get(&self.share(key)).map(|core| &**core)
    }

    pub(super) fn admit(
        &mut self,
        key: Arc<str>,
        main: &P::Core,
        home: Weak<dyn Home>,
    ) -> Lease<P> {
        let share = self.share(&key);
        let core = if let Some(core) = self.shared.get(&share) {
            Arc::clone(core)
        } else if let Some(core) = main.for_sharing() {
            Arc::clone(self.shared.entry(share).or_insert(Arc::new(core)))
        } else {
            let core = main.for_key(&key);
            core.set_overflowing(true);
            Arc::new(core)
        };
        let slot = KeySlot::new(Arc::clone(&core), Some((Arc::clone(&key), home)));
        slot.is_watched.store(true, Relaxed);
        self.guests.insert(key, Guest { core, slot: Arc::downgrade(&slot) });
        Lease(slot)
    }

    /// Gives up a guest that is to be tracked, if it can leave.
    pub(super) fn take(&mut self, key: &str) -> Option<Arc<KeySlot<P>>> {
        if !self.guests_can_leave() {
            return None;
        }
        let slot = self.guests.remove(key)?.slot.upgrade()?;
        slot.is_watched.store(false, Relaxed);
        slot.core.set_overflowing(false);
        Some(slot)
    }

    /// Forgets a guest, unless it has a new lease by now. Tells whether the key was a guest.
    pub(super) fn note_vacated(&mut self, key: &str) -> bool {
        let Some((key, guest)) = self.guests.remove_entry(key) else { return false };
        if guest.slot.strong_count() > 0 {
            self.guests.insert(key, guest);
        }
        true
    }

    /// Every state here, once.
    pub(super) fn cores(&self) -> impl Iterator<Item = &Arc<P::Core>> {
        let own = self.guests.values().take_while(|_| self.guests_can_leave());
        self.shared.values().chain(own.map(|guest| &guest.core))
    }

    fn share(&self, key: &str) -> u64 {
        self.secret.hash_one(key) % self.shares
    }
}
