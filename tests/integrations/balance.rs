//! `backpressure()` under tower's load balancer.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::{FutureExt, stream};
use resilience_core::UnavailableKind::CircuitOpen;
use resilience_core::tower::{ResilienceLayer, Resilient};
use resilience_core::{CircuitBreaker, testing};
use tokio::time::{Instant, sleep};
use tower::balance::p2c::Balance;
use tower::discover::Change;
use tower::limit::ConcurrencyLimit;
use tower::load::{CompleteOnResponse, PendingRequests};
use tower::util::BoxCloneService;
use tower::{BoxError, Layer, Service, ServiceExt, service_fn};

use crate::refusal;

const WORK: Duration = Duration::from_millis(25);

type Endpoint = Resilient<ConcurrencyLimit<BoxCloneService<(), usize, Infallible>>>;

/// It answers with its number, and serves `capacity` requests at once.
fn endpoint(number: usize, capacity: usize) -> (CircuitBreaker, Endpoint) {
    let name = format!("endpoint {number}");
    let breaker = CircuitBreaker::builder(&name).window(1).probes(1).cooldown(WORK * 40);
    let breaker = breaker.register().unwrap();
    let inner = service_fn(move |()| sleep(WORK).map(move |()| Ok(number))).boxed_clone();
    let layer = ResilienceLayer::builder().circuit_breaker(name).backpressure().build().unwrap();
    (breaker, layer.layer(ConcurrencyLimit::new(inner, capacity)))
}

trait Balancer: Service<(), Response = usize, Error = BoxError, Future: Send + 'static> {}

impl<S: Service<(), Response = usize, Error = BoxError, Future: Send + 'static>> Balancer for S {}

fn balance(count: usize, capacity: usize) -> (Vec<CircuitBreaker>, impl Balancer) {
    let (breakers, endpoints): (_, Vec<_>) = (0..count).map(|n| endpoint(n, capacity)).unzip();
    let changes = endpoints.into_iter().enumerate().map(|(number, endpoint)| {
        let endpoint = PendingRequests::new(endpoint, CompleteOnResponse::default());
        Ok::<_, Infallible>(Change::Insert(number, endpoint))
    });
    (breakers, Balance::new(stream::iter(changes)))
}

/// Sends them a millisecond apart, and gives each one's endpoint.
async fn send(balancer: &mut impl Balancer, requests: usize) -> Vec<Option<usize>> {
    let mut calls = Vec::new();
    for _ in 0..requests {
        calls.push(tokio::spawn(balancer.ready().await.unwrap().call(())));
        sleep(Duration::from_millis(1)).await;
    }
    let answers = futures_util::future::join_all(calls).await;
    answers.into_iter().map(|answer| answer.unwrap().ok()).collect()
}

#[tokio::test(start_paused = true)]
async fn traffic_goes_to_the_healthy_endpoint_even_if_that_is_busy() {
    for (count, capacity) in [(2, 1000), (5, 1000), (2, 1), (5, 2)] {
        let _isolation = testing::isolate();
        let (breakers, mut balancer) = balance(count, capacity);
        send(&mut balancer, 10).await;
        breakers[1..].iter().for_each(CircuitBreaker::force_open);
        assert_eq!(send(&mut balancer, 100).await, [Some(0); 100], "{count} of {capacity}");
    }
}

#[tokio::test(start_paused = true)]
async fn with_no_healthy_endpoint_a_request_is_refused_at_once() {
    let _isolation = testing::isolate();
    let _of_another_balancer = endpoint(9, 1);
    let (breakers, mut balancer) = balance(3, 10);
    for breaker in &breakers {
        send(&mut balancer, 10).await;
        breaker.force_open();
    }
    let start = Instant::now();
    for _ in 0..10 {
        assert_eq!(refusal(balancer.ready().await.unwrap().call(()).await), CircuitOpen);
    }
    assert_eq!(start.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn an_endpoint_comes_back_after_its_cooldown_and_no_request_is_refused_meanwhile() {
    let _isolation = testing::isolate();
    let (breakers, mut balancer) = balance(2, 1000);
    breakers[1].try_acquire().unwrap().failure();
    let answers = send(&mut balancer, 1200).await;
    assert_eq!(answers[..900], [Some(0); 900]);
    assert!(!answers.contains(&None) && answers[1100..].contains(&Some(1)));
}

#[tokio::test(start_paused = true)]
async fn a_caller_that_balances_nothing_gets_its_refusal_at_once() {
    let _isolation = testing::isolate();
    let ((_, mut healthy), (breaker, mut open)) = (endpoint(0, 1), endpoint(1, 1));
    breaker.force_open();
    for _ in 0..3 {
        healthy.ready().await.unwrap().call(()).await.unwrap();
        let start = Instant::now();
        assert_eq!(refusal(open.ready().await.unwrap().call(()).await), CircuitOpen);
        assert_eq!(start.elapsed(), Duration::ZERO);
    }
}
