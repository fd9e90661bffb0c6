//! Keeps the latest changes, with none left out. They are numbered, so that an event stream can resume.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::SystemTime;

use super::time::since_epoch;
use crate::observe::event::{ChangeLog, Event};
use crate::registry::Registry;
use crate::util::sync::Mutex;

const KEPT: usize = 200;

pub(super) type ChangeId = u128;

pub(super) struct Journal {
    /// The id before the first change's. It is a time in nanoseconds, so that an id from another
    /// process is not taken for one of ours.
    origin: ChangeId,
    changes: Mutex<VecDeque<(ChangeId, Event)>>,
}

/// What a client has yet to be sent.
pub(super) struct Unsent {
    pub(super) changes: Vec<(ChangeId, Event)>,
    /// After a gap, the least number of changes that it held.
    pub(super) missed: Option<u128>,
}

impl Journal {
    pub(super) fn of(registry: &Registry) -> Arc<Self> {
        let origin = since_epoch(SystemTime::now()).as_nanos();
        let journal = Arc::new(Self { origin, changes: Mutex::default() });
        registry.bus().attach(&journal);
        journal
    }

    pub(super) fn latest(&self) -> ChangeId {
        self.last_of(&self.changes.lock())
    }

    /// The changes after `sent`, which moves on to the last of them.
    pub(super) fn take_after(&self, sent: &mut ChangeId) -> Unsent {
        let changes = self.changes.lock();
        let latest = self.last_of(&changes);
        let sent = std::mem::replace(sent, latest);
        if !(self.origin..=latest).contains(&sent) {
            return Unsent { changes: changes.iter().cloned().collect(), missed: Some(0) };
        }
        let changes: Vec<_> = changes.iter().filter(|(id, _)| *id > sent).cloned().collect();
        let missed = latest - sent - changes.len() as u128;
        Unsent { changes, missed: (missed > 0).then_some(missed) }
    }

    fn last_of(&self, changes: &VecDeque<(ChangeId, Event)>) -> ChangeId {
        changes.back().map_or(self.origin, |&(id, _)| id)
    }
}

impl ChangeLog for Journal {
    fn record(&self, change: &Event) {
        let mut changes = self.changes.lock();
        let id = self.last_of(&changes) + 1;
        if changes.len() == KEPT {
            changes.pop_front();
        }
        changes.push_back((id, change.clone()));
    }
}
