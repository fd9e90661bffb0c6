//! Rules for gRPC calls made or served with tonic (feature `tonic`).
//!
//! The feature also gives `From<Unavailable>` for [`Status`], so an attribute can go on any
//! function that returns `Result<_, Status>`.

use std::sync::Arc;

use tonic::{Code, Status};

use super::public_message::public_message;
use crate::error::{Unavailable, UnavailableKind};

/// For `ignore` on a client's call: whether the code says that the request was wrong, and not the
/// service. A server's method takes [`is_callers_fault_on_server`].
///
/// Those are `InvalidArgument`, `NotFound`, `AlreadyExists`, `PermissionDenied`,
/// `FailedPrecondition`, `Aborted`, `OutOfRange`, `Unimplemented` and `Unauthenticated`.
/// `Cancelled` is not among them, since tonic reports its own timeouts with it.
pub fn is_callers_fault(status: &Status) -> bool {
    blames_caller(status.code())
}

/// For `ignore` on a server's method: the codes of [`is_callers_fault`], `ResourceExhausted` and
/// `Cancelled`.
///
/// One client can cause those two, by using up its quota or by hanging up, and must not shut out
/// the others.
pub fn is_callers_fault_on_server(status: &Status) -> bool {
    blames_caller_on_server(status.code())
}

pub(super) fn blames_caller_on_server(code: Code) -> bool {
    blames_caller(code) || matches!(code, Code::ResourceExhausted | Code::Cancelled)
}

pub(super) fn blames_caller(code: Code) -> bool {
    matches!(
        code,
        Code::InvalidArgument
            | Code::NotFound
            | Code::AlreadyExists
            | Code::PermissionDenied
            | Code::FailedPrecondition
            | Code::Aborted
            | Code::OutOfRange
            | Code::Unimplemented
            | Code::Unauthenticated
    )
}

/// `Unavailable` for an open breaker or a full bulkhead, `ResourceExhausted` for a rate limit, and
/// `DeadlineExceeded` for a timeout.
///
/// A known wait is sent as `grpc-retry-pushback-ms`, rounded up. The instance's name is not sent;
/// in this process, the `Unavailable` is the status's `source()`.
impl From<Unavailable> for Status {
    fn from(unavailable: Unavailable) -> Self {
        let code = match unavailable.kind() {
            UnavailableKind::CircuitOpen | UnavailableKind::BulkheadFull => Code::Unavailable,
            UnavailableKind::RateLimited => Code::ResourceExhausted,
            UnavailableKind::TimedOut => Code::DeadlineExceeded,
        };
        let mut status = Self::new(code, public_message(unavailable.kind()));
        if let Some(wait) = unavailable.retry_after() {
            // Clients read this as a signed 32-bit number.
            let millis = i32::try_from(wait.as_nanos().div_ceil(1_000_000)).unwrap_or(i32::MAX);
            status.metadata_mut().insert("grpc-retry-pushback-ms", millis.into());
        }
        status.set_source(Arc::new(unavailable));
        status
    }
}
