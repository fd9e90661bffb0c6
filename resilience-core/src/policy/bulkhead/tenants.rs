//! Counts the running calls of each tenant, for a bulkhead with `fair`.
//!
//! The counts are read only while calls wait, so a healthy call does as little as it can. It writes its
//! tenant into a free [slot](Slots) with one compare-and-swap, and clears the slot with a plain store.
//! A call that finds no free slot, or that has waited, is counted in a [map](Counts) under the pool's
//! lock instead. A tenant's count is the sum of both.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::Ordering::Relaxed;

use hashlink::DefaultHashBuilder;
use once_cell::sync::Lazy;

use crate::util::sync::{AtomicU64, OnceBox, SEARCHED_ATOMICS};

const SLOTS: u8 = SEARCHED_ATOMICS;
/// The bits of a [`Permit`] that hold the number of its slot. They are zero in a [`Tenant`].
const SLOT_BITS: u64 = 0xFF;

/// A tenant, known only by a hash with a random seed. Two tenants with the same hash would share one
/// count, which does no other harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tenant(u64);

impl Tenant {
    /// For the calls of a bulkhead without `fair`, which are not counted.
    pub const NONE: Self = Self(0);
    /// The one tenant of all calls that name none, on a bulkhead with `fair`.
    pub(crate) const UNNAMED: Self = Self(SLOT_BITS + 1);

    /// The tenant that `fair = …` names.
    #[inline]
    pub(crate) fn of<T: Hash + ?Sized>(name: &T) -> Self {
        static HASHER: Lazy<DefaultHashBuilder> = Lazy::new(DefaultHashBuilder::default);
        Self(HASHER.hash_one(name) & !SLOT_BITS | 1 << 63)
    }
}

/// A permit, with its tenant and the place where that is counted. It is one word that is never zero,
/// so a method can lend it to a sibling. It is packed to keep the gate, and so each future, small.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(Rust, packed)]
pub(crate) struct Permit(pub(super) u64);

impl Permit {
    /// A permit of a bulkhead without `fair`.
    pub(crate) const PLAIN: Self = Self::without_slot(Tenant::NONE);

    pub(crate) const fn without_slot(tenant: Tenant) -> Self {
        Self(tenant.0 | SLOTS as u64)
    }

    pub(super) fn tenant(self) -> Tenant {
        Tenant(self.0 & !SLOT_BITS)
    }
}

/// Each slot holds the tenant of one running call, or zero. They are allocated on first use.
pub(super) struct Slots(OnceBox<[AtomicU64; SLOTS as usize]>);

impl Slots {
    pub(super) fn new() -> Self {
        Self(OnceBox::new())
    }

    /// Takes a free slot for a call that is one of `in_flight`.
    #[inline]
    pub(super) fn occupy(&self, tenant: Tenant, in_flight: u64) -> Option<Permit> {
        let first = u8::try_from(in_flight).ok().filter(|&calls| calls <= SLOTS)?;
        let slots = self.0.get_or_init(|| Box::new(std::array::from_fn(|_| AtomicU64::new(0))));
        // Calls that start together begin their search at different slots.
        let number = (first..first + SLOTS).map(|number| number % SLOTS).find(|&number| {
            let slot = &slots[usize::from(number)];
            slot.load(Relaxed) == 0 && slot.compare_exchange(0, tenant.0, Relaxed, Relaxed).is_ok()
        })?;
        Some(Permit(tenant.0 | u64::from(number)))
    }

    /// Clears the permit's slot, and tells whether it had one.
    #[inline]
    pub(super) fn vacate(&self, permit: Permit) -> bool {
        let slot = self.0.get().and_then(|slots| slots.get((permit.0 & SLOT_BITS) as usize));
        slot.inspect(|slot| slot.store(0, Relaxed)).is_some()
    }

    /// The tenant of each call that has a slot.
    pub(super) fn tenants(&self) -> impl Iterator<Item = Tenant> {
        let slots = self.0.get().into_iter().flatten();
        slots.map(|slot| Tenant(slot.load(Relaxed))).filter(|&tenant| tenant != Tenant::NONE)
    }

    pub(super) fn count(&self, tenant: Tenant) -> u64 {
        let slots = self.0.get().into_iter().flatten();
        slots.filter(|slot| slot.load(Relaxed) == tenant.0).count() as u64
    }
}

/// The running calls that have no slot. A tenant is kept only while it has one.
#[derive(Default)]
pub(super) struct Counts(HashMap<Tenant, u64, DefaultHashBuilder>);

impl Counts {
    pub(super) fn add(&mut self, tenant: Tenant) {
        *self.0.entry(tenant).or_default() += 1;
    }

    pub(super) fn remove(&mut self, tenant: Tenant) {
        /// The map keeps room for this many tenants, so that ordinary traffic allocates nothing.
        const SPARE: usize = 128;

        let Entry::Occupied(mut calls) = self.0.entry(tenant) else { return };
        *calls.get_mut() -= 1;
        if *calls.get() == 0 {
            calls.remove();
        }
        let enough = SPARE.max(2 * self.0.len());
        if self.0.capacity() > 4 * enough {
            self.0.shrink_to(enough);
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (Tenant, u64)> {
        self.0.iter().map(|(&tenant, &calls)| (tenant, calls))
    }

    pub(super) fn count(&self, tenant: Tenant) -> u64 {
        self.0.get(&tenant).copied().unwrap_or(0)
    }
}
