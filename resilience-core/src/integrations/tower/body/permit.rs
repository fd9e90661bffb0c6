//! The permit of a response's body, which comes back even if nobody reads that.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep_until};

use crate::BulkheadSettings;
use crate::policy::bulkhead::tenants::Permit;
use crate::registry::Lease;
use crate::util::clock;

/// A permit that has left its call.
pub(super) struct BodyPermit(pub(super) Lease<BulkheadSettings>, pub(super) Permit);

impl Drop for BodyPermit {
    fn drop(&mut self) {
        self.0.release(self.1);
    }
}

/// A body that is not polled can set no timer, so a task keeps the time.
pub(super) struct Loan {
    terms: Arc<Terms>,
    collector: AbortHandle,
}

struct Terms {
    idle: Duration,
    state: Mutex<(Instant, Option<BodyPermit>)>,
}

impl Loan {
    /// It lapses when it has not been [renewed](Self::renew) for `idle`.
    pub(super) fn new(permit: BodyPermit, idle: Duration) -> Self {
        let terms = Arc::new(Terms { idle, state: Mutex::new((clock::now(), Some(permit))) });
        let collector = tokio::spawn(Arc::clone(&terms).collect()).abort_handle();
        Self { terms, collector }
    }

    pub(super) fn renew(&self) {
        self.terms.state().0 = clock::now();
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.collector.abort();
        self.terms.release();
    }
}

impl Terms {
    async fn collect(self: Arc<Self>) {
        loop {
            let due = self.state().0 + self.idle;
            if due <= clock::now() {
                return self.release();
            }
            sleep_until(due).await;
        }
    }

    fn release(&self) {
        // Outside the lock, as it wakes the next in line.
        let permit = self.state().1.take();
        drop(permit);
    }

    fn state(&self) -> MutexGuard<'_, (Instant, Option<BodyPermit>)> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
