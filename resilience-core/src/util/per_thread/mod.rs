//! One value for each thread, found by the number of the thread's *seat*.
//!
//! The `thread_local` crate does this too, but takes several dependent loads to find a value, and
//! aborts the process when it is used from a thread-local's destructor.

mod table;

use std::cell::Cell;

use table::{Seats, Table};

use crate::util::sync::Mutex;

const NO_SEAT: usize = usize::MAX;

static SEATS: Seats = Seats(Mutex::new(Vec::new()));

thread_local! {
    /// It has no destructor, so it can always be read, and in one instruction.
    static SEAT: Cell<usize> = const { Cell::new(NO_SEAT) };
    static TENANCY: Tenancy = const { Tenancy };
}

/// Gives the seat back when its thread ends.
struct Tenancy;

impl Drop for Tenancy {
    fn drop(&mut self) {
        SEATS.give_back(SEAT.replace(NO_SEAT));
    }
}

/// Whether this thread's destructors have not begun, as far as ours and tokio's go.
#[inline]
pub(crate) fn is_alive() -> bool {
    SEAT.get() != NO_SEAT || settle()
}

/// Takes a seat until the thread ends, unless it is ending already.
#[cold]
fn settle() -> bool {
    // Destructors run last in, first out, so this puts ours before tokio's.
    let is_ending =
        tokio::runtime::Handle::try_current().is_err_and(|error| error.is_thread_local_destroyed());
    !is_ending && TENANCY.try_with(|_| SEAT.set(SEATS.take())).is_ok()
}

/// One `T` for each thread. A thread that ends leaves its value to the next one that starts, so
/// nothing counted is lost.
#[derive(Default)]
pub(crate) struct PerThread<T>(Table<T>);

impl<T: Default> PerThread<T> {
    /// This thread's value, if it is at hand. [`Self::with`] always finds it.
    #[inline]
    pub(crate) fn at_hand(&self) -> Option<&T> {
        self.0.get_near(SEAT.get())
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
            return write(self.0.get_or_default(SEAT.get()));
        }
        let borrowed = SEATS.take();
        let result = write(self.0.get_or_default(borrowed));
        SEATS.give_back(borrowed);
        result
    }

    #[inline]
    pub(crate) fn for_each(&self, visit: impl FnMut(&T)) {
        self.0.for_each(visit);
    }
}
