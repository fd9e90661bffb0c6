//! How a breaker starts a drill, and applies it to the calls that it has admitted.

use super::breaker::Breaker;
use super::drill::Drill;
use crate::call::gate::Fault;

impl Breaker {
    /// Starts a drill on this key or this whole name in place of any other, or with `None` only ends that.
    pub(crate) fn set_drill(&self, drill: Option<Drill>) {
        self.common.drilling.replace(drill.map(|drill| drill.on(self.key.clone())), &self.reporter);
    }

    #[inline]
    pub(super) fn drill_fault(&self, can_wait: bool) -> Option<Fault> {
        let drilling = &self.common.drilling;
        drilling.is_on().then(|| drilling.draw(self.key.as_ref(), can_wait, &self.reporter))?
    }
}
