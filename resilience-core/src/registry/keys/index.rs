//! The tracked keys in order of use, and which of them may be evicted.
//!
//! Skipping busy keys on every eviction would cost a full scan when all are busy. So a key that
//! reaches the old end of the list and should stay is *parked*, and is not looked at again until it
//! is used, its last call ends, or its deadline passes. Each use of a key pays for few parkings.
//!
//! A rate limit must remember far more keys than are in use. Once it has many, an idle key that was
//! not used recently is *packed*: only the tokens that it has spent are kept, until they expire.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use hashlink::LinkedHashMap;
use tokio::time::Instant;

use super::lease::{KeySlot, Lease, Unlisted};
use super::listed::Listed;
use crate::policy::{Core, Packed, Policy, Retention};
use crate::util::clock;

/// The most keys that one call looks at before it overflows. Later calls go on where it stopped.
const SEARCH: usize = 1024;
/// How long healthy keys go before an ailing one. Without an end, keys that failed once and were
/// never seen again would fill the table.
const AILING: Duration = Duration::from_secs(3600);
/// A table of up to this many keys packs none. It is small anyway, and unpacking a key takes time.
const SMALL: usize = 10_000;
/// How many recently used keys of a larger table are not packed.
const RECENT: usize = 1024;

/// The time, which is read only if a key has a deadline.
type Now = LazyCell<Instant>;

pub(super) struct Index<P: Policy> {
    max: usize,
    pub(super) listed: Listed<P>,
    parked: HashMap<Arc<str>, Parked<P>>,
    deadlines: BTreeSet<(Instant, Arc<str>)>,
    /// The parked keys whose deadline has passed, by [`Parked::order`].
    due: BTreeMap<u64, Arc<str>>,
    /// The parked keys that go when no other can, by the same order.
    ailing: BTreeMap<u64, Arc<str>>,
    parkings: u64,
    /// In the order of their packing, which is roughly the order in which they expire.
    packed: LinkedHashMap<Arc<str>, Packed, std::hash::RandomState>,
    /// The slot of the key that went last, so that the next key need not allocate one.
    pub(super) spare: Option<Arc<KeySlot<P>>>,
    pub(super) evicted: u64,
}

struct Parked<P: Policy> {
    slot: Unlisted<P>,
    reason: ParkReason,
    /// Keys are parked least recently used first.
    order: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ParkReason {
    InUse,
    Held,
    BusyUntil(Instant),
    AilingUntil(Instant),
}

impl ParkReason {
    fn deadline(self) -> Option<Instant> {
        match self {
            Self::InUse | Self::Held => None,
            Self::BusyUntil(deadline) | Self::AilingUntil(deadline) => Some(deadline),
        }
    }
}

impl<P: Policy> Index<P> {
    pub(super) fn new(max: usize) -> Self {
        Self {
            max,
            listed: Listed::new(),
            parked: HashMap::new(),
            deadlines: BTreeSet::new(),
            due: BTreeMap::new(),
            ailing: BTreeMap::new(),
            parkings: 0,
            packed: LinkedHashMap::default(),
            spare: None,
            evicted: 0,
        }
    }

    /// Finds a key and makes it the most recently used.
    pub(super) fn touch(&mut self, key: &str) -> Option<Lease<P>> {
        self.relist(key);
        self.listed.touch(key).map(Lease)
    }

    /// Makes a key the most recently used, if it is parked.
    pub(super) fn relist(&mut self, key: &str) {
        if !self.parked.is_empty()
            && let Some((_, parked)) = self.unpark(key)
        {
            self.listed.push(parked.slot.into_slot());
        }
    }

