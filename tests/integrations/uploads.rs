//! A server's layer, and clients that send their requests badly.

use std::io;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Path, Request};
use axum::http::StatusCode;
use axum::routing::post;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, Limited};
use resilience_core::tower::{LayerBuilder, ResilienceLayer};
use resilience_core::{CircuitBreaker, State, Timeout, testing};
use tokio::time::{Instant, sleep};
use tonic::transport::Server;
use tower::{Layer, Service, ServiceExt};

use crate::grpc::{Bare, listen, service};
use crate::{LONG, recorded, until};

const SECOND: Duration = Duration::from_secs(1);
const NEVER: u64 = 1_000_000;

fn timed() -> LayerBuilder {
    CircuitBreaker::builder("server").register().unwrap();
    Timeout::builder("server").after(SECOND).register().unwrap();
    ResilienceLayer::builder().circuit_breaker("server").timeout("server")
}

/// Reads the body, and then works for the milliseconds in the path.
fn worker() -> Router {
    let work = async |Path(millis), _: Bytes| sleep(Duration::from_millis(millis)).await;
    Router::new().route("/{millis}", post(work))
}

/// Sends a chunk after each of these pauses, in milliseconds.
fn upload(pauses: &[u64]) -> Body {
    Body::from_stream(stream::iter(pauses.to_vec()).then(async |millis| {
        sleep(Duration::from_millis(millis)).await;
        io::Result::Ok("chunk")
    }))
}

async fn send(app: &Router, work: u64, body: Body) -> StatusCode {
    let request = Request::post(format!("/{work}")).body(body).unwrap();
    app.clone().oneshot(request).await.unwrap().status()
}

