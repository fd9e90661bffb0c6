//! The tower layer on plain services.

use std::future::ready;
use std::io;
use std::time::Duration;

use futures_util::FutureExt;
use resilience_core::UnavailableKind::{BulkheadFull, CircuitOpen, RateLimited, TimedOut};
use resilience_core::tower::ResilienceLayer;
use resilience_core::{
    Bulkhead, CircuitBreaker, RateLimit, State, Timeout, circuit_breaker, http, registry, testing,
};
use tower::{Layer, ServiceExt, service_fn};

use crate::{LONG, client, recorded, refusal, serve};

#[circuit_breaker(name = "shared", window = 2, cooldown = "1h")]
async fn annotated(result: io::Result<u32>) -> io::Result<u32> {
    result
}

fn down() -> io::Result<u32> {
    Err(io::Error::other("down"))
}

async fn sleep_for(seconds: u64) -> io::Result<()> {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
    Ok(())
}

#[tokio::test]
async fn a_layer_its_clones_and_an_attribute_share_one_breaker() {
    let _isolation = testing::isolate();
    let layer = ResilienceLayer::builder().circuit_breaker("shared").build().unwrap();
    let service = layer.layer(service_fn(ready));
    let error = service.clone().oneshot(down()).await.unwrap_err();
    assert_eq!(error.downcast::<io::Error>().unwrap().to_string(), "down");
    annotated(down()).await.unwrap_err();

    assert_eq!(refusal(service.oneshot(Ok(1)).await), CircuitOpen);
    assert_eq!(annotated(Ok(1)).await.unwrap_err().kind(), io::ErrorKind::ConnectionRefused);
}

#[tokio::test]
async fn the_classifier_decides_what_is_recorded_but_not_what_is_returned() {
    let _isolation = testing::isolate();
    let layer = ResilienceLayer::builder()
        .circuit_breaker("shared")
        .ignore(|error: &io::Error| error.kind() == io::ErrorKind::NotFound)
        .fail_if(|value: &u32| *value == 0)
        .refuse_with(|refusal| Err(refusal.into()));
    let service = layer.build().unwrap().layer(service_fn(ready));
    let call = |result: io::Result<u32>| service.clone().oneshot(result);

    let not_found = io::ErrorKind::NotFound;
    assert_eq!(call(Err(not_found.into())).await.unwrap_err().kind(), not_found);
    assert_eq!(call(Ok(1)).await.unwrap(), 1);
    assert_eq!(call(Ok(0)).await.unwrap(), 0);
    assert_eq!(recorded("shared"), (1, 1, 1));
    assert_eq!(call(Ok(1)).await.unwrap_err().kind(), io::ErrorKind::ConnectionRefused);
}

#[tokio::test(start_paused = true)]
async fn the_policies_nest_as_the_attributes_do() {
    let _isolation = testing::isolate();
    let breaker = CircuitBreaker::builder("all").window(1).register().unwrap();
    let limit = RateLimit::builder("all").rate(2).per(LONG).register().unwrap();
    Bulkhead::builder("all").max(1).register().unwrap();
    Timeout::builder("all").after(Duration::from_secs(1)).register().unwrap();
    let layer = ResilienceLayer::builder().timeout("all").bulkhead("all").rate_limit("all");
    let service = layer.circuit_breaker("all").build().unwrap().layer(service_fn(sleep_for));
    let call = || service.clone().oneshot(5).map(refusal);

    let last = async {
        limit.try_acquire().unwrap();
        call().await
    };
    assert_eq!(tokio::join!(call(), call(), last), (TimedOut, BulkheadFull, RateLimited));
    assert_eq!(recorded("all"), (0, 1, 0));
    assert_eq!((breaker.state(), call().await), (State::Open, CircuitOpen));
}

