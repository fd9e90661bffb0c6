//! The time that a server spends waiting for a request's body, which is its client's and not its own.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use crate::util::clock;

/// The request's body writes to it, from whichever task reads that, and the call reads it.
#[derive(Default)]
pub struct Upload(Mutex<Waits>);

#[derive(Default)]
struct Waits {
    /// Those that are over.
    total: Duration,
    last_ended: Option<Instant>,
    waiting_since: Option<Instant>,
    is_broken: bool,
}

#[allow(dead_code, reason = "only the layer of a server has uploads")]
impl Upload {
    pub(crate) fn begin_wait(&self) {
        self.waits().waiting_since.get_or_insert_with(clock::now);
    }

    /// Tells whether there was one.
    pub(crate) fn end_wait(&self) -> bool {
        let mut waits = self.waits();
        let Some(since) = waits.waiting_since.take() else { return false };
        let now = clock::now();
        waits.total += now - since;
        waits.last_ended = Some(now);
        true
    }

    /// The rest of the body will never be read, through its client's doing.
    pub(crate) fn break_off(&self) {
        self.waits().is_broken = true;
    }
}

impl Upload {
    /// Whether what goes wrong now may be for want of the body.
    pub(super) fn is_at_fault(&self) -> bool {
        let waits = self.waits();
        waits.is_broken || waits.waiting_since.is_some()
    }

    pub(super) fn has_ended_wait_within(&self, time: Duration) -> bool {
        self.waits().last_ended.is_some_and(|ended| clock::now() - ended < time)
    }

    /// When the server would have begun, had it never waited.
    pub(super) fn own_start(&self, started: Instant) -> Instant {
        let waits = self.waits();
        started + waits.total + waits.waiting_since.map_or(Duration::ZERO, |at| clock::now() - at)
    }

    /// The server and the client each have `after`, as on a chess clock. With one clock for both, a
    /// client could leave the server too little, and have it blamed.
    pub(super) fn deadline(&self, started: Instant, after: Duration) -> Instant {
        let waits = self.waits();
        match waits.waiting_since {
            Some(since) => since + after.saturating_sub(waits.total),
            None => started + waits.total + after,
        }
    }

    fn waits(&self) -> MutexGuard<'_, Waits> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
