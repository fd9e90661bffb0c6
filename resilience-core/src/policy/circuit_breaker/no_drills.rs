//! Stands in for `drill_gate` without the feature `chaos`.

use super::breaker::Breaker;
use crate::call::gate::Fault;

impl Breaker {
    #[inline]
    #[allow(clippy::unused_self, reason = "it has the signature of the real one")]
    pub(super) fn drill_fault(&self, _can_wait: bool) -> Option<Fault> {
        None
    }
}
