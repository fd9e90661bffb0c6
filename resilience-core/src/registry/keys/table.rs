//! Finds a key's state: among the tracked keys, or else in the overflow.

use std::sync::{Arc, Weak};

use super::index::Index;
use super::lease::{Home, KeySlot, Lease};
use super::listed::Lookup;
use super::overflow::Overflow;
use super::text;
use crate::observe::reporter::Reporter;
use crate::policy::{Core, Packed, Policy};
use crate::util::sync::Mutex;

/// How a keyed instance uses its `max_keys`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeyStats {
    /// The keys that have a state of their own.
    pub tracked: u64,
    /// All keys that were forgotten, as they had been idle the longest.
    pub evicted: u64,
    /// All calls that used the overflow, because no key could be evicted. A bulkhead has none.
    pub overflowed: u64,
}

pub(crate) struct Keys<P: Policy> {
    lookup: Arc<Lookup<P>>,
    reporter: Arc<Reporter>,
    table: Mutex<KeyTable<P>>,
}

/// A key that has a lease is in the index or in the overflow, never in both.
struct KeyTable<P: Policy> {
    index: Index<P>,
    overflow: Overflow<P>,
    overflowed: u64,
    /// The keys with counters of their own. These leases keep them from being evicted.
    labelled: Vec<Lease<P>>,
    max_labels: usize,
}

impl<P: Policy> KeyTable<P> {
    fn track(&mut self, key: &str) {
        if let Some(slot) = self.overflow.take(key) {
            self.index.listed.push(slot);
        }
    }

    fn cores(&self) -> impl Iterator<Item = &Arc<P::Core>> {
        self.index.slots().map(|slot| &slot.core).chain(self.overflow.cores())
    }
}

impl<P: Policy> Keys<P> {
    /// Room for `max` keys. Under a rate limit, further keys are spread over so many `shares`.
    pub(crate) fn new(max: usize, shares: u64, reporter: Arc<Reporter>) -> Self {
        let table = KeyTable {
            index: Index::new(max),
            overflow: Overflow::new(shares),
            overflowed: 0,
            labelled: Vec::new(),
            max_labels: 0,
        };
        Self { lookup: Arc::clone(&table.index.listed.lookup), reporter, table: Mutex::new(table) }
    }

    /// The key's state, made after `main` if it is new.
    pub(crate) fn lease(self: &Arc<Self>, key: &str, main: &P::Core) -> Lease<P> {
        text::with_bounded(key, |key| {
            self.lookup.touch(key).unwrap_or_else(|| self.lease_unlisted(key, main))
        })
    }

    #[cold]
    fn lease_unlisted(self: &Arc<Self>, key: &str, main: &P::Core) -> Lease<P> {
        let mut table = self.table.lock();
        if let Some(lease) = table.index.touch(key) {
            return lease;
        }
        let overflowed = table.overflowed;
        let lease = self.lease_without_slot(&mut table, key, main);
        if table.overflowed > overflowed {
            drop(table);
            self.reporter.warn_of_overflow();
        }
        lease
    }

    fn lease_without_slot(
        self: &Arc<Self>,
        table: &mut KeyTable<P>,
        key: &str,
        main: &P::Core,
    ) -> Lease<P> {
        if let Some((key, packed)) = table.index.take_packed(key) {
            return self.insert(table, unpacked::<P>(main, &key, packed), key, main);
        }
        if let Some(lease) = table.overflow.lease_guest(key) {
            if table.overflow.guests_can_leave() && table.index.make_room(main) {
                table.track(key);
            } else {
                table.overflowed += 1;
            }
            return lease;
        }
        let key: Arc<str> = key.into();
        if !table.index.make_room(main) && P::Core::CAN_OVERFLOW {
            table.overflowed += 1;
            return table.overflow.admit(key, main, self.home());
        }
        let mut core = main.for_key(&key);
        if let Some(shared) = table.overflow.share_of(&key) {
            core.inherit(shared);
        }
        let is_labelled = table.labelled.len() < table.max_labels;
        if is_labelled {
            core.label();
        }
        let lease = self.insert(table, core, key, main);
        table.labelled.extend(is_labelled.then(|| lease.clone()));
        lease
    }

    fn insert(
        self: &Arc<Self>,
        KeyTable { index, .. }: &mut KeyTable<P>,
        core: P::Core,
        key: Arc<str>,
        main: &P::Core,
    ) -> Lease<P> {
        index.pack_oldest(main);
        let slot = KeySlot::reusing(index.spare.take(), core, key, || self.home());
        let lease = Lease::of(&slot);
        index.listed.push(slot);
        lease
    }

    fn home(self: &Arc<Self>) -> Weak<Self> {
        Arc::downgrade(self)
    }

    /// A tracked key's state. That of a packed key is a copy.
    pub(crate) fn peek(&self, key: &str, main: &P::Core) -> Option<Arc<P::Core>> {
        text::with_bounded(key, |key| {
            let KeyTable { index, .. } = &*self.table.lock();
            index.peek(key).or_else(|| {
                let (key, packed) = index.packed().get_key_value(key)?;
                Some(Arc::new(unpacked::<P>(main, key, packed.clone())))
            })
        })
    }

    /// Reads every tracked key's state, with no lock held.
    pub(crate) fn read_all<R>(
        &self,
        main: &P::Core,
        read: impl Fn(&P::Core) -> R,
    ) -> Vec<(String, R)> {
        let table = self.table.lock();
        let slots: Vec<_> =
            table.index.slots().map(|slot| (slot.shared_key(), Arc::clone(&slot.core))).collect();
        let packed: Vec<_> =
            table.index.packed().iter().map(|(key, it)| (Arc::clone(key), it.clone())).collect();
        drop(table);
        let whole = slots.iter().map(|(key, core)| (key.to_string(), read(core)));
        let packed = (packed.into_iter())
            .map(|(key, packed)| (key.to_string(), read(&unpacked::<P>(main, &key, packed))));
        whole.chain(packed).collect()
    }

    /// Every state that is not packed, those of the overflow too.
    pub(crate) fn cores(&self) -> Vec<Arc<P::Core>> {
        self.table.lock().cores().cloned().collect()
    }

    pub(crate) fn change_all(&self, main: &P::Core, mut change: impl FnMut(&P::Core)) {
        let mut table = self.table.lock();
        change(main);
        table.cores().for_each(|core| change(core));
        table.index.reconsider();
    }

    pub(crate) fn set_max(&self, max: usize, main: &P::Core) {
        self.table.lock().index.set_max(max, main);
    }

    /// From now on, new keys get a label until so many have one.
    pub(crate) fn set_max_labels(&self, max: usize) {
        self.table.lock().max_labels = max;
    }

    pub(crate) fn labelled(&self) -> Vec<Lease<P>> {
        let table = self.table.lock();
        table.labelled.iter().take(table.max_labels).cloned().collect()
    }

    pub(crate) fn stats(&self) -> KeyStats {
        let KeyTable { index, overflowed, .. } = &*self.table.lock();
        KeyStats { tracked: index.len() as u64, evicted: index.evicted, overflowed: *overflowed }
    }
}

fn unpacked<P: Policy>(main: &P::Core, key: &Arc<str>, packed: Packed) -> P::Core {
    let mut core = main.for_key(key);
    core.unpack(packed);
    core
}

impl<P: Policy> Home for Keys<P> {
    fn vacated(&self, key: &str) {
        let mut table = self.table.lock();
        if !table.overflow.note_vacated(key) {
            table.index.relist(key);
        }
    }

    fn track(&self, key: &str) {
        self.table.lock().track(key);
    }
}
