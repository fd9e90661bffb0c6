//! Hands an instance the settings that a call has computed.

use std::time::Duration;

use crate::policy::{Core, KeyedPolicy};
use crate::registry::Lease;

/// Gives a key the `rate` or `max` of this call. A negative one is `None`, and counts as zero.
#[inline]
pub fn limited<P: KeyedPolicy>(lease: Lease<P>, limit: Option<u32>) -> Lease<P> {
    lease.set_computed_limit(limit.unwrap_or(0));
    lease
}

/// The value of a computed `after` or `total`. The trait exists for its compile error.
#[diagnostic::on_unimplemented(
    message = "a timeout that is computed must be a `std::time::Duration`, not `{Self}`",
    label = "convert it, as in `Duration::from_millis(request.timeout_ms)`"
)]
pub trait AsDuration {
    /// The duration itself.
    fn duration(self) -> Duration;
}

#[diagnostic::do_not_recommend]
impl AsDuration for Duration {
    #[inline]
    fn duration(self) -> Duration {
        self
    }
}

#[diagnostic::do_not_recommend]
impl AsDuration for &Duration {
    #[inline]
    fn duration(self) -> Duration {
        *self
    }
}
