use std::fmt;

use super::guard::call_through;
use super::named::Handle;
use crate::call::Call;
use crate::call::gate::gate;
use crate::outcome::OutcomeKind;
use crate::outcome::error::Unavailable;
use crate::policy::bulkhead::{BulkheadGate, BulkheadSettings};
use crate::registry::{Lease, Registry};

/// A bulkhead. [`bulkhead`](macro@crate::bulkhead) describes how it behaves.
///
/// ```
/// use resilience_core::Bulkhead;
///
/// let exports = Bulkhead::builder("exports").max(1).register()?;
/// let permit = exports.try_acquire()?;
/// assert!(exports.try_acquire().is_err());
/// drop(permit);
/// assert_eq!(exports.snapshot().in_flight, 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type Bulkhead = Handle<BulkheadSettings>;

impl Registry {
    /// The bulkhead of this name.
    pub fn bulkhead(&self, name: &str) -> Option<Bulkhead> {
        self.find(name).map(Handle::of)
    }
}

impl Bulkhead {
    /// Runs `body` with a permit, after queueing for one as far as `wait` allows.
    ///
    /// # Errors
    ///
    /// The body's error, or the refusal.
    pub fn call<T, E: From<Unavailable>>(
        &self,
        body: impl Future<Output = Result<T, E>>,
    ) -> impl Future<Output = Result<T, E>> {
        call_through((), gate(self.core()), body)
    }

    /// Takes a permit, after queueing for one as far as `wait` allows.
    ///
    /// # Errors
    ///
    /// The queue is full, or the wait ran out.
    pub async fn acquire(&self) -> Result<BulkheadPermit, Unavailable> {
        Call::new((), gate(self.core.clone())).admit().await.map(|call| BulkheadPermit(Some(call)))
    }

    /// Takes a permit without waiting. It needs no runtime.
    ///
    /// # Errors
    ///
    /// None is free.
    pub fn try_acquire(&self) -> Result<BulkheadPermit, Unavailable> {
        Call::new((), gate(self.core.clone())).try_admit().map(|call| BulkheadPermit(Some(call)))
    }
}

/// A place in a bulkhead, held until it is dropped. It borrows nothing, so it can live as long as a
/// stream or a response body. An adaptive bulkhead takes the time for which it is held as the call's
/// latency.
#[must_use = "the place is given back when this is dropped"]
pub struct BulkheadPermit(Option<Call<(), BulkheadGate<Lease<BulkheadSettings>>>>);

impl Drop for BulkheadPermit {
    fn drop(&mut self) {
        // A drop is the only way in which it ends, so it is no sign that anyone gave up.
        if let Some(call) = self.0.take() {
            call.report(OutcomeKind::Success, None);
        }
    }
}

impl fmt::Debug for BulkheadPermit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BulkheadPermit").finish_non_exhaustive()
    }
}
