//! What a bulkhead's `priority` and `fair` accept. The traits exist for their compile errors.

use std::hash::Hash;

use crate::call::context::Priority;
use crate::policy::bulkhead::Tenant;

/// The value of `priority = …`.
#[diagnostic::on_unimplemented(
    message = "a `priority` must be a `resilience_core::Priority`, not `{Self}`",
    label = "expected `Priority::Low`, `Priority::Normal`, `Priority::High`, or code that picks one"
)]
pub trait AsPriority {
    /// The priority itself.
    fn priority(&self) -> Priority;
}

#[diagnostic::do_not_recommend]
impl AsPriority for Priority {
    #[inline]
    fn priority(&self) -> Priority {
        *self
    }
}

#[diagnostic::do_not_recommend]
impl AsPriority for &Priority {
    #[inline]
    fn priority(&self) -> Priority {
        **self
    }
}

/// The value of `fair = …`.
#[diagnostic::on_unimplemented(
    message = "`fair` needs a tenant that implements `Hash`, and `{Self}` does not",
    label = "pick an identifier, as in `fair = request.tenant_id`, or add `#[derive(Hash)]` to the type"
)]
pub trait AsTenant {
    /// The tenant of this name.
    fn tenant(&self) -> Tenant;
}

#[diagnostic::do_not_recommend]
impl<T: Hash + ?Sized> AsTenant for T {
    #[inline]
    fn tenant(&self) -> Tenant {
        Tenant::of(self)
    }
}
