//! Values by slot, and the slots that are free.
//!
//! A slot has one thread at a time, so that thread can count with a plain load and store. Slots pass
//! from one thread to the next through a lock, which shows the next all that the last has counted.

use std::sync::atomic::Ordering::Relaxed;

use crate::util::sync::{AtomicUsize, Mutex, OnceBox};

/// The slots of one block. Each further block costs its threads one more load.
const BLOCK: usize = 64;

/// Whether each slot is taken.
pub(crate) struct ThreadSlots(pub(crate) Mutex<Vec<bool>>);

impl ThreadSlots {
    /// Takes the lowest free slot, so that memory follows the most threads alive at once.
    pub(crate) fn take(&self) -> usize {
        let mut taken = self.0.lock();
        let slot = taken.iter().position(|taken| !taken).unwrap_or_else(|| {
            taken.push(false);
            taken.len() - 1
        });
        taken[slot] = true;
        slot
    }

    pub(crate) fn give_back(&self, slot: usize) {
        self.0.lock()[slot] = false;
    }
}

/// Keeps two threads from writing to one cache line.
#[derive(Default)]
#[repr(align(64))]
struct Padded<T>(T);

/// One `T` for each slot, made on first use.
pub(crate) struct SlotTable<T> {
    values: [OnceBox<Padded<T>>; BLOCK],
    /// No later slot of this block has a value.
    end: AtomicUsize,
    next: OnceBox<Self>,
}

impl<T> Default for SlotTable<T> {
    fn default() -> Self {
        let values = std::array::from_fn(|_| OnceBox::new());
        Self { values, end: AtomicUsize::new(0), next: OnceBox::new() }
    }
}

impl<T: Default> SlotTable<T> {
    /// The value of a slot in the first block, if it has been made.
    #[inline]
    pub(crate) fn get_near(&self, slot: usize) -> Option<&T> {
        Some(&self.values.get(slot)?.get()?.0)
    }

    pub(crate) fn get_or_default(&self, slot: usize) -> &T {
        let Some(value) = self.values.get(slot) else {
            return self.next.get_or_init(Box::default).get_or_default(slot - BLOCK);
        };
        let make = || {
            self.end.fetch_max(slot + 1, Relaxed);
            Box::default()
        };
        &value.get_or_init(make).0
    }

    #[inline]
    pub(crate) fn for_each(&self, mut visit: impl FnMut(&T)) {
        let mut next = Some(self);
        while let Some(block) = next {
            for value in block.values.iter().take(block.end.load(Relaxed)) {
                if let Some(value) = value.get() {
                    visit(&value.0);
                }
            }
            next = block.next.get();
        }
    }
}
