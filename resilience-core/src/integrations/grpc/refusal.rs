//! [`Unavailable`] as a `Status`.

use std::sync::Arc;

use tonic::{Code, Status};

use super::pushback::PUSHBACK;
use crate::error::{Unavailable, UnavailableKind};
use crate::integrations::public_message::public_message;

/// `Unavailable` for an open breaker or a full bulkhead, `ResourceExhausted` for a rate limit, and
/// `DeadlineExceeded` for a timeout. A cost that the rate limit can never admit is an
/// `InvalidArgument`, which clients do not retry.
///
/// A known wait is sent as `grpc-retry-pushback-ms`, rounded up. The instance's name is not sent;
/// in this process, the `Unavailable` is the status's `source()`.
impl From<Unavailable> for Status {
    fn from(unavailable: Unavailable) -> Self {
        let code = match unavailable.kind() {
            UnavailableKind::CircuitOpen | UnavailableKind::BulkheadFull => Code::Unavailable,
            #[cfg(feature = "chaos")]
            UnavailableKind::Drill => Code::Unavailable,
            UnavailableKind::RateLimited => Code::ResourceExhausted,
            UnavailableKind::InvalidCost => Code::InvalidArgument,
            UnavailableKind::TimedOut => Code::DeadlineExceeded,
        };
        let mut status = Self::new(code, public_message(unavailable.kind()));
        if let Some(wait) = unavailable.retry_after() {
            // Clients read this as a signed 32-bit number.
            let millis = i32::try_from(wait.as_nanos().div_ceil(1_000_000)).unwrap_or(i32::MAX);
            status.metadata_mut().insert(PUSHBACK, millis.into());
        }
        status.set_source(Arc::new(unavailable));
        status
    }
}
