//! Requests that tonic cannot decode, as it really answers them.

use std::convert::Infallible;

use futures_util::TryStreamExt;
use http_body_util::{BodyExt, Full};
use resilience_core::tower::ResilienceLayer;
use resilience_core::{CircuitBreaker, circuit_breaker, grpc, testing};
use tonic::body::Body;
use tonic::server::Grpc;
use tonic::transport::Server;
use tonic::{Code, Request, Response, Status, Streaming};
use tonic_prost::ProstCodec;
use tower::{Layer, ServiceExt, service_fn};

use crate::grpc::{Bare, Genie, Wish, listen, service, wish};
use crate::recorded;

/// Not protobuf, compressed with no encoding, an unknown flag, and half a message.
const GARBAGE: [&[u8]; 4] =
    [b"\0\0\0\0\x01\xff", b"\x01\0\0\0\0", b"\x07\0\0\0\0", b"\0\0\0\0\x09\x08"];

fn request(bytes: &'static [u8]) -> http::Request<Body> {
    http::Request::new(Body::new(Full::from(bytes)))
}

fn layer() -> ResilienceLayer<resilience_core::tower::TonicServer> {
    CircuitBreaker::builder("server").register().unwrap();
    ResilienceLayer::builder().circuit_breaker("server").for_tonic_server().build().unwrap()
}

#[tokio::test]
async fn a_unary_request_that_does_not_decode_is_not_the_servers_failure() {
    let _isolation = testing::isolate();
    for bytes in GARBAGE.into_iter().chain([&[][..], &[0; 10]]) {
        let response = layer().layer(service(Bare)).oneshot(request(bytes)).await.unwrap();
        let status = Status::from_header_map(response.headers()).unwrap();
        assert_eq!((status.code(), recorded("server").1), (Code::Internal, 0), "{status}");
    }
}

#[tokio::test]
async fn a_request_stream_that_does_not_decode_is_not_the_methods_failure() {
    #[circuit_breaker(name = "sum", rules = grpc::ServerRules)]
    async fn sum(request: Request<Streaming<Wish>>) -> Result<Response<()>, Status> {
        request.into_inner().try_collect::<Vec<_>>().await.map(|_| Response::new(()))
    }

    let _isolation = testing::isolate();
    for bytes in GARBAGE {
        Grpc::new(ProstCodec::default()).client_streaming(service_fn(sum), request(bytes)).await;
    }
    assert_eq!(recorded("sum"), (0, 0, 4));
}

#[tokio::test]
async fn nor_is_it_a_failure_in_the_trailers() {
    let _isolation = testing::isolate();
    let server = layer().layer(service_fn(async |request: http::Request<Body>| {
        let echo = service_fn(async |wishes: Request<Streaming<Wish>>| {
            Ok(Response::new(wishes.into_inner()))
        });
        Ok::<_, Infallible>(Grpc::new(ProstCodec::default()).streaming(echo, request).await)
    }));
    for bytes in GARBAGE {
        let body = server.clone().oneshot(request(bytes)).await.unwrap().into_body();
        let status = Status::from_header_map(body.collect().await.unwrap().trailers().unwrap());
        assert_eq!((status.unwrap().code(), recorded("server").1), (Code::Internal, 0));
    }
}

#[tokio::test]
async fn the_same_words_from_a_server_further_in_are_a_failure() {
    #[derive(Clone)]
    struct Confused;

    #[tonic::async_trait]
    impl Genie for Confused {
        async fn grant(&self, _: Request<Wish>) -> Result<Response<Wish>, Status> {
            Err(Status::internal("failed to decode Protobuf message: invalid varint"))
        }
    }

    let (incoming, channel) = listen();
    tokio::spawn(Server::builder().serve_with_incoming(service(Confused), incoming));
    let passed_on = wish(&channel, 0).await.unwrap_err();
    assert!(
        passed_on.message().contains("decode") && !grpc::is_callers_fault_on_server(&passed_on)
    );
}
