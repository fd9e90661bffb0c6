//! Rules on a layer.

use std::future::ready;
use std::io;
use std::time::Duration;

use ::http::{Request, Response};
use axum::Router;
use axum::body::Body;
use axum::routing::get;
use resilience_core::tower::{LayerBuilder, ResilienceLayer};
use resilience_core::{CircuitBreaker, Handling, RateLimit, Rules, http, testing};
use tower::{Layer, ServiceExt, service_fn};

use crate::{LONG, recorded};

fn layer() -> LayerBuilder {
    CircuitBreaker::builder("ruled").register().unwrap();
    ResilienceLayer::builder().circuit_breaker("ruled")
}

fn response(status: u16) -> Response<()> {
    Response::builder().status(status).header("retry-after", 20).body(()).unwrap()
}

fn error(status: u16) -> http::StatusError {
    http::error_for_status(response(status)).unwrap_err()
}

/// What a layer records for a 200, a 429 and a 503 as responses, and a 404 and a 503 as errors.
macro_rules! verdicts {
    ($builder:expr) => {{
        let _isolation = testing::isolate();
        let service = $builder.build().unwrap().layer(service_fn(ready));
        let errors = [404, 503].map(error).map(Err);
        for answer in [200, 429, 503].map(response).map(Ok).into_iter().chain(errors) {
            let _ = service.clone().oneshot(answer).await;
        }
        recorded("ruled")
    }};
}

#[tokio::test]
async fn ignore_and_fail_if_replace_their_part_of_the_rules_in_any_order() {
    let is_200 = |response: &Response<()>| response.status() == 200;
    assert_eq!(verdicts!(layer().rules(http::Rules)), (1, 3, 1));
    assert_eq!(verdicts!(layer().fail_if(is_200).rules(http::Rules)), (2, 2, 1));
    assert_eq!(
        verdicts!(layer().rules(http::Rules).ignore(|_: &http::StatusError| true)),
        (1, 2, 2)
    );
    assert_eq!(verdicts!(layer().error_rules(http::Rules)), (3, 1, 1));
}

#[tokio::test]
async fn a_users_own_rules_can_keep_an_error_from_the_breaker() {
    struct Deadlocks;
    impl Rules<io::Error> for Deadlocks {
        fn on_error(&self, _: &io::Error) -> Handling {
            Handling::new().not_counted()
        }
    }
    let _isolation = testing::isolate();
    let service = layer().error_rules(Deadlocks).build().unwrap().layer(service_fn(ready));
    service.oneshot(Err::<(), _>(io::Error::other("deadlock"))).await.unwrap_err();
    assert_eq!(recorded("ruled"), (0, 0, 1));
}

#[tokio::test(start_paused = true)]
async fn the_breaker_rests_for_as_long_as_the_server_asks() {
    for answer in [Ok(response(429)), Err(error(429))] {
        let _isolation = testing::isolate();
        let breaker = CircuitBreaker::builder("ruled").window(1).register().unwrap();
        let service = layer().rules(http::Rules).build().unwrap().layer(service_fn(ready));
        let _ = service.oneshot(answer).await;
        assert_eq!(breaker.try_acquire().unwrap_err().retry_after(), Some(Duration::from_secs(20)));
    }
}

#[tokio::test]
async fn a_routers_breaker_does_not_take_an_inner_rate_limits_refusal_for_a_success() {
    let _isolation = testing::isolate();
    RateLimit::builder("ruled").rate(1).per(LONG).register().unwrap();
    let app = Router::new()
        .route("/", get(async || ()))
        .layer(ResilienceLayer::builder().rate_limit("ruled").for_axum().build().unwrap())
        .layer(layer().for_axum().build().unwrap());
    for status in [200, 429] {
        assert_eq!(
            app.clone().oneshot(Request::new(Body::empty())).await.unwrap().status(),
            status
        );
    }
    assert_eq!(recorded("ruled"), (1, 0, 1));
}
