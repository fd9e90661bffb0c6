//! [`Unavailable`] as a `Status`.

use std::sync::Arc;

use tonic::{Code, Status};

use super::pushback::PUSHBACK;
use crate::integrations::public_error::PublicError;
use crate::outcome::error::Unavailable;

/// `Unavailable` for an open breaker or a full bulkhead, `ResourceExhausted` for a rate limit, and
/// `DeadlineExceeded` for a timeout. A cost that the rate limit can never admit is an
/// `InvalidArgument`, which clients do not retry.
///
/// Clients take the first two codes to mean that nothing was done. So a refusal that
/// [may have run](Unavailable::may_have_run), such as that of a second attempt, is an `Internal`.
///
/// A known wait is sent as `grpc-retry-pushback-ms`, rounded up. The instance's name is not sent;
/// in this process, the `Unavailable` is the status's `source()`.
impl From<Unavailable> for Status {
    fn from(unavailable: Unavailable) -> Self {
        let error = PublicError::of(&unavailable);
        let code = match error {
            PublicError::Unavailable => Code::Unavailable,
            PublicError::RateLimited => Code::ResourceExhausted,
            PublicError::InvalidCost => Code::InvalidArgument,
            PublicError::TimedOut => Code::DeadlineExceeded,
            PublicError::InDoubt => Code::Internal,
        };
        let mut status = Self::new(code, error.message());
        if let Some(wait) = unavailable.retry_after() {
            // Clients read this as a signed 32-bit number.
            let millis = i32::try_from(wait.as_nanos().div_ceil(1_000_000)).unwrap_or(i32::MAX);
            status.metadata_mut().insert(PUSHBACK, millis.into());
        }
        status.set_source(Arc::new(unavailable));
        status
    }
}
