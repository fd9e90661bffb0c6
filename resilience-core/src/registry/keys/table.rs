//! Finds a key's state: among the tracked keys, or else in the overflow.

use std::hash::RandomState;
use std::sync::{Arc, Weak};

use super::index::Index;
use super::lease::{Home, Lease, Slot};
use super::overflow::Overflow;
use super::text;
use crate::policy::{Core, Policy};
use crate::sync::Mutex;

/// How a keyed instance uses its `max_keys`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeyStats {
    /// The keys that have a state of their own.
    pub tracked: u64,
    /// All keys that were forgotten to make room.
    pub evicted: u64,
    /// All calls that used the overflow, because no key could be evicted.
    pub overflowed: u64,
}

pub(crate) struct Keys<P: Policy> {
    /// Shortens long keys.
    secret: RandomState,
    table: Mutex<Table<P>>,
}

/// A key is in the index or in the overflow, never in both.
struct Table<P: Policy> {
    index: Index<P>,
    overflow: Overflow<P>,
    overflowed: u64,
}

impl<P: Policy> Table<P> {
    fn track(&mut self, key: &str) {
        if let Some((key, slot)) = self.overflow.take(key) {
            self.index.insert(key, slot);
        }
    }

    fn cores(&self) -> impl Iterator<Item = &Arc<P::Core>> {
        self.index.slots().map(|slot| &slot.core).chain(self.overflow.cores())
    }
}

impl<P: Policy> Keys<P> {
    /// Room for `max` keys. Under a limit, further keys are spread over so many `shares`.
    pub(crate) fn new(max: usize, shares: u64) -> Self {
        let table =
            Table { index: Index::new(max), overflow: Overflow::new(shares), overflowed: 0 };
        Self { secret: RandomState::new(), table: Mutex::new(table) }
    }

    /// The key's state, made after `main` if it is new.
    pub(crate) fn lease(self: &Arc<Self>, key: &str, main: &P::Core) -> Lease<P> {
        text::with_bounded(key, &self.secret, |key| {
            let table = &mut *self.table.lock();
            match table.index.touch(key) {
                Some(slot) => Lease::of(slot),
                None => self.lease_untracked(table, key, main),
            }
        })
    }

    fn lease_untracked(
        self: &Arc<Self>,
        table: &mut Table<P>,
        key: &str,
        main: &P::Core,
    ) -> Lease<P> {
        if let Some(lease) = table.overflow.guest(key).map(Lease::of) {
            if table.overflow.guests_can_leave() && table.index.make_room() {
                table.track(key);
            } else {
                table.overflowed += 1;
            }
            return lease;
        }
        let (key, home): (Arc<str>, Weak<Self>) = (key.into(), Arc::downgrade(self));
        if !table.index.make_room() {
            table.overflowed += 1;
            return table.overflow.admit(key, main, home);
        }
        let mut core = main.for_key(&key);
        if let Some(shared) = table.overflow.share_of(&key) {
            core.inherit(shared);
        }
        let slot = Slot::new(Arc::new(core), Arc::clone(&key), home);
        let lease = Lease::of(&slot);
        table.index.insert(key, slot);
        lease
    }

    /// A tracked key's slot.
    pub(crate) fn peek(&self, key: &str) -> Option<Arc<Slot<P>>> {
        text::with_bounded(key, &self.secret, |key| self.table.lock().index.peek(key).cloned())
    }

    /// The tracked keys' slots.
    pub(crate) fn slots(&self) -> Vec<Arc<Slot<P>>> {
        self.table.lock().index.slots().cloned().collect()
    }

    /// Every state, those of the overflow too.
    pub(crate) fn cores(&self) -> Vec<Arc<P::Core>> {
        self.table.lock().cores().cloned().collect()
    }

    pub(crate) fn change_all(&self, main: &P::Core, mut change: impl FnMut(&P::Core)) {
        let mut table = self.table.lock();
        change(main);
        table.cores().for_each(|core| change(core));
        table.index.reconsider();
    }

    pub(crate) fn set_max(&self, max: usize) {
        self.table.lock().index.set_max(max);
    }

    pub(crate) fn stats(&self) -> KeyStats {
        let Table { index, overflowed, .. } = &*self.table.lock();
        KeyStats { tracked: index.len() as u64, evicted: index.evicted, overflowed: *overflowed }
    }
}

impl<P: Policy> Home for Keys<P> {
    fn vacated(&self, key: &str) {
        let mut table = self.table.lock();
        if table.index.touch(key).is_none() {
            table.overflow.forget_if_unused(key);
        }
    }

    fn track(&self, key: &str) {
        self.table.lock().track(key);
    }
}
