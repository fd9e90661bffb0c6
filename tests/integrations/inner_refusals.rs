//! A refusal that a body passes up says nothing of the dependency.

use std::io;

use resilience_core::UnavailableKind::{
    BulkheadFull, CircuitOpen, InvalidCost, RateLimited, TimedOut,
};
use resilience_core::tower::ResilienceLayer;
use resilience_core::{
    CircuitBreaker, RateLimit, Unavailable, circuit_breaker, grpc, http, retry, testing,
};
use tonic::Status;
use tower::{Layer, ServiceExt, service_fn};

use crate::{LONG, recorded};

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct Transparent<E>(E);

#[circuit_breaker(name = "outer", rules = http::Rules)]
async fn over_http(error: anyhow::Error) -> anyhow::Result<()> {
    Err(error)
}

#[circuit_breaker(name = "outer", rules = grpc::Rules)]
async fn over_grpc(error: anyhow::Error) -> anyhow::Result<()> {
    Err(error)
}

#[tokio::test]
async fn an_outer_breaker_counts_an_inner_timeout_but_no_inner_refusal() {
    let wrappings: [fn(Unavailable) -> anyhow::Error; 5] = [
        |error| error.into(),
        |error| Transparent(error).into(),
        |error| io::Error::from(error).into(),
        |error| Status::from(error).into(),
        |error| Transparent(Status::from(error)).into(),
    ];
    for (index, wrap) in wrappings.into_iter().enumerate() {
        for kind in [RateLimited, InvalidCost, BulkheadFull, CircuitOpen, TimedOut] {
            let _isolation = testing::isolate();
            let error = || wrap(testing::unavailable(kind, "tenant").build());
            over_http(error()).await.unwrap_err();
            over_grpc(error()).await.unwrap_err();
            let expected = if kind == TimedOut { (0, 2, 0) } else { (0, 0, 2) };
            assert_eq!(recorded("outer"), expected, "{kind:?}, wrapping {index}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn only_an_idempotent_retry_repeats_a_body_whose_inner_call_was_refused() {
    fn run(runs: &mut u32) -> io::Result<()> {
        *runs += 1;
        Err(testing::unavailable(CircuitOpen, "inner").build().into())
    }
    #[retry(rules = http::Rules)]
    async fn write(runs: &mut u32) -> io::Result<()> {
        run(runs)
    }
    #[retry(rules = http::Rules, idempotent)]
    async fn read(runs: &mut u32) -> io::Result<()> {
        run(runs)
    }
    let (mut writes, mut reads) = (0, 0);
    write(&mut writes).await.unwrap_err();
    read(&mut reads).await.unwrap_err();
    assert_eq!((writes, reads), (1, 3));
}

#[tokio::test]
async fn a_clients_layer_does_not_count_the_refusal_of_a_layer_further_in() {
    let _isolation = testing::isolate();
    CircuitBreaker::builder("outer").register().unwrap();
    RateLimit::builder("tenant").rate(1).per(LONG).register().unwrap().try_acquire().unwrap();
    let limited = ResilienceLayer::builder().rate_limit("tenant").build().unwrap().layer(
        service_fn(async |_| Ok::<_, io::Error>(::http::Response::new(tonic::body::Body::empty()))),
    );
    let outer = || ResilienceLayer::builder().circuit_breaker("outer");
    let over_http = outer().rules(http::Rules).build().unwrap().layer(limited.clone());
    over_http.oneshot(::http::Request::new(())).await.unwrap_err();
    let over_grpc = outer().for_tonic_client().build().unwrap().layer(limited);
    over_grpc.oneshot(::http::Request::new(())).await.unwrap_err();
    assert_eq!(recorded("outer"), (0, 0, 2));
}
