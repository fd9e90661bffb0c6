//! `grpc-timeout` at one layer, in paused time.

use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use http::{HeaderMap, Request, Response};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use resilience_core::tower::{LayerBuilder, ResilienceLayer};
use resilience_core::{
    Bulkhead, CircuitBreaker, Timeout, circuit_breaker, deadline, grpc, testing,
};
use tokio::time::{Instant, sleep};
use tonic::body::Body;
use tonic::{Code, Status};
use tower::{BoxError, Layer, ServiceExt, service_fn};

use crate::{LONG, recorded};

const SECOND: Duration = Duration::from_secs(1);

type Answer = Result<Response<Body>, Infallible>;

fn request(timeouts: &[&str]) -> Request<Body> {
    let with = |request: http::request::Builder, time: &&str| {
        request.header("grpc-timeout", time.as_bytes())
    };
    timeouts.iter().fold(Request::builder(), with).body(Body::empty()).unwrap()
}

fn guarded() -> LayerBuilder {
    CircuitBreaker::builder("layer").register().unwrap();
    ResilienceLayer::builder().circuit_breaker("layer")
}

fn status(result: Result<Response<Body>, BoxError>) -> Status {
    result.map_or_else(Status::from_error, |ok| Status::from_header_map(ok.headers()).unwrap())
}

/// Answers with the `grpc-timeout` that it got.
async fn echo(request: Request<Body>) -> Answer {
    let written = request.headers().get("grpc-timeout").map_or("", |time| time.to_str().unwrap());
    Ok(Status::ok(written).into_http())
}

async fn hang(_: Request<Body>) -> Answer {
    pending().await
}

#[tokio::test(start_paused = true)]
async fn a_server_reads_every_unit_and_the_shortest_of_several() {
    let layer = ResilienceLayer::builder().for_tonic_server().build().unwrap();
    let server = layer.layer(service_fn(async |_| {
        Answer::Ok(Status::ok(format!("{:?}", deadline::remaining())).into_http())
    }));
    for (written, left) in [
        (&[][..], "None"),
        (&["7n"], "Some(7ns)"),
        (&["7u"], "Some(7µs)"),
        (&["00000007m"], "Some(7ms)"),
        (&["7M"], "Some(420s)"),
        (&["2H", "7S", "1M"], "Some(7s)"),
        (&["99999999H"], "Some(946080000s)"),
    ] {
        assert_eq!(status(server.clone().oneshot(request(written)).await).message(), left);
    }
}

