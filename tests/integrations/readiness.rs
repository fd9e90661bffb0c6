//! The layer and tower's readiness contract.

use std::future::{Ready, ready};
use std::io;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use resilience_core::UnavailableKind::{BulkheadFull, CircuitOpen, TimedOut};
use resilience_core::tower::{LayerBuilder, ResilienceLayer};
use resilience_core::{Bulkhead, CircuitBreaker, Timeout, testing};
use tower::limit::ConcurrencyLimit;
use tower::{Layer, Service, ServiceExt, service_fn};

use crate::{recorded, refusal};

const SECOND: Duration = Duration::from_secs(1);

/// A service that must not be called, and whose `poll_ready` is this function.
#[derive(Clone)]
struct Unready(fn() -> Poll<io::Result<()>>);

impl Service<()> for Unready {
    type Response = ();
    type Error = io::Error;
    type Future = Ready<io::Result<()>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0()
    }

    fn call(&mut self, (): ()) -> Self::Future {
        panic!("called without being ready")
    }
}

/// It panics if a clone is called that was not itself polled ready.
fn one_at_a_time() -> ConcurrencyLimit<tower::util::BoxCloneService<(), (), io::Error>> {
    ConcurrencyLimit::new(service_fn(|()| ready(Ok(()))).boxed_clone(), 1)
}

fn behind_breaker() -> (CircuitBreaker, LayerBuilder) {
    let breaker = CircuitBreaker::builder("ready").window(1).register().unwrap();
    (breaker, ResilienceLayer::builder().circuit_breaker("ready"))
}

#[tokio::test(start_paused = true)]
async fn a_service_that_is_never_ready_times_out_and_opens_the_breaker() {
    let _isolation = testing::isolate();
    Timeout::builder("ready").after(SECOND).register().unwrap();
    let layer = behind_breaker().1.timeout("ready").build().unwrap();
    let service = layer.layer(Unready(|| Poll::Pending));

    assert_eq!(refusal(service.clone().oneshot(()).await), TimedOut);
    assert_eq!(refusal(service.oneshot(()).now_or_never().unwrap()), CircuitOpen);
}

#[tokio::test]
async fn an_error_from_poll_ready_is_a_failure() {
    let _isolation = testing::isolate();
    let broken = Unready(|| Poll::Ready(Err(io::Error::other("gone"))));
    let service = behind_breaker().1.build().unwrap().layer(broken);
    assert_eq!(service.oneshot(()).await.unwrap_err().to_string(), "gone");
    assert_eq!(recorded("ready"), (0, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_queued_request_leaves_the_inner_service_alone_and_meets_the_open_breaker() {
    let _isolation = testing::isolate();
    let pool = Bulkhead::builder("ready").max(1).wait(SECOND).register().unwrap();
    let (breaker, layer) = behind_breaker();
    let untouched = Unready(|| panic!("polled before admission"));
    let mut call = Box::pin(layer.bulkhead("ready").build().unwrap().layer(untouched).oneshot(()));

    let permit = pool.try_acquire().unwrap();
    assert!((&mut call).now_or_never().is_none());
    breaker.force_open();
    drop(permit);
    assert_eq!(refusal(call.await), CircuitOpen);
    assert_eq!(pool.snapshot().stats.in_flight, 0);
}

#[tokio::test]
async fn a_refused_request_keeps_no_slot_of_the_inner_service() {
    let _isolation = testing::isolate();
    let pool = Bulkhead::builder("ready").max(1).register().unwrap();
    let layer = || ResilienceLayer::builder().bulkhead("ready");
    for layer in [layer(), layer().backpressure()] {
        let inner = one_at_a_time();
        let mut service = layer.build().unwrap().layer(inner.clone());
        let permit = pool.try_acquire().unwrap();
        let mut call = Box::pin(service.ready().await.unwrap().call(()));
        assert_eq!(refusal((&mut call).await), BulkheadFull);

        // Both the service and the finished future are still alive.
        inner.oneshot(()).now_or_never().expect("the slot is free").unwrap();
        drop(permit);
        service.ready().await.unwrap().call(()).await.unwrap();
    }
}

#[tokio::test]
async fn backpressure_calls_the_service_that_was_polled_ready() {
    let _isolation = testing::isolate();
    let mut first = behind_breaker().1.backpressure().build().unwrap().layer(one_at_a_time());
    let mut second = first.clone();

    first.ready().await.unwrap();
    assert!(second.ready().now_or_never().is_none());
    first.call(()).now_or_never().expect("it has the slot").unwrap();
    second.oneshot(()).now_or_never().expect("the slot is handed on").unwrap();
}

#[tokio::test]
async fn backpressure_gives_way_to_an_open_breaker() {
    let _isolation = testing::isolate();
    let (breaker, layer) = behind_breaker();
    let mut service = layer.backpressure().build().unwrap().layer(Unready(|| Poll::Pending));
    assert!(service.ready().now_or_never().is_none());

    breaker.force_open();
    assert_eq!(refusal(service.clone().oneshot(()).now_or_never().unwrap()), CircuitOpen);

    // If it closes between `poll_ready` and `call`, the request still waits for readiness.
    service.ready().await.unwrap();
    breaker.reset();
    assert!(service.ready().now_or_never().is_some(), "a ready service stays ready");
    assert!(service.call(()).now_or_never().is_none());
    assert!(service.ready().now_or_never().is_none());
}
