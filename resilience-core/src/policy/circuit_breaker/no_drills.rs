//! Stands in for `drilling` without the feature `chaos`.
#![allow(clippy::unused_self, reason = "these have the signatures of the real ones")]

use std::sync::Arc;

use super::stats::CircuitBreakerStats;
use crate::call::gate::Fault;
use crate::observe::reporter::Reporter;

#[derive(Default)]
pub(super) struct Drilling(());

impl Drilling {
    #[inline]
    pub(super) fn fault(&self, _: Option<&Arc<str>>, _: bool, _: &Reporter) -> Option<Fault> {
        None
    }

    pub(super) fn add_to(&self, _: &mut CircuitBreakerStats, _: &Reporter) {}
}
