//! Sets a circuit breaker by hand.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, Request, State};
use axum::http::StatusCode;
use axum::response::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::Operator;
use super::audit;
use super::refusal::Refusal;
use super::shared::Shared;
use crate::{CircuitBreaker, PolicyKind};

pub(super) const MAX_BODY: usize = 64 * 1024;

/// The name is in the body because a path cannot hold every name: clients and proxies rewrite `..`
/// and `%2F`. Unknown fields are refused, or a `key` would seem to narrow what hits every key.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Command {
    name: String,
    action: Action,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    ForceOpen,
    Disable,
    MetricsOnly,
    Reset,
}

impl Action {
    fn method(self) -> (&'static str, fn(&CircuitBreaker)) {
        match self {
            Self::ForceOpen => ("force_open", CircuitBreaker::force_open),
            Self::Disable => ("disable", CircuitBreaker::disable),
            Self::MetricsOnly => ("metrics_only", CircuitBreaker::metrics_only),
            Self::Reset => ("reset", CircuitBreaker::reset),
        }
    }
}

pub(super) async fn serve(
    State(shared): State<Arc<Shared>>,
    _: Operator,
    request: Request,
) -> Result<Json<Value>> {
    let peer = audit::peer(request.extensions());

    // Any content type will do, as `curl -d` sends a form's. No other site can send the token.
    let body = Bytes::from_request(request, &()).await.map_err(|rejection| {
        Refusal(rejection.status(), format!("cannot read a body of at most {MAX_BODY} bytes"))
    })?;
    let Command { name, action } = serde_json::from_slice(&body).map_err(|error| {
        let expected = r#"expected {"name": …, "action": …}"#;
        Refusal(StatusCode::BAD_REQUEST, format!("{expected}: {error}"))
    })?;
    let policy = PolicyKind::CircuitBreaker;
    let breaker =
        shared.registry.circuit_breaker(&name).ok_or_else(|| Refusal::unknown(policy, &name))?;

    let (action, apply) = action.method();
    let from = breaker.state().as_str();
    apply(&breaker);
    let to = breaker.state().as_str();
    tracing::warn!(
        target: "resilience",
        policy = policy.as_str(),
        name = breaker.name(),
        action,
        peer,
        "an operator used a control: {from} -> {to}"
    );
    Ok(Json(json!({ "name": name, "from": from, "to": to })))
}
