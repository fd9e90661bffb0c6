//! The gateway's one endpoint.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use resilience_core::Unavailable;

use crate::gateway::Gateway;
use crate::model::{Prompt, TENANTS};

pub fn router(gateway: Gateway) -> Router {
    Router::new().route("/{tenant}/answers", post(answer)).with_state(Arc::new(gateway))
}

/// A real gateway would learn the tenant from an API key.
async fn answer(
    State(gateway): State<Arc<Gateway>>,
    Path(tenant): Path<String>,
    Json(prompt): Json<Prompt>,
) -> Response {
    let Some(tenant) = TENANTS.into_iter().find(|it| it.name == tenant) else {
        return (StatusCode::NOT_FOUND, "no such tenant\n").into_response();
    };
    match gateway.answer(tenant, &prompt).await.map_err(anyhow::Error::downcast::<Unavailable>) {
        Ok(answer) => Body::from_stream(answer).into_response(),
        Err(Ok(unavailable)) => unavailable.into_response(),
        Err(Err(_)) => (StatusCode::BAD_GATEWAY, "no provider answered\n").into_response(),
    }
}