#[tokio::test(start_paused = true)]
async fn a_zero_or_malformed_timeout_is_answered_at_once_and_not_recorded() {
    let _isolation = testing::isolate();
    let client = guarded().for_tonic_client().build().unwrap().layer(service_fn(echo));
    let server = guarded().for_tonic_server().stream().build().unwrap().layer(service_fn(echo));
    let malformed = ["", "S", "5", "5s", "-5S", "+5S", "5 S", "1.5S", "123456789n", "5é", "5SS"];
    let cases = malformed.map(|written| (written, Code::InvalidArgument, "grpc-timeout"));
    for (written, code, cause) in cases.into_iter().chain([("0m", Code::DeadlineExceeded, "")]) {
        let request = || request(&[written]);
        for result in
            [client.clone().oneshot(request()).await, server.clone().oneshot(request()).await]
        {
            let status = status(result);
            assert!(
                status.code() == code && status.message().contains(cause),
                "{written}: {status}"
            );
        }
    }
    assert_eq!(recorded("layer"), (0, 0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_client_sends_the_least_that_is_left_rounded_down() {
    let layer = ResilienceLayer::builder().for_tonic_client().build().unwrap();
    let send = |written| layer.layer(service_fn(echo)).oneshot(request(written));
    assert_eq!(status(send(&[]).await).message(), "");
    for (written, left, sent) in [
        (&[][..], Duration::from_nanos(99_999_999), "99999999n"),
        (&[], Duration::from_nanos(100_000_999), "100000u"),
        (&["2S"], SECOND, "1000000u"),
        (&["2S"], LONG, "2000000u"),
        (&["99999999H"], Duration::MAX, "15768000M"),
    ] {
        assert_eq!(status(deadline::within(left, send(written)).await.unwrap()).message(), sent);
    }
}

#[tokio::test(start_paused = true)]
async fn the_time_in_a_queue_is_taken_off_and_a_request_that_is_too_late_is_not_sent() {
    let _isolation = testing::isolate();
    let pool = Bulkhead::builder("layer").max(1).queue(2).wait(LONG).register().unwrap();
    let layer = guarded().bulkhead("layer").for_tonic_client().build().unwrap();
    let send = |written| layer.layer(service_fn(echo)).oneshot(request(written));
    let permit = pool.try_acquire().unwrap();
    let release = async {
        sleep(2 * SECOND).await;
        drop(permit);
    };
    let (late, in_time, ()) = tokio::join!(send(&["1S"]), send(&["5S"]), release);
    assert_eq!(status(late).code(), Code::DeadlineExceeded);
    assert_eq!(status(in_time).message(), "3000000u");
    assert_eq!(recorded("layer"), (1, 0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_written_timeout_blames_nobody_but_the_layers_own_total_does() {
    for (written, seconds, failures) in [("1S", 1, 0), ("9S", 5, 2)] {
        let _isolation = testing::isolate();
        Timeout::builder("layer").total(5 * SECOND).register().unwrap();
        let layer = || guarded().timeout("layer");
        let client = layer().for_tonic_client().build().unwrap().layer(service_fn(hang));
        let server = layer().for_tonic_server().build().unwrap().layer(service_fn(hang));
        let (start, request) = (Instant::now(), || request(&[written]));
        let results = tokio::join!(client.oneshot(request()), server.oneshot(request()));
        assert_eq!(
            <[_; 2]>::from(results).map(|end| status(end).code()),
            [Code::DeadlineExceeded; 2]
        );
        assert_eq!((start.elapsed(), recorded("layer")), (seconds * SECOND, (0, failures, 0)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_layers_total_is_sent_unless_it_is_only_for_a_streams_opening() {
    let _isolation = testing::isolate();
    Timeout::builder("layer").total(SECOND).register().unwrap();
    let layer = || ResilienceLayer::builder().timeout("layer").for_tonic_client();
    let plain = layer().build().unwrap().layer(service_fn(echo));
    assert_eq!(status(plain.oneshot(request(&["9S"])).await).message(), "1000000u");
    let streamed = layer().stream().build().unwrap().layer(service_fn(echo));
    assert_eq!(status(streamed.oneshot(request(&["9S"])).await).message(), "9000000u");
}

/// A stream that ends after two seconds with this code, or else breaks off.
fn ending_with(code: Option<Code>) -> Response<Body> {
    let end = stream::once(async move {
        sleep(2 * SECOND).await;
        let mut trailers = HeaderMap::new();
        Status::new(code.ok_or(Status::cancelled("reset"))?, "").add_header(&mut trailers)?;
        Ok::<_, Status>(Frame::trailers(trailers))
    });
    let response = Response::builder().header("content-type", "application/grpc");
    response.body(Body::new(StreamBody::new(end))).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_body_that_the_deadline_ends_blames_nobody() {
    for (code, written, failures) in [
        (Some(Code::DeadlineExceeded), "2S", 0),
        (Some(Code::DeadlineExceeded), "1S", 0),
        (Some(Code::Cancelled), "2100m", 0),
        (None, "2S", 0),
        (Some(Code::DeadlineExceeded), "9S", 2),
        (None, "9S", 2),
        (Some(Code::DataLoss), "1S", 2),
    ] {
        let _isolation = testing::isolate();
        let inner = service_fn(move |_| async move { Answer::Ok(ending_with(code)) });
        let client = guarded().for_tonic_client().build().unwrap().layer(inner);
        let server = guarded().for_tonic_server().stream().build().unwrap().layer(inner);
        let _ = client.oneshot(request(&[written])).await.unwrap().into_body().collect().await;
        let _ = server.oneshot(request(&[written])).await.unwrap().into_body().collect().await;
        assert_eq!(recorded("layer").1, failures, "{code:?} under {written}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_functions_stream_that_the_deadline_of_its_opening_ends_blames_nobody() {
    #[circuit_breaker(name = "deadline-feed", rules = grpc::Rules, stream)]
    async fn follow() -> Result<impl Stream<Item = Result<(), Status>>, Status> {
        Ok(stream::once(sleep(2 * SECOND)).map(|()| Err(Status::deadline_exceeded(""))))
    }

    let _isolation = testing::isolate();
    for (time, failures) in [(2 * SECOND, 0), (LONG, 1)] {
        deadline::within(time, follow()).await.unwrap().unwrap().count().await;
        assert_eq!(recorded("deadline-feed"), (0, failures, 0));
    }
}
