//! Keeps one value for each thread. A thread takes a numbered *thread slot* at its first use, and the
//! number indexes a table.
//!
//! The `thread_local` crate does this too. But it takes several dependent loads to find a value, and it
//! aborts the process when it is used from a thread-local's destructor.

mod table;

use std::cell::Cell;

use table::{SlotTable, ThreadSlots};

use crate::util::sync::Mutex;

const NO_SLOT: usize = usize::MAX;

static SLOTS: ThreadSlots = ThreadSlots(Mutex::new(Vec::new()));

thread_local! {
    /// It has no destructor, so it can always be read, and in one instruction.
    static SLOT: Cell<usize> = const { Cell::new(NO_SLOT) };
    static SLOT_GUARD: SlotGuard = const { SlotGuard };
}

/// Gives the slot back when its thread ends.
struct SlotGuard;

impl Drop for SlotGuard {
    fn drop(&mut self) {
        SLOTS.give_back(SLOT.replace(NO_SLOT));
    }
}

/// Whether this thread's destructors have not begun, as far as ours and tokio's go.
#[inline]
pub(crate) fn is_alive() -> bool {
    SLOT.get() != NO_SLOT || take_slot()
}

/// Takes a slot until the thread ends, unless it is ending already.
#[cold]
fn take_slot() -> bool {
    // Destructors run last in, first out, so this puts ours before tokio's.
    let is_ending =
        tokio::runtime::Handle::try_current().is_err_and(|error| error.is_thread_local_destroyed());
    !is_ending && SLOT_GUARD.try_with(|_| SLOT.set(SLOTS.take())).is_ok()
}

/// One `T` for each thread. A thread that ends leaves its value to the next one that starts, so
/// nothing counted is lost.
#[derive(Default)]
pub(crate) struct PerThread<T>(SlotTable<T>);

impl<T: Default> PerThread<T> {
    /// This thread's value, if it is at hand. [`Self::with`] always finds it.
    #[inline]
    pub(crate) fn at_hand(&self) -> Option<&T> {
        self.0.get_near(SLOT.get())
    }

    /// Gives `write` a value that no other thread is given meanwhile.
    #[inline]
    pub(crate) fn with<R>(&self, write: impl FnOnce(&T) -> R) -> R {
        match self.at_hand() {
            Some(value) => write(value),
            None => self.with_any(write),
        }
    }

    #[cold]
    fn with_any<R>(&self, write: impl FnOnce(&T) -> R) -> R {
        if is_alive() {
            return write(self.0.get_or_default(SLOT.get()));
        }
        let borrowed = SLOTS.take();
        let result = write(self.0.get_or_default(borrowed));
        SLOTS.give_back(borrowed);
        result
    }

    #[inline]
    pub(crate) fn for_each(&self, visit: impl FnMut(&T)) {
        self.0.for_each(visit);
    }
}