#[tokio::test(start_paused = true)]
async fn a_queued_request_runs_in_turn_and_a_dropped_one_frees_its_place() {
    let _isolation = testing::isolate();
    let pool = Bulkhead::builder("queue").max(1).wait(LONG).queue(2).register().unwrap();
    let layer = ResilienceLayer::builder().circuit_breaker("shared").bulkhead("queue");
    let service = layer.build().unwrap().layer(service_fn(sleep_for));
    let used = || (pool.snapshot().stats.in_flight, pool.snapshot().stats.queued);

    let mut calls = [(); 3].map(|()| Box::pin(service.clone().oneshot(5)));
    assert!(calls.iter_mut().all(|call| call.now_or_never().is_none()));
    assert_eq!(used(), (1, 2));
    let [running, queued, last] = calls;
    drop((queued, running));
    last.await.unwrap();
    assert_eq!((used(), recorded("shared")), ((0, 0), (1, 0, 0)));
}

#[tokio::test]
async fn a_panic_in_the_inner_call_is_a_failure_and_frees_its_permit() {
    let _isolation = testing::isolate();
    let pool = Bulkhead::builder("panics").max(1).register().unwrap();
    let layer = ResilienceLayer::builder().circuit_breaker("shared").bulkhead("panics");
    let service = service_fn(|()| -> std::future::Ready<io::Result<()>> { panic!("a bug") });
    let call = tokio::spawn(layer.build().unwrap().layer(service).oneshot(()));
    assert!(call.await.unwrap_err().is_panic());
    assert_eq!((recorded("shared"), pool.snapshot().stats.in_flight), ((0, 1, 0), 0));
}

#[tokio::test]
async fn a_key_applies_to_the_names_that_have_keys() {
    let _isolation = testing::isolate();
    let tenants = RateLimit::builder("tenants").keyed().rate(1).per(LONG).register().unwrap();
    let layer = ResilienceLayer::builder().rate_limit("tenants").circuit_breaker("shared");
    let layer = layer.key(|tenant: &u64| *tenant).build().unwrap();
    let service = layer.layer(service_fn(|_| ready(io::Result::Ok(()))));

    service.clone().oneshot(7).await.unwrap();
    assert_eq!(refusal(service.clone().oneshot(7).await), RateLimited);
    service.oneshot(8).await.unwrap();
    assert_eq!((tenants.key_state(7), recorded("shared")), (Some(0), (2, 0, 0)));
}

#[tokio::test]
async fn a_reqwest_client_gets_a_breaker_for_each_path() {
    let _isolation = testing::isolate();
    let sick = axum::routing::get(async || ::http::StatusCode::BAD_GATEWAY);
    let url = serve(axum::Router::new().route("/sick", sick)).await;
    CircuitBreaker::builder("paths").keyed().window(1).cooldown(LONG).register().unwrap();
    let layer = ResilienceLayer::builder()
        .circuit_breaker("paths")
        .key_str(|request: &reqwest::Request| request.url().path())
        .fail_if(http::is_failure);
    let service = layer.build().unwrap().layer(client());
    let get = |path| service.clone().oneshot(client().get(format!("{url}{path}")).build().unwrap());

    assert_eq!(get("/sick").await.unwrap().status(), 502);
    assert_eq!(refusal(get("/sick").await), CircuitOpen);
    assert_eq!(get("/other").await.unwrap().status(), 404);
    let paths = registry().circuit_breaker("paths").unwrap();
    assert_eq!(paths.key_state("/other"), Some(State::Closed));
}

#[tokio::test]
async fn a_healthy_call_allocates_nothing() {
    let _isolation = testing::isolate();
    Bulkhead::builder("counted").keyed().max(1).register().unwrap();
    Timeout::builder("counted").after(LONG).register().unwrap();
    let layer = ResilienceLayer::builder().circuit_breaker("shared").bulkhead("counted");
    let layer = layer.timeout("counted").key(|key: &u32| *key).build().unwrap();
    let service = layer.layer(service_fn(|key| ready(io::Result::Ok(key))));
    let hundred_calls = || {
        for _ in 0..100 {
            service.clone().oneshot(7).now_or_never().unwrap().unwrap();
        }
    };
    hundred_calls();
    assert_eq!(allocation_counter::measure(hundred_calls).count_total, 0);
}
