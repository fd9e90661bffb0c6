//! The integrations, over real connections on loopback.
//!
//! These tests run in real time, since a paused clock jumps ahead while a socket waits. Each delay
//! is either too short to notice or too long to be reached.

mod balance;
mod failure_text;
mod grpc;
mod grpc_chain;
mod grpc_deadlines;
mod grpc_rules;
mod http_rules;
mod in_doubt;
mod inner_refusals;
mod layer;
mod layer_bodies;
mod layer_errors;
mod layer_on_axum;
mod layer_priorities;
mod layer_rules;
mod readiness;
mod responses;
mod retry_after;
mod streams;
mod undecodable;
mod uploads;

use std::time::Duration;

use axum::Router;
use resilience_core::{CircuitBreakerStats, Unavailable, UnavailableKind, registry};
use tokio::net::TcpListener;

/// Longer than any test.
const LONG: Duration = Duration::from_secs(1000);

/// Serves `app` until the test ends, and gives its URL.
async fn serve(app: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    url
}

fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

/// Waits for what another task or the other end of a socket brings about.
async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), wait).await.expect("it never came about");
}

/// A breaker's successes, failures and ignored calls.
fn recorded(name: &str) -> (u64, u64, u64) {
    let CircuitBreakerStats { successes, failures, ignored, .. } =
        registry().circuit_breaker(name).unwrap().snapshot().stats;
    (successes, failures, ignored)
}

/// What kind of refusal a layer's boxed error is.
#[track_caller]
fn refusal<T: std::fmt::Debug>(result: Result<T, tower::BoxError>) -> UnavailableKind {
    result.unwrap_err().downcast::<Unavailable>().unwrap().kind()
}
