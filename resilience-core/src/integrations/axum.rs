//! [`Unavailable`] as an HTTP response.

use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};

use super::public_message::public_message;
use crate::error::{Unavailable, UnavailableKind};

/// 503 for an open breaker or a full bulkhead, 429 for a rate limit, and 504 for a timeout.
/// A cost that the rate limit can never admit is a 400, which clients do not retry.
///
/// A known wait is sent as `Retry-After`, in whole seconds rounded up. The instance's name is not
/// sent; middleware that logs finds the `Unavailable` in the response's extensions.
impl IntoResponse for Unavailable {
    fn into_response(self) -> Response {
        let status = match self.kind() {
            UnavailableKind::CircuitOpen | UnavailableKind::BulkheadFull => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            #[cfg(feature = "chaos")]
            UnavailableKind::Drill => StatusCode::SERVICE_UNAVAILABLE,
            UnavailableKind::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            UnavailableKind::InvalidCost => StatusCode::BAD_REQUEST,
            UnavailableKind::TimedOut => StatusCode::GATEWAY_TIMEOUT,
        };
        let mut response = (status, public_message(self.kind())).into_response();
        if let Some(wait) = self.retry_after() {
            let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
            response.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        response.extensions_mut().insert(self);
        response
    }
}
