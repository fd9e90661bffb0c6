//! Sends one instance's events to subscribers and to the log.
//!
//! Both run the user's code, so no lock may be held. A change of state is therefore *posted* to an outbox
//! under the policy's lock, which fixes its order, and *flushed* after the lock is released.

mod log;
pub(crate) mod trace;

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use log::{FailureText, Limit, Logger};
use tokio::sync::Notify;

use crate::observe::event::{Bus, Event, EventKind};
use crate::outcome::error::{Origins, Unavailable, UnavailableKind};
use crate::outcome::failure_text::ErrorText;
use crate::policy::kind::PolicyKind;
use crate::policy::link::{Asker, Link};
use crate::util::clock::Nanos;
use crate::util::sync::Mutex;

/// The voice of one name, shared by all its keys.
pub struct Reporter {
    logger: Logger,
    pub(crate) origins: Origins,
    bus: Arc<Bus>,
    outbox: Mutex<Outbox>,
    changed: Notify,
}

/// Changes in the order in which they happened. One thread at a time sends them, with no lock held.
#[derive(Default)]
struct Outbox {
    changes: VecDeque<Posted>,
    has_sender: bool,
}

struct Posted {
    key: Option<Arc<str>>,
    kind: EventKind,
    error: Option<Arc<str>>,
}

impl Reporter {
    pub(crate) fn new(policy: PolicyKind, name: &'static str, bus: Arc<Bus>) -> Self {
        Self {
            logger: Logger::new(policy, name),
            origins: Origins::of(name),
            bus,
            outbox: Mutex::default(),
            changed: Notify::new(),
        }
    }

    #[inline]
    pub(crate) fn name(&self) -> &'static str {
        self.logger.name
    }

    pub(crate) fn link(&self) -> &Link {
        &self.bus.link
    }

    /// Who this is to the fleet.
    pub(crate) fn asker(&self, key: Option<&Arc<str>>) -> Asker {
        Asker { name: self.name(), key: key.cloned() }
    }

    /// Announces a refusal, and makes its error.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn refuse(
        &self,
        key: Option<&Arc<str>>,
        kind: UnavailableKind,
        retry_after: Option<Nanos>,
    ) -> Unavailable {
        // It owns nothing, but its drop would not be compiled away.
        if self.has_audience(&ManuallyDrop::new(EventKind::Refused(kind))) {
            self.emit_refusal(key, kind);
        }
        self.origins.error(kind, retry_after)
    }

    #[inline(never)]
    fn emit_refusal(&self, key: Option<&Arc<str>>, kind: UnavailableKind) {
        self.emit(key, &EventKind::Refused(kind));
    }

    /// For events that most calls of an outage make, and that nobody may care to hear of.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn has_audience(&self, kind: &EventKind) -> bool {
        self.bus.has_subscribers() || Logger::tells_of(kind)
    }

    /// Runs subscribers' wakers and the `tracing` subscriber, so no lock may be held.
    pub(crate) fn emit(&self, key: Option<&Arc<str>>, kind: &EventKind) {
        self.publish(key, kind, &|| None);
        self.logger.log(key.map(|key| &**key), kind, &|| None, None);
    }

    /// Announces that the setting `limit` has cut a call short, and makes its error. A timeout has no keys
    /// of its own, so the call's `key` is only for the log.
    pub(crate) fn time_out(
        &self,
        key: Option<&str>,
        limit: &'static str,
        length: Option<Duration>,
    ) -> Unavailable {
        let kind = EventKind::Refused(UnavailableKind::TimedOut);
        self.publish(None, &kind, &|| None);
        self.logger.log(key, &kind, &|| None, Some(Limit { name: limit, length }));
        self.origins.error(UnavailableKind::TimedOut, None)
    }

    /// [`Self::emit`] with a failure's text for the log alone. It is for events that most calls of an
    /// outage make, where a subscriber must not cost each call an allocation.
    pub(crate) fn emit_caused(&self, kind: &EventKind, cause: &dyn Fn() -> Option<String>) {
        self.publish(None, kind, &|| None);
        self.logger.log(None, kind, &|| cause().map(Arc::from), None);
    }

    /// Runs the `tracing` subscriber, so no lock may be held.
    pub(crate) fn warn_of_overflow(&self) {
        self.logger.warn_of_overflow();
    }

    /// Logs the move of an adaptive limit. Runs the `tracing` subscriber, so no lock may be held.
    pub(crate) fn log_limit(&self, key: Option<&str>, limit: u64, cause: &'static str) {
        self.logger.log_limit(key, limit, cause);
    }

    /// The same as [`Self::emit`] with a failure's text, which is made once, and only if
    /// somebody gets it.
    pub(crate) fn emit_failure(&self, kind: &EventKind, error: ErrorText<'_>) {
        let text = OnceCell::new();
        let error = || Some(Arc::clone(text.get_or_init(|| Arc::from(error()))));
        self.publish(None, kind, &error);
        self.logger.log(None, kind, &error, None);
    }

    /// Queues a change for [`Self::flush`]. Call it under the lock that orders the changes.
    pub(crate) fn post(&self, key: Option<&Arc<str>>, kind: EventKind, error: Option<Arc<str>>) {
        self.outbox.lock().changes.push_back(Posted { key: key.cloned(), kind, error });
    }

    /// Emits what was posted, unless a thread is at that already and so will.
    pub(crate) fn flush(&self) {
        /// If the `tracing` subscriber panics, the other subscribers still get the rest.
        struct Sender<'a>(&'a Reporter);
        impl Drop for Sender<'_> {
            fn drop(&mut self) {
                while let Some(Posted { key, kind, error }) = self.0.next_to_send() {
                    self.0.publish(key.as_ref(), &kind, &|| error.clone());
                }
            }
        }

        self.changed.notify_waiters();
        if std::mem::replace(&mut self.outbox.lock().has_sender, true) {
            return;
        }
        let on_panic = Sender(self);
        while let Some(Posted { key, kind, error }) = self.next_to_send() {
            let error = || error.clone();
            self.publish(key.as_ref(), &kind, &error);
            self.logger.log(key.as_deref(), &kind, &error, None);
        }
        std::mem::forget(on_panic);
    }

    /// Ends at the first [`Self::flush`] after this call.
    pub(crate) fn next_change(&self) -> impl Future<Output = ()> {
        self.changed.notified()
    }

    fn next_to_send(&self) -> Option<Posted> {
        let mut outbox = self.outbox.lock();
        let next = outbox.changes.pop_front();
        outbox.has_sender = next.is_some();
        next
    }

    fn publish(&self, key: Option<&Arc<str>>, kind: &EventKind, error: FailureText<'_>) {
        self.bus.publish(kind, || Event {
            policy: self.logger.policy,
            name: self.name(),
            key: key.cloned(),
            time: SystemTime::now(),
            kind: kind.clone(),
            error: error(),
        });
    }
}
