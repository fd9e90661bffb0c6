//! How a breaker starts a drill, and applies it to the calls that it has admitted.

use super::breaker::Breaker;
use super::drill::Drill;
use crate::call::gate::Fault;

impl Breaker {
    /// Starts a drill on the whole name in place of any other, or with `None` only ends that.
    pub(crate) fn set_drill(&self, drill: Option<Drill>) {
        self.common.drilling.replace(drill, &self.reporter);
    }

    #[inline]
    pub(super) fn drill_fault(&self, can_wait: bool) -> Option<Fault> {
        let drilling = &self.common.drilling;
        drilling.is_on().then(|| drilling.draw(can_wait, &self.reporter))?
    }
}
