//! The layer under tower's load balancer, with the `Load` that `docs/integrations.md` shows.

use std::convert::Infallible;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::{FutureExt, stream};
use resilience_core::UnavailableKind::CircuitOpen;
use resilience_core::tower::{ResilienceLayer, Resilient};
use resilience_core::{CircuitBreaker, testing};
use tokio::time::{Instant, sleep};
use tower::balance::p2c::Balance;
use tower::discover::Change;
use tower::load::pending_requests::Count;
use tower::load::{CompleteOnResponse, Load, PendingRequests};
use tower::util::BoxCloneService;
use tower::{BoxError, Layer, Service, ServiceExt, service_fn};

use crate::refusal;

const WORK: Duration = Duration::from_millis(25);

struct Endpoint<S> {
    service: PendingRequests<Resilient<S>>,
    breaker: CircuitBreaker,
}

impl<S> Load for Endpoint<S> {
    type Metric = (bool, Count);

    /// An endpoint that refuses has more load than any endpoint that does not.
    fn load(&self) -> Self::Metric {
        (self.breaker.ready().now_or_never().is_none(), self.service.load())
    }
}

impl Service<()> for Endpoint<Server> {
    type Response = usize;
    type Error = BoxError;
    type Future = <PendingRequests<Resilient<Server>> as Service<()>>::Future;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.service.poll_ready(context)
    }

    fn call(&mut self, request: ()) -> Self::Future {
        self.service.call(request)
    }
}

type Server = BoxCloneService<(), usize, Infallible>;

/// It answers with its number.
fn endpoint(number: usize) -> (CircuitBreaker, Endpoint<Server>) {
    let name = format!("endpoint {number}");
    let breaker = CircuitBreaker::builder(&name).window(1).probes(1).cooldown(WORK * 40);
    let breaker = breaker.register().unwrap();
    let inner = service_fn(move |()| sleep(WORK).map(move |()| Ok(number))).boxed_clone();
    let layer = ResilienceLayer::builder().circuit_breaker(name).backpressure().build().unwrap();
    let service = PendingRequests::new(layer.layer(inner), CompleteOnResponse::default());
    (breaker.clone(), Endpoint { service, breaker })
}

trait Balancer: Service<(), Response = usize, Error = BoxError, Future: Send + 'static> {}

impl<S: Service<(), Response = usize, Error = BoxError, Future: Send + 'static>> Balancer for S {}

fn balance(count: usize) -> (Vec<CircuitBreaker>, impl Balancer) {
    let (breakers, endpoints): (_, Vec<_>) = (0..count).map(endpoint).unzip();
    let changes = endpoints
        .into_iter()
        .enumerate()
        .map(|(number, endpoint)| Ok::<_, Infallible>(Change::Insert(number, endpoint)));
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
async fn an_endpoint_whose_breaker_is_open_gets_no_traffic() {
    for count in [2, 5] {
        let _isolation = testing::isolate();
        let (breakers, mut balancer) = balance(count);
        send(&mut balancer, 10).await;
        breakers[0].force_open();
        assert!(!send(&mut balancer, 100).await.contains(&None), "of {count}");
    }
}

#[tokio::test(start_paused = true)]
async fn with_no_healthy_endpoint_a_request_is_refused_at_once() {
    let _isolation = testing::isolate();
    let (breakers, mut balancer) = balance(3);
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
    let (breakers, mut balancer) = balance(2);
    breakers[1].try_acquire().unwrap().failure();
    let answers = send(&mut balancer, 1200).await;
    assert_eq!(answers[..900], [Some(0); 900]);
    assert!(!answers.contains(&None) && answers[1100..].contains(&Some(1)));
}
