//! [`Unavailable`] as an HTTP response.

use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};

use super::public_error::PublicError;
use crate::outcome::error::Unavailable;

/// 503 for an open breaker or a full bulkhead, 429 for a rate limit, and 504 for a timeout.
/// A cost that the rate limit can never admit is a 400, which clients do not retry.
///
/// Clients take 503 and 429 to mean that nothing was done. So a refusal that
/// [may have run](Unavailable::may_have_run), such as that of a second attempt, is a 500.
///
/// A known wait is sent as `Retry-After`, in whole seconds rounded up. The instance's name is not
/// sent; middleware that logs finds the `Unavailable` in the response's extensions.
impl IntoResponse for Unavailable {
    fn into_response(self) -> Response {
        let error = PublicError::of(&self);
        let status = match error {
            PublicError::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            PublicError::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            PublicError::InvalidCost => StatusCode::BAD_REQUEST,
            PublicError::TimedOut => StatusCode::GATEWAY_TIMEOUT,
            PublicError::InDoubt => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let mut response = (status, error.message()).into_response();
        if let Some(wait) = self.retry_after() {
            let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
            response.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        response.extensions_mut().insert(self);
        response
    }
}
