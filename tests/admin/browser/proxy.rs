//! Stands between the browser and the admin router, to hold, lose or replace what passes.

use std::sync::{Arc, Mutex};

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::json;
use tokio::sync::watch;
use tower::ServiceExt;

use crate::support::{Server, admin};

#[derive(Clone, Copy, PartialEq)]
pub enum Mishap {
    /// It is passed on once the proxy is mended, even if the browser has given up by then.
    HoldRequest,
    HoldAnswer,
    LoseRequest,
    LoseAnswer,
    /// The proxy answers with JSON of its own.
    Answer(StatusCode),
}

struct Shared {
    service: Mutex<Router>,
    /// With the path that it strikes.
    mishap: watch::Sender<Option<(&'static str, Mishap)>>,
    holding: watch::Sender<usize>,
}

pub struct Proxy {
    pub server: Server,
    shared: Arc<Shared>,
}

impl Proxy {
    pub async fn start() -> Self {
        let (mishap, holding) = Default::default();
        let shared = Arc::new(Shared { service: Mutex::new(admin().router()), mishap, holding });
        let app = Router::new().fallback(pass_on).with_state(Arc::clone(&shared));
        Self { server: Server::of(app).await, shared }
    }

    /// As if the service had restarted.
    pub fn serve(&self, service: Router) {
        *self.shared.service.lock().unwrap() = service;
    }

    pub fn strike(&self, path: &'static str, mishap: Mishap) {
        self.shared.mishap.send_replace(Some((path, mishap)));
    }

    pub async fn holds_one(&self) {
        self.shared.holding.subscribe().wait_for(|&held| held > 0).await.unwrap();
    }

    /// Returns when all that it held has been through the service.
    pub async fn mend(&self) {
        self.shared.mishap.send_replace(None);
        self.shared.holding.subscribe().wait_for(|&held| held == 0).await.unwrap();
    }
}

async fn pass_on(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let mishap = shared.mishap.borrow().filter(|(path, _)| *path == head.uri.path());
    let request = Request::from_parts(head, Body::from(to_bytes(body, usize::MAX).await.unwrap()));
    let service = shared.service.lock().unwrap().clone();
    let answer = async move { service.oneshot(request).await.unwrap() };
    let own = |status| (status, Json(json!({ "error": { "code": 7 } }))).into_response();
    match mishap.map(|(_, mishap)| mishap) {
        None => answer.await,
        Some(Mishap::Answer(status)) => own(status),
        Some(Mishap::LoseRequest) => own(StatusCode::BAD_GATEWAY),
        Some(Mishap::LoseAnswer) => (answer.await, own(StatusCode::BAD_GATEWAY)).1,
        Some(Mishap::HoldRequest) => tokio::spawn(hold(shared, answer)).await.unwrap(),
        Some(Mishap::HoldAnswer) => {
            tokio::spawn(hold(shared, std::future::ready(answer.await))).await.unwrap()
        }
    }
}

async fn hold(shared: Arc<Shared>, answer: impl Future<Output = Response>) -> Response {
    shared.holding.send_modify(|held| *held += 1);
    shared.mishap.subscribe().wait_for(Option::is_none).await.map(drop).unwrap();
    let answer = answer.await;
    shared.holding.send_modify(|held| *held -= 1);
    answer
}
