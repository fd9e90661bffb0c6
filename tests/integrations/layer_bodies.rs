//! What a layer makes of a response's body and trailers.

use std::convert::Infallible;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::routing::get;
use futures_util::{Stream, StreamExt, stream};
use http::{HeaderMap, Request, Response};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use resilience_core::tower::{LayerBuilder, ResilienceLayer};
use resilience_core::{
    Bulkhead, CircuitBreaker, State, Timeout, Unavailable, circuit_breaker, registry, testing,
};
use tokio::time::sleep;
use tonic::Status;
use tonic::body::Body;
use tower::{Layer, ServiceExt, service_fn};

use crate::{client, recorded, serve};

const SECOND: Duration = Duration::from_secs(1);

type Item = Result<Frame<Bytes>, Status>;

fn guarded() -> LayerBuilder {
    CircuitBreaker::builder("body").window(20).cooldown(SECOND).probes(1).register().unwrap();
    Bulkhead::builder("body").max(1).register().unwrap();
    Timeout::builder("body").after(SECOND).idle(SECOND).register().unwrap();
    ResilienceLayer::builder().circuit_breaker("body").bulkhead("body").timeout("body")
}

fn is_permit_free() -> bool {
    registry().bulkhead("body").unwrap().snapshot().stats.in_flight == 0
}

/// A service that answers with a message, and then with what the request holds.
async fn grpc<S>(
    rest: Request<S>,
) -> Result<Response<StreamBody<impl Stream<Item = Item>>>, Infallible>
where
    S: Stream<Item = Item>,
{
    let body =
        StreamBody::new(stream::iter([Ok(Frame::data("message".into()))]).chain(rest.into_body()));
    Ok(Response::builder().header("content-type", "application/grpc").body(body).unwrap())
}

fn status(code: i32) -> Frame<Bytes> {
    Frame::trailers(HeaderMap::from_iter([(Status::GRPC_STATUS, code.into())]))
}

#[tokio::test(start_paused = true)]
async fn a_grpc_call_is_judged_by_its_trailers_and_frees_its_permit_at_the_headers() {
    for (end, failures) in [
        (Some(Ok(status(0))), 0),
        (Some(Ok(status(5))), 0),
        (Some(Ok(status(14))), 1),
        (Some(Err(Status::internal("reset"))), 1),
        (Some(Ok(Frame::trailers(HeaderMap::new()))), 1),
        (None, 1),
    ] {
        let _isolation = testing::isolate();
        let sent = end.as_ref().and_then(|end| end.as_ref().ok()?.trailers_ref().cloned());
        // `idle` does not apply without `stream()`.
        let late =
            stream::once(sleep(5 * SECOND)).filter_map(async |()| None).chain(stream::iter(end));
        let service = guarded().for_tonic_client().build().unwrap().layer(service_fn(grpc));
        let response = service.oneshot(Request::new(late)).await.unwrap();
        assert_eq!((is_permit_free(), recorded("body")), (true, (0, 0, 0)));

        let received = response.into_body().collect().await.ok();
        assert_eq!(received.and_then(|body| body.trailers().cloned()), sent);
        assert_eq!(recorded("body"), (1 - failures, failures, 0), "{sent:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn fail_if_judges_the_trailers_too() {
    let _isolation = testing::isolate();
    let is_not_found = |response: &Response<Body>| {
        response.headers().get("grpc-status").is_some_and(|code| code == "5")
    };
    let layer = guarded().fail_if(is_not_found).for_tonic_client().build().unwrap();
    for (code, expected) in [(14, (1, 0, 0)), (5, (1, 1, 0))] {
        let call =
            layer.layer(service_fn(grpc)).oneshot(Request::new(stream::iter([Ok(status(code))])));
        call.await.unwrap().into_body().collect().await.unwrap();
        assert_eq!(recorded("body"), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn the_permit_is_free_at_the_trailers_though_the_body_is_kept() {
    let _isolation = testing::isolate();
    let service = guarded().for_tonic_client().stream().build().unwrap().layer(service_fn(grpc));
    let mut body =
        service.oneshot(Request::new(stream::iter([Ok(status(0))]))).await.unwrap().into_body();
    for is_free in [false, true] {
        body.frame().await.unwrap().unwrap();
        assert_eq!(is_permit_free(), is_free);
    }
}

#[tokio::test(start_paused = true)]
async fn a_body_keeps_its_keys_permit_while_it_is_read_and_loses_it_once_when_it_is_not() {
    let _isolation = testing::isolate();
    let pool = Bulkhead::builder("keys").keyed().max(1).register().unwrap();
    Timeout::builder("keys").idle(SECOND).register().unwrap();
    let layer = ResilienceLayer::builder().bulkhead("keys").timeout("keys").stream();
    let endless =
        service_fn(|_| grpc(Request::new(stream::repeat_with(|| Ok(Frame::data("more".into()))))));
    let service = layer.key(|key: &u8| *key).build().unwrap().layer(endless);
    let mut body = service.clone().oneshot(7).await.unwrap().into_body();
    for _ in 0..5 {
        sleep(SECOND * 9 / 10).await;
        body.frame().await.unwrap().unwrap();
        assert_eq!(pool.key_state(7), Some(1));
    }

    sleep(SECOND * 11 / 10).await;
    let _next = service.oneshot(7).await.unwrap();
    body.frame().await.unwrap().unwrap();
    drop(body);
    assert_eq!(pool.key_state(7), Some(1));
}

#[tokio::test]
async fn a_second_request_is_refused_while_a_body_streams_only_under_stream() {
    let endless =
        async || axum::body::Body::from_stream(stream::pending::<Result<Bytes, Status>>());
    for (is_streamed, second) in [(false, 200), (true, 503)] {
        let _isolation = testing::isolate();
        Bulkhead::builder("body").max(1).register().unwrap();
        let layer = ResilienceLayer::builder().bulkhead("body").for_axum();
        let app = Router::new().route("/", get(endless));
        let app = if is_streamed {
            app.layer(layer.stream().build().unwrap())
        } else {
            app.layer(layer.build().unwrap())
        };
        let url = serve(app).await;
        let _first = client().get(&url).send().await.unwrap();
        assert_eq!(client().get(&url).send().await.unwrap().status(), second);
    }
}

#[tokio::test(start_paused = true)]
async fn a_probe_with_an_empty_body_passes_though_nobody_polls_that() {
    #[circuit_breaker(name = "body", stream)]
    async fn empty() -> Result<axum::body::Body, Unavailable> {
        Ok(axum::body::Body::empty())
    }
    let _isolation = testing::isolate();
    let layer = guarded().for_axum().stream().build().unwrap();
    let app = Router::new()
        .route("/layer", get(async || ()).layer(layer))
        .route("/attribute", get(empty));
    let breaker = registry().circuit_breaker("body").unwrap();
    for path in ["/layer", "/attribute"] {
        while let Ok(permit) = breaker.try_acquire() {
            permit.failure();
        }
        sleep(SECOND).await;
        app.clone().oneshot(Request::get(path).body(Body::empty()).unwrap()).await.unwrap();
        assert_eq!(breaker.state(), State::Closed, "{path}");
    }
}

#[test]
fn a_timeout_with_only_idle_needs_stream() {
    let _isolation = testing::isolate();
    Timeout::builder("body").idle(SECOND).register().unwrap();
    let message = ResilienceLayer::builder().timeout("body").build().unwrap_err().to_string();
    assert!(message.contains("build the layer with `stream()`"), "{message}");
}
