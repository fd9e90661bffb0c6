//! From a request to its priority and its tenant.

use std::hash::Hash;

use super::key::BorrowedKey;
use crate::call::context::Priority;
use crate::outcome::classifier::Unset;
use crate::policy::bulkhead::Tenant;

/// A layer's closures for the priority and the tenant, before it has either.
pub type Unranked = (Unset, Unset);

#[diagnostic::on_unimplemented(message = "this layer's `priority` does not take `&{Request}`")]
pub trait PriorityOf<Request> {
    /// `None` leaves the request the priority of its caller.
    fn priority_of(&self, request: &Request) -> Option<Priority>;
}

impl<Request> PriorityOf<Request> for Unset {
    fn priority_of(&self, _: &Request) -> Option<Priority> {
        None
    }
}

impl<Request, F: Fn(&Request) -> Priority> PriorityOf<Request> for F {
    fn priority_of(&self, request: &Request) -> Option<Priority> {
        Some(self(request))
    }
}

#[diagnostic::on_unimplemented(message = "this layer's `fair` does not take `&{Request}`")]
pub trait TenantOf<Request> {
    fn tenant_of(&self, request: &Request) -> Tenant;
}

impl<Request> TenantOf<Request> for Unset {
    fn tenant_of(&self, _: &Request) -> Tenant {
        Tenant::NONE
    }
}

impl<Request, Name: Hash, F: Fn(&Request) -> Name> TenantOf<Request> for F {
    fn tenant_of(&self, request: &Request) -> Tenant {
        Tenant::of(&self(request))
    }
}

impl<Request, F: Fn(&Request) -> &str> TenantOf<Request> for BorrowedKey<F> {
    fn tenant_of(&self, request: &Request) -> Tenant {
        Tenant::of(self.0(request))
    }
}
