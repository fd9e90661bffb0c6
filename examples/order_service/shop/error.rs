//! What the shopper is told when a request fails.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use resilience_core::Unavailable;
use resilience_core::http::{StatusError, is_callers_fault};

#[derive(Debug, thiserror::Error)]
pub enum ShopError {
    #[error("There is no such product.")]
    NoSuchProduct,
    #[error("Please try again shortly. This request moved no money.")]
    TryLater,
    #[error("The payment provider declined. This request moved no money.")]
    Declined,
    #[error("The payment provider objected. An earlier attempt may have moved money; contact us.")]
    Objected,
    #[error("Payments are paused. This request moved no money.")]
    NeverSent(Unavailable),
    #[error("The payment provider did not confirm. Send the same request again to find out.")]
    Unconfirmed,
}

impl ShopError {
    #[expect(clippy::needless_pass_by_value, reason = "made for `map_err`")]
    pub fn of_catalog(error: anyhow::Error) -> Self {
        if is_callers_fault(&error) { Self::NoSuchProduct } else { Self::TryLater }
    }

    /// Says that no money moved only when that is certain.
    pub fn of_payment(error: anyhow::Error) -> Self {
        match error.downcast::<Unavailable>() {
            Ok(refusal) if !refusal.may_have_run() => Self::NeverSent(refusal),
            Err(error) if is_decline(&error) => Self::Declined,
            // A 409, say, can answer the retry of a charge that timed out and yet went through.
            Err(error) if is_callers_fault(&error) => Self::Objected,
            _ => Self::Unconfirmed,
        }
    }
}

fn is_decline(error: &anyhow::Error) -> bool {
    error.downcast_ref().map(StatusError::status) == Some(StatusCode::PAYMENT_REQUIRED)
}

impl IntoResponse for ShopError {
    fn into_response(self) -> Response {
        let message = format!("{self}\n");
        let head = match self {
            Self::NoSuchProduct => StatusCode::NOT_FOUND.into_response(),
            Self::TryLater => StatusCode::SERVICE_UNAVAILABLE.into_response(),
            Self::Declined => StatusCode::PAYMENT_REQUIRED.into_response(),
            Self::Objected => StatusCode::CONFLICT.into_response(),
            // A 503, with what is left of the cooldown as `Retry-After`.
            Self::NeverSent(refusal) => refusal.into_response(),
            Self::Unconfirmed => StatusCode::GATEWAY_TIMEOUT.into_response(),
        };
        (head.into_parts().0, message).into_response()
    }
}
