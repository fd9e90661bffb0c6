//! The error response of the admin routes: a status, and the cause as JSON.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::policy::kind::PolicyKind;

/// A request that cannot be served, and why.
#[derive(Clone)]
pub(super) struct Refusal(pub(super) StatusCode, pub(super) String);

impl Refusal {
    pub(super) fn bad_request(cause: impl Into<String>) -> Self {
        Self(StatusCode::BAD_REQUEST, cause.into())
    }

    /// Whether the action was sent on and got no answer, so that it may have been applied.
    pub(super) fn is_in_doubt(&self) -> bool {
        self.0 == StatusCode::GATEWAY_TIMEOUT
    }

    pub(super) fn unknown(policy: PolicyKind, name: &str) -> Self {
        Self(StatusCode::NOT_FOUND, format!("no {policy} is named `{name}`"))
    }
}

impl From<QueryRejection> for Refusal {
    fn from(rejection: QueryRejection) -> Self {
        Self(rejection.status(), rejection.body_text())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}
