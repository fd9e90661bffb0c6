//! What a breaker says opened it, for responses and for a layer's errors.

use std::convert::Infallible;
use std::io;

use http::{HeaderMap, Request, Response};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use resilience_core::tower::ResilienceLayer;
use resilience_core::{CircuitBreaker, circuit_breaker, registry, testing};
use tower::{Layer, ServiceExt, service_fn};

fn fragile() -> CircuitBreaker {
    CircuitBreaker::builder("text").window(1).register().unwrap()
}

fn take_error() -> String {
    let breaker = registry().circuit_breaker("text").unwrap();
    let error = breaker.snapshot().error.as_deref().unwrap().to_owned();
    breaker.reset();
    error
}

fn bad_gateway<B: Default>() -> Response<B> {
    Response::builder().status(502).body(B::default()).unwrap()
}

#[tokio::test]
async fn a_bad_response_gives_its_status() {
    #[circuit_breaker(name = "text", rules = resilience_core::http::Rules)]
    async fn get() -> io::Result<Response<String>> {
        std::future::ready(Ok(bad_gateway())).await
    }
    let _isolation = testing::isolate();
    let layer =
        ResilienceLayer::builder().circuit_breaker(fragile().name()).for_axum().build().unwrap();
    get().await.unwrap();
    assert_eq!(take_error(), "HTTP status 502 Bad Gateway");

    let handler = service_fn(async |_| Ok::<_, Infallible>(bad_gateway::<axum::body::Body>()));
    layer.layer(handler).oneshot(Request::new(String::new())).await.unwrap();
    assert_eq!(take_error(), "HTTP status 502 Bad Gateway");
}

#[tokio::test]
async fn a_layer_gives_the_text_of_its_services_error() {
    let _isolation = testing::isolate();
    let layer = ResilienceLayer::builder().circuit_breaker(fragile().name()).build().unwrap();
    let service = service_fn(async |()| Err::<(), _>(io::Error::other("connection refused")));
    assert!(layer.layer(service).oneshot(()).await.unwrap_err().is::<io::Error>());
    assert_eq!(take_error(), "connection refused");
}

#[tokio::test]
async fn a_grpc_status_gives_its_code_and_message_from_the_head_or_the_trailers() {
    let _isolation = testing::isolate();
    let layer = ResilienceLayer::builder()
        .circuit_breaker(fragile().name())
        .for_tonic_client()
        .build()
        .unwrap();
    let status = || tonic::Status::unavailable("no healthy upstream");
    let mut trailers = HeaderMap::new();
    status().add_header(&mut trailers).unwrap();
    let frames = futures_util::stream::iter([Ok::<_, Infallible>(Frame::trailers(trailers))]);
    let streamed = Response::builder().header("content-type", "application/grpc");
    let body = tonic::body::Body::new(
        StreamBody::<_>::new(frames).map_frame(|frame: Frame<axum::body::Bytes>| frame),
    );

    for response in [status().into_http(), streamed.body(body).unwrap()] {
        let response = std::sync::Mutex::new(Some(response));
        let service =
            service_fn(|_| async { Ok::<_, Infallible>(response.lock().unwrap().take().unwrap()) });
        layer
            .layer(service)
            .oneshot(Request::new(()))
            .await
            .unwrap()
            .into_body()
            .collect()
            .await
            .unwrap();
        assert_eq!(take_error(), "gRPC status Unavailable: no healthy upstream");
    }
}
