//! Keeps the recent changes that a snapshot shows. When the list is full, a name with many changes loses
//! its oldest first.

use std::collections::{BTreeMap, VecDeque};

use super::record::{Event, EventKind};
use crate::policy::circuit_breaker::state::{Reason, State};
use crate::policy::kind::PolicyKind;

/// How many state and setting changes are kept for snapshots.
const HISTORY: usize = 200;
/// A name with more changes than this makes room for new ones before any other name does.
const FAIR_SHARE: usize = 20;

/// Keeps a registry's state and setting changes in a way of its own.
pub(crate) trait ChangeLog: Send + Sync + 'static {
    /// Called in the order of the changes and under a lock, so it must only store.
    fn record(&self, change: &Event);
}

/// The changes for people to read: neither a long outage nor a storm of keys pushes out the rest.
#[derive(Debug, Default)]
pub(super) struct RecentChanges(VecDeque<Event>);

impl RecentChanges {
    /// Oldest first.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Event> {
        self.0.iter()
    }

    pub(super) fn record(&mut self, change: Event) {
        if matches!(change.kind, EventKind::StateChanged { reason: Reason::CooldownOver, .. }) {
            self.forget_probing(&change);
        }
        if self.0.len() == HISTORY {
            self.make_room();
        }
        self.0.push_back(change);
    }

    /// Forgets a breaker's earlier rounds of probes, except for those that found a new cause.
    fn forget_probing(&mut self, of: &Event) {
        let mut cause = None;
        self.0.retain(|old| match old.kind {
            EventKind::StateChanged { trouble, .. } if old.name == of.name && old.key == of.key => {
                let is_new_cause = trouble.is_some() && trouble != cause;
                cause = trouble.or(cause);
                is_new_cause || !old.is_probing()
            }
            _ => true,
        });
    }

    fn make_room(&mut self) {
        let mut shares = BTreeMap::<_, usize>::new();
        for change in &self.0 {
            *shares.entry(change.source()).or_default() += 1;
        }
        let crowding = self.0.iter().position(|old| shares[&old.source()] > FAIR_SHARE);
        self.0.remove(crowding.unwrap_or(0));
    }
}

impl Event {
    /// Whether it is the start of a round of probes, or its failure. A suspected hang is
    /// neither: it began the outage.
    fn is_probing(&self) -> bool {
        matches!(
            self.kind,
            EventKind::StateChanged { reason: Reason::CooldownOver, .. }
                | EventKind::StateChanged { from: State::HalfOpen, to: State::Open, .. }
        )
    }

    /// A name's keys are one source, apart from what happens to the name as a whole.
    fn source(&self) -> (PolicyKind, &'static str, bool) {
        (self.policy, self.name, self.key.is_some())
    }
}
