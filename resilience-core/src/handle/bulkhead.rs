use std::fmt;
use std::hash::Hash;
use std::ops::Deref;

use super::guard::call_through;
use super::named::Handle;
use crate::call::Call;
use crate::call::context::Priority;
use crate::call::gate::gate;
use crate::outcome::OutcomeKind;
use crate::outcome::error::Unavailable;
use crate::policy::bulkhead::pool::Pool;
use crate::policy::bulkhead::{BulkheadGate, BulkheadSettings, Tenant, names};
use crate::registry::{Lease, Registry};
use crate::settings::{Builder, Count};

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

impl Builder<BulkheadSettings> {
    /// Gives each key the `max` that its calls [compute](crate::guide::reference#computed-settings). Calls
    /// then go through [`for_key`](Handle::for_key) and [`with_max`](Handle::with_max).
    pub fn computed_max(self) -> Self {
        self.keyed().computing(names::Position::max as usize)
    }

    /// Shares the limit among tenants, as `fair = …` does. Calls then go through
    /// [`for_tenant`](Handle::for_tenant).
    pub fn fair(mut self) -> Self {
        self.marks.fair = true;
        self
    }
}

impl Bulkhead {
    /// A handle whose calls give their key this `max`, which can be any integer. A name that does not
    /// [compute](Builder::computed_max) it ignores this.
    #[must_use]
    pub fn with_max(&self, max: impl Count) -> Self {
        self.with_limit(max)
    }

    /// A handle whose calls have this priority at this bulkhead, as `priority = …` says. The calls of
    /// any other handle have the [current](crate::priority::current) priority.
    ///
    /// A priority matters only if calls can queue. Unlike `priority = …`, this does not change the
    /// default of `wait`.
    #[must_use]
    pub fn with_priority(&self, priority: Priority) -> Self {
        Self { priority: Some(priority), ..self.clone() }
    }

    /// A handle whose calls belong to this tenant, as `fair = …` says.
    ///
    /// A name without [`fair`](Builder::fair) ignores the tenant. On a name with it, the calls through
    /// handles that have no tenant count as one further tenant.
    #[must_use]
    pub fn for_tenant(&self, tenant: impl Hash) -> Self {
        let tenant = if self.instance.is_fair { Tenant::of(&tenant) } else { Tenant::NONE };
        Self { tenant, ..self.clone() }
    }

    /// Runs `body` with a permit, after queueing for one as far as `wait` allows.
    ///
    /// # Errors
    ///
    /// The body's error, or the refusal.
    pub fn call<T, E: From<Unavailable>>(
        &self,
        body: impl Future<Output = Result<T, E>>,
    ) -> impl Future<Output = Result<T, E>> {
        call_through((), self.gate(self.core()), body)
    }

    /// Takes a permit, after queueing for one as far as `wait` allows.
    ///
    /// # Errors
    ///
    /// The queue is full, or the wait ran out.
    pub async fn acquire(&self) -> Result<BulkheadPermit, Unavailable> {
        Call::new((), self.gate(self.core.clone()))
            .admit()
            .await
            .map(|call| BulkheadPermit(Some(call)))
    }

    /// Takes a permit without waiting. It needs no runtime.
    ///
    /// # Errors
    ///
    /// None is free.
    pub fn try_acquire(&self) -> Result<BulkheadPermit, Unavailable> {
        Call::new((), self.gate(self.core.clone()))
            .try_admit()
            .map(|call| BulkheadPermit(Some(call)))
    }

    fn gate<P: Deref<Target = Pool>>(&self, pool: P) -> BulkheadGate<P> {
        self.apply_limit();
        gate(pool).ranked(self.priority, self.tenant)
    }
}

#[cfg(feature = "tower")]
impl Bulkhead {
    pub(crate) fn is_fair(&self) -> bool {
        self.instance.is_fair
    }

    /// Adds a use of this name that has a `priority`.
    #[track_caller]
    pub(crate) fn declare_priority(&self) -> Result<(), crate::DeclarationError> {
        let mut builder = Self::builder(self.name());
        (builder.marks.keyed, builder.marks.fair) = (self.instance.is_keyed(), self.is_fair());
        builder.marks.prioritized = true;
        builder.register().map(drop)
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