    pub(super) fn peek(&self, key: &str) -> Option<Arc<P::Core>> {
        self.listed.peek(key).or_else(|| Some(Arc::clone(&self.parked.get(key)?.slot.core)))
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = &KeySlot<P>> {
        self.parked.values().map(|parked| &*parked.slot).chain(self.listed.slots())
    }

    pub(super) fn packed(&self) -> &LinkedHashMap<Arc<str>, Packed, std::hash::RandomState> {
        &self.packed
    }

    /// Takes out a packed key, which the caller inserts again with a whole state.
    pub(super) fn take_packed(&mut self, key: &str) -> Option<(Arc<str>, Packed)> {
        if self.packed.is_empty() { None } else { self.packed.remove_entry(key) }
    }

    pub(super) fn len(&self) -> usize {
        self.listed.len() + self.parked.len() + self.packed.len()
    }

    /// Makes room for one more key, if it can.
    pub(super) fn make_room(&mut self, main: &P::Core) -> bool {
        self.shrink_to(self.max - 1, SEARCH, main)
    }

    pub(super) fn set_max(&mut self, max: usize, main: &P::Core) {
        self.max = max;
        self.shrink_to(max, usize::MAX, main);
    }

    /// Makes room for one more among the recently used keys. It takes two steps, to catch up.
    pub(super) fn pack_oldest(&mut self, main: &P::Core) {
        let is_crowded =
            |index: &Self| index.is_packing() && index.listed.len() + index.due.len() >= RECENT;
        if !is_crowded(self) {
            return;
        }
        let now = &Now::new(clock::now);
        self.collect_due(now, 1);
        for _ in 0..2 {
            self.evict_expired(main, now);
            if is_crowded(self) {
                self.review_oldest(now);
            }
        }
    }

    fn is_packing(&self) -> bool {
        P::Core::CAN_PACK && self.len() > SMALL
    }

    /// Has the keys that were parked for their state looked at afresh, after that was changed.
    pub(super) fn reconsider(&mut self) {
        let idle = self.parked.iter().filter(|(_, parked)| parked.reason != ParkReason::InUse);
        for key in idle.map(|(key, _)| Arc::clone(key)).collect::<Vec<_>>() {
            if let Some((_, parked)) = self.unpark(&key) {
                self.listed.restore(parked.slot.into_slot());
            }
        }
    }

    fn shrink_to(&mut self, len: usize, steps: usize, main: &P::Core) -> bool {
        if self.len() <= len {
            return true;
        }
        let now = &Now::new(clock::now);
        self.collect_due(now, steps);
        for _ in 0..steps {
            if self.len() <= len || !(self.evict_expired(main, now) || self.review_oldest(now)) {
                break;
            }
        }
        self.len() <= len
    }

    /// Evicts the oldest packed key if its tokens have expired, and tells whether it did.
    fn evict_expired(&mut self, main: &P::Core, now: &Now) -> bool {
        let has_expired = self.packed.front().is_some_and(|(_, it)| main.has_expired(it, **now));
        if has_expired {
            self.packed.pop_front();
            self.evicted += 1;
        }
        has_expired
    }

    /// Evicts, packs or parks the oldest key that has a whole state. False if there is none.
    fn review_oldest(&mut self, now: &Now) -> bool {
        let is_crowded = self.is_packing() && self.listed.len() + self.parked.len() >= RECENT;
        let Some((key, oldest)) = self.take_oldest() else { return false };
        let was_ailing = matches!(oldest.reason, ParkReason::AilingUntil(_));
        if let Some(reason) = Self::reason_to_keep(&oldest.slot, now).filter(|_| !was_ailing) {
            let may_pack = is_crowded && matches!(reason, ParkReason::BusyUntil(_));
            let Some(packed) = may_pack.then(|| oldest.slot.core.pack()).flatten() else {
                self.park(key, Parked { reason, ..oldest });
                return true;
            };
            self.packed.insert(key, packed);
        } else {
            self.evicted += 1;
        }
        self.spare = Some(oldest.slot.into_slot());
        true
    }

    fn reason_to_keep(slot: &Unlisted<P>, now: &Now) -> Option<ParkReason> {
        if slot.is_in_use() {
            return Some(ParkReason::InUse);
        }
        match slot.core.retention() {
            Retention::None => None,
            Retention::Ailing => Some(ParkReason::AilingUntil(**now + AILING)),
            Retention::Until(deadline) => Some(ParkReason::BusyUntil(deadline)),
            Retention::Held => Some(ParkReason::Held),
        }
    }

    fn collect_due(&mut self, now: &Now, steps: usize) {
        let most = self.due.len().saturating_add(steps);
        while self.due.len() < most
            && self.deadlines.first().is_some_and(|(deadline, _)| *deadline <= **now)
            && let Some((_, key)) = self.deadlines.pop_first()
        {
            self.due.insert(self.parked[&key].order, key);
        }
    }

    /// The next key to consider. One that is due is older than any listed one.
    fn take_oldest(&mut self) -> Option<(Arc<str>, Parked<P>)> {
        if let Some((_, key)) = self.due.pop_first() {
            return self.unpark(&key);
        }
        if let Some(slot) = self.listed.pop_oldest() {
            self.parkings += 1;
            let (key, slot) = (slot.shared_key(), Unlisted::new(slot));
            return Some((key, Parked { slot, reason: ParkReason::InUse, order: self.parkings }));
        }
        let (_, key) = self.ailing.pop_first()?;
        self.unpark(&key)
    }

    fn park(&mut self, key: Arc<str>, parked: Parked<P>) {
        if let Some(deadline) = parked.reason.deadline() {
            self.deadlines.insert((deadline, Arc::clone(&key)));
        }
        if let ParkReason::AilingUntil(_) = parked.reason {
            self.ailing.insert(parked.order, Arc::clone(&key));
        }
        self.parked.insert(key, parked);
    }

    fn unpark(&mut self, key: &str) -> Option<(Arc<str>, Parked<P>)> {
        let (key, parked) = self.parked.remove_entry(key)?;
        self.due.remove(&parked.order);
        self.ailing.remove(&parked.order);
        if let Some(deadline) = parked.reason.deadline() {
            self.deadlines.remove(&(deadline, Arc::clone(&key)));
        }
        Some((key, parked))
    }
}
