//! The keys that a call finds without the table's lock, in order of use.
//!
//! Moving a key to the end of a list on each call would make all threads wait for each other. So a
//! call only stamps its key, in a map that all threads can read at once. The order is put right when the
//! oldest key is wanted: one whose stamp has changed is filed again under the new one.
//!
//! Writing to that map stops all calls for a moment. So a key enters it only with its second use, and a
//! flood of keys that come once does not slow the others.
//!
//! The stamps are a Lamport clock: each thread counts its own calls, and catches up with the thread that
//! last added a key. So the order is exact on one thread, and close to it on several.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::hash::{BuildHasher, Hasher, RandomState};
use std::sync::Arc;

use hashbrown::hash_table::{HashTable, OccupiedEntry};

use super::lease::{KeySlot, Lease};
use crate::policy::Policy;
use crate::util::counters::Private;
use crate::util::per_thread::PerThread;
use crate::util::sync::ReadMostly;

/// The most keys that one search files again. Then it makes do with one that is not the oldest.
const REFILED: usize = 1024;

/// The side that all calls use.
pub(super) struct Lookup<P: Policy> {
    /// The standard hasher resists keys that are chosen to collide.
    hasher: RandomState,
    slots: ReadMostly<HashTable<Arc<KeySlot<P>>>>,
    /// The stamp of the key that was added last. It is written under the table's lock.
    newest: Private,
    latest_stamps: PerThread<Private>,
}

impl<P: Policy> Lookup<P> {
    /// Makes a key the most recently used, and leases it while it cannot be removed.
    #[inline]
    pub(super) fn touch(&self, key: &str) -> Option<Lease<P>> {
        self.find(self.hash(key), key, |slot| {
            self.stamp(slot);
            Lease::of(slot)
        })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn find<R>(&self, hash: u64, key: &str, take: impl FnOnce(&Arc<KeySlot<P>>) -> R) -> Option<R> {
        self.slots.read().find(hash, |slot| slot.has_key(key)).map(take)
    }

    #[inline]
    fn stamp(&self, slot: &KeySlot<P>) {
        self.latest_stamps.with(|latest| {
            latest.set(latest.get().max(self.newest.get()) + 1);
            slot.last_use.set(latest.get());
        });
    }

    #[inline]
    fn hash(&self, key: &str) -> u64 {
        // `Hash` would also write an end mark, which one text alone does not need.
        let mut hasher = self.hasher.build_hasher();
        hasher.write(key.as_bytes());
        hasher.finish()
    }
}

/// The side that is under the table's lock.
pub(super) struct Listed<P: Policy> {
    pub(super) lookup: Arc<Lookup<P>>,
    /// The keys that are not in the `lookup` yet.
    newcomers: HashTable<Arc<KeySlot<P>>>,
    filed: BinaryHeap<Filed<P>>,
}

impl<P: Policy> Listed<P> {
    pub(super) fn new() -> Self {
        let lookup = Lookup {
            hasher: RandomState::new(),
            slots: ReadMostly::default(),
            newest: Private::default(),
            latest_stamps: PerThread::default(),
        };
        Self { lookup: Arc::new(lookup), newcomers: HashTable::new(), filed: BinaryHeap::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.filed.len()
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = &KeySlot<P>> {
        self.filed.iter().map(|filed| &*filed.slot)
    }

    /// Makes a key the most recently used, and lets all threads find it from now on.
    pub(super) fn touch(&mut self, key: &str) -> Option<Arc<KeySlot<P>>> {
        let (lookup, hash) = (&self.lookup, self.lookup.hash(key));
        let slot = match self.newcomers.find_entry(hash, |slot| slot.has_key(key)) {
            Ok(newcomer) => {
                let (slot, rehash) =
                    (newcomer.remove().0, |it: &Arc<KeySlot<P>>| lookup.hash(it.key()));
                self.newcomers.shrink_to(4 * (self.newcomers.len() + 4), rehash);
                Arc::clone(lookup.slots.write().insert_unique(hash, slot, rehash).get())
            }
            Err(_) => lookup.find(hash, key, Arc::clone)?,
        };
        lookup.stamp(&slot);
        Some(slot)
    }

    /// A key's state, which is not made more recent.
    pub(super) fn peek(&self, key: &str) -> Option<Arc<P::Core>> {
        let (hash, core) = (self.lookup.hash(key), |slot: &Arc<KeySlot<P>>| Arc::clone(&slot.core));
        let newcomer = self.newcomers.find(hash, |slot| slot.has_key(key));
        newcomer.map(core).or_else(|| self.lookup.find(hash, key, core))
    }

    /// Adds a key as the most recently used.
    pub(super) fn push(&mut self, slot: Arc<KeySlot<P>>) {
        self.lookup.stamp(&slot);
        self.lookup.newest.set(slot.last_use.get());
        self.restore(slot);
    }

    /// Adds a key in the place that its last use gives it.
    pub(super) fn restore(&mut self, slot: Arc<KeySlot<P>>) {
        let hash = |slot: &Arc<KeySlot<P>>| self.lookup.hash(slot.key());
        self.newcomers.insert_unique(hash(&slot), Arc::clone(&slot), hash);
        self.file(slot);
    }

    /// Takes out the least recently used key. After that, only the table can give it a first lease.
    pub(super) fn pop_oldest(&mut self) -> Option<Arc<KeySlot<P>>> {
        let mut refiled = 0;
        loop {
            let Filed { stamp, slot } = self.filed.pop()?;
            if stamp != slot.last_use.get() && refiled < REFILED {
                self.file(slot);
                refiled += 1;
                continue;
            }
            let hash = self.lookup.hash(slot.key());
            let remove = |slots: &mut HashTable<_>| {
                slots
                    .find_entry(hash, |other| Arc::ptr_eq(other, &slot))
                    .map(OccupiedEntry::remove)
                    .is_ok()
            };
            let _ = remove(&mut self.newcomers) || remove(&mut self.lookup.slots.write());
            return Some(slot);
        }
    }

    fn file(&mut self, slot: Arc<KeySlot<P>>) {
        self.filed.push(Filed { stamp: slot.last_use.get(), slot });
    }
}

/// A key with the stamp that it had when it was filed. The oldest is the greatest.
struct Filed<P: Policy> {
    stamp: u64,
    slot: Arc<KeySlot<P>>,
}

impl<P: Policy> Ord for Filed<P> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.stamp.cmp(&self.stamp)
    }
}

impl<P: Policy> PartialOrd for Filed<P> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<P: Policy> PartialEq for Filed<P> {
    fn eq(&self, other: &Self) -> bool {
        self.stamp == other.stamp
    }
}

impl<P: Policy> Eq for Filed<P> {}
