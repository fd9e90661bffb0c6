//! Carries a registry's events to its subscribers, through a broadcast channel. Changes of state or
//! settings are also kept apart, so that a flood of refusals cannot push them out.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use once_cell::sync::OnceCell;
use tokio::sync::broadcast::{self, error::RecvError, error::TryRecvError};

use super::changes::{ChangeLog, RecentChanges};
use super::record::{Event, EventKind};
use crate::policy::link::Link;
use crate::util::sync::Mutex;

/// How far a subscriber may fall behind before it loses events.
const BACKLOG: usize = 1024;

/// The events of a registry, from the moment of [`subscribe`](crate::Registry::subscribe).
///
/// A subscriber never holds up a call. One that falls 1,024 events behind loses the oldest.
#[derive(Debug)]
pub struct Events {
    receiver: broadcast::Receiver<Event>,
    bus: Arc<Bus>,
}

impl Events {
    /// Waits for the next event.
    ///
    /// # Errors
    ///
    /// [`Lagged`] when events were lost. The next call goes on with the oldest that was kept.
    pub async fn recv(&mut self) -> Result<Event, Lagged> {
        self.receiver.recv().await.map_err(|error| match error {
            RecvError::Lagged(missed) => Lagged { missed },
            RecvError::Closed => unreachable!("a subscriber keeps its bus alive"),
        })
    }

    /// The next event, if one is waiting.
    ///
    /// # Errors
    ///
    /// As for [`recv`](Self::recv).
    pub fn try_recv(&mut self) -> Result<Option<Event>, Lagged> {
        match self.receiver.try_recv() {
            Ok(event) => Ok(Some(event)),
            Err(TryRecvError::Lagged(missed)) => Err(Lagged { missed }),
            Err(TryRecvError::Empty | TryRecvError::Closed) => Ok(None),
        }
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        self.bus.subscribers.fetch_sub(1, Relaxed);
    }
}

/// A subscriber fell behind and lost events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lagged {
    /// How many were lost.
    pub missed: u64,
}

impl fmt::Display for Lagged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the subscriber fell behind and lost {} events", self.missed)
    }
}

impl std::error::Error for Lagged {}

/// Carries one registry's events.
#[derive(Debug, Default)]
pub struct Bus {
    sender: OnceCell<broadcast::Sender<Event>>,
    /// Counted here because asking the channel takes its lock.
    subscribers: AtomicUsize,
    /// Apart from the channel, where the refusals of an outage would push out its cause.
    changes: Mutex<Changes>,
    /// Here because every policy of the registry has the bus.
    pub(crate) link: Link,
}

#[derive(Debug, Default)]
struct Changes {
    recent: RecentChanges,
    logs: Vec<Weak<dyn ChangeLog>>,
}

impl Bus {
    pub(crate) fn subscribe(self: &Arc<Self>) -> Events {
        let receiver = self.sender.get_or_init(|| broadcast::Sender::new(BACKLOG)).subscribe();
        self.subscribers.fetch_add(1, Relaxed);
        Events { receiver, bus: Arc::clone(self) }
    }

    /// Gives `log` the recent changes, and every later one for as long as it lives. Unlike a
    /// subscriber, it costs a refusal nothing.
    #[allow(dead_code, reason = "only some features keep a log")]
    pub(crate) fn attach(&self, log: &Arc<impl ChangeLog>) {
        let mut changes = self.changes.lock();
        changes.recent.iter().for_each(|change| log.record(change));
        changes.logs.push(Arc::downgrade(log) as _);
    }

    pub(crate) fn recent_changes(&self) -> Vec<Event> {
        self.changes.lock().recent.iter().cloned().collect()
    }

    #[inline]
    pub(crate) fn has_subscribers(&self) -> bool {
        self.subscribers.load(Relaxed) > 0
    }

    pub(crate) fn publish(&self, kind: &EventKind, event: impl Fn() -> Event) {
        if kind.is_change() {
            let mut changes = self.changes.lock();
            // Stamped under the lock, so that the order is that of the times.
            let change = event();
            changes.logs.retain(|log| log.upgrade().map(|log| log.record(&change)).is_some());
            changes.recent.record(change);
        }
        if self.has_subscribers()
            && let Some(sender) = self.sender.get()
        {
            // Fails only if the last subscriber has just left.
            let _ = sender.send(event());
        }
    }
}