#[tokio::test(start_paused = true)]
async fn an_upload_that_stalls_or_trickles_times_out_and_blames_nobody() {
    for pauses in [&[NEVER][..], &[300; 10]] {
        let _isolation = testing::isolate();
        let (app, start) = (worker().layer(timed().for_axum().build().unwrap()), Instant::now());
        let requests =
            [pauses, &[0]].repeat(10).into_iter().map(|pauses| send(&app, 5, upload(pauses)));
        assert_eq!(join_all(requests).await, [504, 200].repeat(10));
        assert_eq!((start.elapsed(), recorded("server")), (SECOND, (10, 0, 0)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_late_upload_leaves_the_server_its_whole_time_and_no_more() {
    let _isolation = testing::isolate();
    let app = worker().layer(timed().for_axum().build().unwrap());
    assert_eq!(send(&app, 990, upload(&[990])).await, 200);

    let start = Instant::now();
    assert_eq!(send(&app, NEVER, upload(&[300])).await, 504);
    assert_eq!((start.elapsed().as_millis(), recorded("server")), (1300, (1, 1, 0)));
}

#[tokio::test(start_paused = true)]
async fn only_the_servers_own_time_is_slow() {
    let _isolation = testing::isolate();
    let breaker = CircuitBreaker::builder("server").slow_call(SECOND).window(1).register().unwrap();
    let layer = || ResilienceLayer::builder().circuit_breaker("server").for_axum();
    for app in [
        worker().layer(layer().build().unwrap()),
        worker().layer(layer().stream().build().unwrap()),
    ] {
        assert_eq!(send(&app, 900, upload(&[900, 900])).await, 200);
        let abandoned = send(&app, 0, upload(&[NEVER]));
        tokio::time::timeout(5 * SECOND, abandoned).await.unwrap_err();
        assert_eq!(breaker.state(), State::Closed);

        assert_eq!(send(&app, 1100, upload(&[900])).await, 200);
        assert_eq!(breaker.state(), State::Open);
        breaker.reset();
    }
}

#[tokio::test(start_paused = true)]
async fn a_5xx_for_want_of_the_upload_is_no_failure() {
    let _isolation = testing::isolate();
    let read = async |body: Body| {
        let _ = tokio::time::timeout(SECOND / 2, body.collect()).await;
        StatusCode::INTERNAL_SERVER_ERROR
    };
    let app = Router::new().route("/0", post(read)).layer(timed().for_axum().build().unwrap());
    let reset = stream::iter([Err::<Bytes, _>(io::Error::other("reset"))]);
    assert_eq!(send(&app, 0, Body::from_stream(reset)).await, 500);
    assert_eq!(send(&app, 0, upload(&[NEVER])).await, 500);
    assert_eq!(recorded("server"), (0, 0, 0));

    assert_eq!(send(&app, 0, upload(&[100])).await, 500);
    assert_eq!(recorded("server"), (0, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_answers_an_upload_is_not_blamed_for_its_pauses() {
    // Each answer takes 200 ms, so a message at 900 ms is too late as well.
    for pauses in [&[0, NEVER], &[0, 900]] {
        let _isolation = testing::isolate();
        CircuitBreaker::builder("server").register().unwrap();
        Timeout::builder("server").idle(SECOND).register().unwrap();
        let echo = async |body: Body| {
            Body::from_stream(body.into_data_stream().then(async |chunk| {
                sleep(SECOND / 5).await;
                chunk
            }))
        };
        let layer = ResilienceLayer::builder().circuit_breaker("server").timeout("server");
        let app =
            Router::new().route("/", post(echo)).layer(layer.for_axum().stream().build().unwrap());
        let response = app.oneshot(Request::post("/").body(upload(pauses)).unwrap()).await.unwrap();
        response.into_body().collect().await.unwrap_err();
        assert_eq!(recorded("server"), (0, 0, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn an_upload_behind_a_size_limit_is_followed_too_and_can_still_be_too_large() {
    let _isolation = testing::isolate();
    let layer = timed().for_axum().build().unwrap();
    let request = |pauses| Request::post("/0").body(Limited::new(upload(pauses), 7)).unwrap();
    let around = layer.layer(worker());
    assert_eq!(around.oneshot(request(&[NEVER])).await.unwrap().status(), 504);
    assert_eq!(recorded("server"), (0, 0, 0));
    assert_eq!(worker().layer(layer).oneshot(request(&[0, 0])).await.unwrap().status(), 413);
}

#[tokio::test]
async fn a_grpc_client_that_stalls_or_breaks_off_its_request_blames_nobody() {
    for (after, is_broken_off) in [(Duration::from_millis(1), false), (LONG, true)] {
        let _isolation = testing::isolate();
        let breaker = CircuitBreaker::builder("server").register().unwrap();
        Timeout::builder("server").after(after).register().unwrap();
        let layer = ResilienceLayer::builder().circuit_breaker("server").timeout("server");
        let (incoming, mut channel) = listen();
        let server = Server::builder().layer(layer.for_tonic_server().build().unwrap());
        tokio::spawn(server.serve_with_incoming(service(Bare), incoming));

        let rest = stream::once(async move {
            sleep(if is_broken_off { Duration::from_millis(20) } else { LONG }).await;
            Err(io::Error::other("gone"))
        });
        let body = Body::from_stream(stream::iter([Ok("\0\0")]).chain(rest));
        let request = Request::post("/test.Genie/Grant").body(tonic::body::Body::new(body));
        let _ = channel.ready().await.unwrap().call(request.unwrap()).await;
        if !is_broken_off {
            until(|| breaker.snapshot().stats.dropped == 1).await;
        }
        // The server takes a connection's requests in order, so it has seen the reset by then.
        let _ = crate::grpc::wish(&channel, 0).await;
        assert_eq!(recorded("server").1, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_total_that_the_upload_has_used_up_blames_nobody() {
    let _isolation = testing::isolate();
    CircuitBreaker::builder("server").register().unwrap();
    Timeout::builder("server").total(SECOND).idle(LONG).register().unwrap();
    let layer = ResilienceLayer::builder().circuit_breaker("server").timeout("server");
    let app = worker().layer(layer.for_axum().build().unwrap());
    assert_eq!(send(&app, 50, upload(&[990])).await, 504);
    assert_eq!(recorded("server"), (0, 0, 0));
    assert_eq!(send(&app, NEVER, upload(&[100])).await, 504);
    assert_eq!(recorded("server"), (0, 1, 0));
}
