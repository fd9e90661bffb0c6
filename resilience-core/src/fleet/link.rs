//! What the fleet's parts inside the policies know of the replica, and how they call its tasks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use tokio::sync::Notify;

use crate::policy::link::Asker;
use crate::util::sync::Mutex;

#[derive(Default)]
pub(super) struct Link {
    /// As last known, this one included.
    replicas: AtomicU32,
    is_connected: AtomicBool,
    has_left: AtomicBool,
    /// Shared breakers that have begun to fail.
    pub(super) breakers: Requests,
    /// Shared rate limits that need tokens, or have something to report.
    pub(super) rate_limits: Requests,
}

impl Link {
    pub(super) fn new(replicas: u32) -> Arc<Self> {
        Arc::new(Self { replicas: replicas.into(), ..Self::default() })
    }

    pub(super) fn replicas(&self) -> u32 {
        self.replicas.load(Relaxed)
    }

    pub(super) fn set_replicas(&self, replicas: u32) {
        self.replicas.store(replicas.max(1), Relaxed);
    }

    pub(super) fn is_connected(&self) -> bool {
        self.is_connected.load(Relaxed) && !self.has_left()
    }

    pub(super) fn set_connected(&self, is_connected: bool) {
        self.is_connected.store(is_connected, Relaxed);
    }

    pub(super) fn has_left(&self) -> bool {
        self.has_left.load(Relaxed)
    }

    pub(super) fn leave(&self) {
        self.has_left.store(true, Relaxed);
    }
}

/// Those that want a task's attention.
#[derive(Default)]
pub(super) struct Requests {
    askers: Mutex<Vec<Asker>>,
    pub(super) arrival: Notify,
}

impl Requests {
    pub(super) fn add(&self, asker: Asker) {
        self.askers.lock().push(asker);
        self.arrival.notify_one();
    }

    /// The buffer stays, so that a call does not allocate.
    pub(super) fn take(&self) -> Vec<Asker> {
        self.askers.lock().drain(..).collect()
    }
}
