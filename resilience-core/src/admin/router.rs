//! The public builder, which puts the routes and their shared state together into one router.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderName, Method, StatusCode, header};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::{MethodRouter, any, get, post};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::audit::DenialLog;
use super::history::History;
use super::journal::Journal;
use super::receipts::Receipts;
use super::refusal::Refusal;
use super::shared::AdminState;
use super::token::{InvalidToken, Token};
use super::{action, charts, control, events, health, keys, metrics, page, status, view};
use crate::registry::Registry;

/// Builds the router. Without a [`token`](Self::token) it is read-only and shows no keys or errors.
#[must_use = "call `router` to get something to serve"]
pub struct Admin {
    registry: Registry,
    token: Option<Token>,
    shutdown: Option<Pin<Box<dyn Future<Output = ()> + Send>>>,
}

impl Admin {
    /// Shows the instances of `registry`, those that are registered later included.
    pub fn new(registry: Registry) -> Self {
        Self { registry, token: None, shutdown: None }
    }

    /// Adds the controls, the keys and the text of errors, for requests with `Authorization: Bearer <token>`.
    ///
    /// White space around the token, such as a file's last newline, is not part of it.
    ///
    /// # Errors
    ///
    /// The token is empty or blank, or has a character that a header cannot carry.
    pub fn token(mut self, token: impl AsRef<str>) -> Result<Self, InvalidToken> {
        self.token = Some(Token::new(token.as_ref())?);
        Ok(self)
    }

    /// Keeps event streams open until `signal` completes. Give it the signal of the server's
    /// graceful shutdown, which waits for every response to end.
    ///
    /// Without one, each stream ends after 20 seconds, and its client resumes on a new one.
    pub fn shutdown_on(mut self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        self.shutdown = Some(Box::pin(signal));
        self
    }

    /// Gives the router, to nest at any path, merge, or serve alone. [`Router::nest`] puts the page
    /// at the path exactly as written, and [`Router::nest_service`] both with and without a
    /// trailing slash. [`Router::merge`] panics if the service has one of the [routes](crate::admin)
    /// already, such as `/`, `/health` or `/metrics`.
    ///
    /// A task reads the counters every five seconds for the charts, until the router is dropped.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn router<S: Clone + Send + Sync + 'static>(self) -> Router<S> {
        let Self { registry, token, shutdown } = self;
        let mut tasks = JoinSet::new();
        let history = History::record(registry.clone(), &mut tasks);
        let journal = Journal::of(&registry);
        let shutdown = shutdown.map(|signal| {
            let (sender, receiver) = watch::channel(false);
            tasks.spawn(async move {
                signal.await;
                sender.send_replace(true);
            });
            receiver
        });

        let mut router = Router::new()
            .route("/", get(page::serve))
            .route("/view", get(view::serve))
            .route("/status", get(status::serve))
            .route("/history", get(charts::serve))
            .route("/health", get(health::serve))
            .route("/metrics", get(metrics::serve))
            .route("/events", get(events::serve));
        for (path, route) in routes_with_token() {
            router = router.route(path, if token.is_some() { route } else { any(no_token_set) });
        }
        let (denials, receipts) = (DenialLog::default(), Receipts::default());
        let shared = AdminState {
            registry,
            token,
            denials,
            history,
            journal,
            receipts,
            #[cfg(feature = "fleet")]
            roster: super::roster::Roster::default(),
            shutdown,
            _tasks: tasks,
        };
        router
            .method_not_allowed_fallback(wrong_method)
            .route_layer(map_response(add_headers))
            .with_state(Arc::new(shared))
    }
}

impl fmt::Debug for Admin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Admin").field("has_token", &self.token.is_some()).finish_non_exhaustive()
    }
}

fn routes_with_token() -> Vec<(&'static str, MethodRouter<Arc<AdminState>>)> {
    let limit = DefaultBodyLimit::max(action::MAX_BODY);
    vec![
        ("/keys", get(keys::serve)),
        ("/control", post(action::serve::<control::ControlRequest>).layer(limit)),
        #[cfg(feature = "chaos")]
        ("/drill", post(action::serve::<super::drill::DrillRequest>).layer(limit)),
        ("/withdraw", post(action::withdraw)),
    ]
}

async fn no_token_set() -> Refusal {
    let cause = "controls and keys are off, as the service has set no admin token";
    Refusal(StatusCode::NOT_FOUND, cause.into())
}

async fn wrong_method(method: Method) -> Refusal {
    Refusal(StatusCode::METHOD_NOT_ALLOWED, format!("this route does not take {method}"))
}

/// No cache may keep an answer, and no browser may take one for another type. The last header lets
/// the page tell these answers from a proxy's.
async fn add_headers(response: Response) -> ([(HeaderName, &'static str); 3], Response) {
    let headers = [
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (HeaderName::from_static("resilience-admin"), "1"),
    ];
    (headers, response)
}
