//! Stands in for the library's `per_thread`: its own table, with the slots that a model chooses.

use crate::util::sync::slot;
use crate::util::table::SlotTable;

pub(crate) fn is_alive() -> bool {
    true
}

#[derive(Default)]
pub(crate) struct PerThread<T>(SlotTable<T>);

impl<T: Default> PerThread<T> {
    pub(crate) fn at_hand(&self) -> Option<&T> {
        self.0.get_near(slot())
    }

    pub(crate) fn with<R>(&self, write: impl FnOnce(&T) -> R) -> R {
        write(self.0.get_or_default(slot()))
    }

    pub(crate) fn for_each(&self, visit: impl FnMut(&T)) {
        self.0.for_each(visit);
    }
}
