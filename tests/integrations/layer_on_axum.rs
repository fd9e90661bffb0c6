//! The tower layer on an axum router.

use axum::Router;
use axum::extract::{Path, Request};
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::get;
use resilience_core::tower::ResilienceLayer;
use resilience_core::{CircuitBreaker, RateLimit, testing};

use crate::{LONG, client, recorded, serve};

fn echo_status() -> Router {
    Router::new().route("/{status}", get(async |Path(code)| StatusCode::from_u16(code).unwrap()))
}

fn get_request(path: &str) -> Request {
    Request::get(path).body(axum::body::Body::empty()).unwrap()
}

async fn status_of(url: &str, asked: u16) -> StatusCode {
    client().get(format!("{url}/{asked}")).send().await.unwrap().status()
}

#[tokio::test]
async fn only_5xx_opens_a_routers_breaker() {
    let _isolation = testing::isolate();
    CircuitBreaker::builder("router").consecutive_failures(2).cooldown(LONG).register().unwrap();
    let layer = ResilienceLayer::builder().circuit_breaker("router").for_axum();
    let url = serve(echo_status().layer(layer.build().unwrap())).await;

    for status in [200, 404, 408, 429, 500, 999] {
        assert_eq!(status_of(&url, status).await, status);
    }
    assert_eq!(recorded("router"), (4, 2, 0));
    assert_eq!(status_of(&url, 200).await, 503);
}

#[tokio::test]
async fn fail_if_replaces_the_rule_for_5xx() {
    let _isolation = testing::isolate();
    CircuitBreaker::builder("router").register().unwrap();
    let layer = ResilienceLayer::builder().circuit_breaker("router");
    let layer = layer.fail_if(|response: &Response| response.status() == 502).for_axum();
    let url = serve(echo_status().route_layer(layer.build().unwrap())).await;

    for status in [500, 501, 502] {
        assert_eq!(status_of(&url, status).await, status);
    }
    assert_eq!(recorded("router"), (2, 1, 0));
}

#[tokio::test]
async fn each_tenant_has_its_own_rate() {
    let _isolation = testing::isolate();
    RateLimit::builder("tenants").keyed().rate(1).per(LONG).register().unwrap();
    let layer = ResilienceLayer::builder()
        .rate_limit("tenants")
        .key_str(|request: &Request| request.headers()["tenant"].to_str().unwrap_or_default())
        .for_axum();
    let url = serve(echo_status().layer(layer.build().unwrap())).await;

    for (tenant, status) in [("a", 200), ("a", 429), ("b", 200)] {
        let request = client().get(format!("{url}/200")).header("tenant", tenant);
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), status);
        assert_eq!(response.headers().contains_key("retry-after"), status == 429);
    }
}

#[tokio::test(start_paused = true)]
async fn requests_that_a_client_holds_or_drops_lock_nobody_out() {
    use std::time::Duration;

    use resilience_core::State;
    use tower::{Layer, ServiceExt, service_fn};

    let _isolation = testing::isolate();
    let inner = service_fn(|request: Request| async move {
        let is_held = request.uri() == "/held";
        tokio::time::sleep(if is_held { LONG } else { Duration::from_millis(5) }).await;
        Ok::<_, std::io::Error>(Response::new(axum::body::Body::empty()))
    });
    let [server, client] =
        ["server", "client"].map(|name| CircuitBreaker::builder(name).register().unwrap());
    let builder = |name| ResilienceLayer::builder().circuit_breaker(name);
    let serving = builder("server").for_axum().build().unwrap().layer(inner);
    let calling = builder("client").build().unwrap().layer(inner);

    for _ in 0..10 {
        serving.clone().oneshot(get_request("/")).await.unwrap();
        calling.clone().oneshot(get_request("/")).await.unwrap();
    }
    for _ in 0..20 {
        let held = async {
            tokio::join!(
                serving.clone().oneshot(get_request("/held")),
                calling.clone().oneshot(get_request("/held"))
            )
        };
        tokio::time::timeout(Duration::from_secs(1), held).await.unwrap_err();
    }
    assert_eq!((server.state(), server.snapshot().rejected), (State::Closed, 0));
    assert!(client.snapshot().opened_by_silence > 0);
}

#[tokio::test(start_paused = true)]
async fn a_client_that_holds_every_probe_does_not_keep_it_half_open() {
    use std::time::Duration;

    use resilience_core::State;
    use tower::{Layer, ServiceExt, service_fn};

    let _isolation = testing::isolate();
    let inner = service_fn(|request: Request| async move {
        let is_held = request.uri() == "/held";
        tokio::time::sleep(if is_held { LONG } else { Duration::from_millis(5) }).await;
        Ok::<_, std::io::Error>(Response::new(axum::body::Body::empty()))
    });
    let breaker = CircuitBreaker::builder("server").register().unwrap();
    let layer = ResilienceLayer::builder().circuit_breaker("server").for_axum();
    let server = layer.build().unwrap().layer(inner);
    while let Ok(permit) = breaker.try_acquire() {
        permit.failure();
    }
    tokio::time::sleep(Duration::from_millis(500)).await;

    // It renews its requests before any has run for long.
    let mut outcomes = Vec::new();
    for _ in 0..4 {
        let held = futures_util::future::join_all(
            (0..3).map(|_| server.clone().oneshot(get_request("/held"))),
        );
        let other = async {
            tokio::time::sleep(Duration::from_millis(600)).await;
            server.clone().oneshot(get_request("/")).await.unwrap().status().is_success()
        };
        outcomes
            .push(tokio::select! { biased; _ = held => unreachable!(), is_ok = other => is_ok });
    }
    assert_eq!((outcomes, breaker.state()), (vec![false, true, true, true], State::Closed));
}
