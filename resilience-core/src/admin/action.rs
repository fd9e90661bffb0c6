//! The steps that every route which changes something shares. It checks the token, reads the body, and
//! runs the command in a task of its own, so that a client which hangs up cannot cut it short.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::QueryRejection;
use axum::extract::{FromRequest, Query, Request, State};
use axum::http::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tracing::field::DisplayValue;

use super::audit;
use super::auth::Operator;
use super::receipts::{AttemptQuery, Receipt};
use super::refusal::Refusal;
use super::shared::AdminState;
use crate::admin::status_text::{Text, words};
use crate::policy::circuit_breaker::common::Action;
use crate::policy::circuit_breaker::controls::Target;
use crate::{CircuitBreaker, Registry, Signature};

pub(super) const MAX_BODY: usize = 64 * 1024;

/// The client's address, as a log field.
pub(super) type Peer = Option<DisplayValue<SocketAddr>>;

/// The body of such a request.
pub(super) trait Command: DeserializeOwned + Send + 'static {
    /// The least that it holds, for the message about a body that is something else.
    const SHAPE: &'static str;

    fn carry_out(
        self,
        registry: &Registry,
        peer: Peer,
    ) -> impl Future<Output = Result<Done, Refusal>> + Send;
}

pub(super) struct Done {
    /// For a program.
    pub(super) answer: Value,
    /// For the page, in the past tense.
    pub(super) message: Text,
}

/// Someone is always named, which tells a request from the service's own code.
pub(super) fn signature(by: Option<&str>, reason: Option<&str>) -> Signature {
    let signature = Signature::default().because(reason.unwrap_or_default());
    let signature = signature.by(by.unwrap_or_default());
    if signature.who().is_some() { signature } else { signature.by("an operator") }
}

/// The refusal of a request whose `version` is old. It names the action that came first.
pub(super) fn overtaken(breaker: &CircuitBreaker) -> Refusal {
    let told = |by: Signature, deed: &str| {
        format!("{} has {deed}", by.who().unwrap_or("the service's code"))
    };
    let what = |target| if target == Target::Key { "one key" } else { "the breaker" };
    let action = match breaker.core().latest_action() {
        Some(Action::Hold(target, mode, by)) => {
            told(by, &format!("set {} to {}", what(target), words::spaced(mode.as_str())))
        }
        Some(Action::Reset(target, by)) => told(by, &format!("reset {}", what(target))),
        Some(Action::StartDrill(by)) => told(by, "started a drill"),
        Some(Action::StopDrill(by)) => told(by, "ended the drill"),
        Some(Action::ChangeModeSetting) => "the breaker's mode setting has changed".into(),
        None => "the service has restarted, or another replica has answered".into(),
    };
    Refusal(StatusCode::CONFLICT, format!("meanwhile, {action}, so nothing was done"))
}

pub(super) async fn serve<C: Command>(
    State(shared): State<Arc<AdminState>>,
    _: Operator,
    query: Result<Query<AttemptQuery>, QueryRejection>,
    request: Request,
) -> Result<Json<Value>, Refusal> {
    let (attempt, peer) = (query?.attempt, audit::peer(request.extensions()));

    // Any content type will do, as `curl -d` sends a form's. No other site can send the token.
    let body = Bytes::from_request(request, &()).await.map_err(|rejection| {
        Refusal(rejection.status(), format!("cannot read a body of at most {MAX_BODY} bytes"))
    })?;
    let command: C = serde_json::from_slice(&body)
        .map_err(|error| Refusal::bad_request(format!("expected {}: {error}", C::SHAPE)))?;

    // In a task, so that a client which hangs up cannot stop it before it is logged and has its receipt.
    let task = tokio::spawn(async move {
        let act = command.carry_out(&shared.registry, peer);
        Ok(Json(match attempt {
            Some(attempt) => {
                receipt(shared.receipts.once(attempt, async { Ok(act.await?.message) }).await?)
            }
            None => act.await?.answer,
        }))
    });
    task.await.unwrap_or_else(|_| {
        let cause = "the action was cut short, and may have been applied";
        Err(Refusal(StatusCode::INTERNAL_SERVER_ERROR, cause.into()))
    })
}

pub(super) async fn withdraw(
    State(shared): State<Arc<AdminState>>,
    _: Operator,
    query: Result<Query<AttemptQuery>, QueryRejection>,
) -> Result<Json<Value>, Refusal> {
    let missing = || Refusal::bad_request("say which `attempt` to withdraw");
    Ok(Json(receipt(shared.receipts.withdraw(query?.attempt.ok_or_else(missing)?))))
}

fn receipt(fate: Receipt) -> Value {
    match fate {
        Receipt::UnderWay => json!({ "fate": "under_way" }),
        Receipt::Applied(message) => json!({ "fate": "applied", "message": message }),
        Receipt::InDoubt(cause) => json!({ "fate": "in_doubt", "cause": cause }),
        Receipt::NotApplied => json!({ "fate": "not_applied" }),
    }
}
