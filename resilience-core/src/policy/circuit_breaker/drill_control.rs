//! How a breaker starts or ends a drill.

use super::breaker::Breaker;
use super::common::Action;
use super::drill::Drill;
use super::signature::Signature;

impl Breaker {
    /// Starts a drill on this key or this whole name in place of any other, or with `None` only ends that.
    /// It does nothing, and says so, if the version is no longer the `expected` one.
    pub(crate) fn set_drill(
        &self,
        drill: Option<Drill>,
        by: Signature,
        expected: Option<u64>,
    ) -> bool {
        let action = if drill.is_some() { Action::StartDrill } else { Action::StopDrill };
        let action = action(by.clone());
        let drill = drill.map(|drill| drill.on(self.key.clone()));
        self.common
            .drilling
            .replace(drill, by, &self.reporter, || self.common.accept(action, expected))
    }
}
