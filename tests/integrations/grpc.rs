//! An annotated gRPC method, and the layer on tonic's channel and server.

use std::convert::Infallible;
use std::error::Error;
use std::time::Duration;

use axum::Router;
use http::uri::PathAndQuery;
use resilience_core::tower::{ResilienceLayer, Resilient, TonicClient};
use resilience_core::{
    Bulkhead, CircuitBreaker, RateLimit, Unavailable, circuit_breaker, grpc, testing, timeout,
};
use tonic::body::Body;
use tonic::client::GrpcService;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Endpoint, Server};
use tonic::{Code, Request, Response, Status};
use tonic_prost::ProstCodec;
use tower::util::BoxCloneService;
use tower::{Layer, service_fn};

use crate::{LONG, recorded, serve};

/// Asks for this status code, or with `HANG` for no answer at all.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Wish {
    #[prost(int32, tag = "1")]
    pub code: i32,
}

pub const HANG: i32 = -1;

#[tonic::async_trait]
pub trait Genie {
    async fn grant(&self, request: Request<Wish>) -> Result<Response<Wish>, Status>;
}

#[derive(Clone, Copy)]
pub struct Bare;

#[tonic::async_trait]
impl Genie for Bare {
    async fn grant(&self, request: Request<Wish>) -> Result<Response<Wish>, Status> {
        match request.get_ref().code {
            HANG => std::future::pending().await,
            0 => Ok(Response::new(request.into_inner())),
            code => Err(Status::new(code.into(), "as wished")),
        }
    }
}

#[derive(Clone, Copy)]
struct Annotated;

#[tonic::async_trait]
impl Genie for Annotated {
    #[circuit_breaker(name = "secret-genie", consecutive_failures = 2, cooldown = "1h", ignore = grpc::is_callers_fault_on_server)]
    #[timeout(name = "secret-lamp", after = "1ms")]
    async fn grant(&self, request: Request<Wish>) -> Result<Response<Wish>, Status> {
        Bare.grant(request).await
    }
}

/// What tonic would generate for a server.
pub fn service(
    genie: impl Genie + Clone + Send + Sync + 'static,
) -> BoxCloneService<http::Request<Body>, http::Response<Body>, Infallible> {
    BoxCloneService::new(service_fn(move |request| {
        let genie = genie.clone();
        async move {
            let method = service_fn(|request| genie.grant(request));
            Ok(tonic::server::Grpc::new(ProstCodec::default()).unary(method, request).await)
        }
    }))
}

/// What tonic would generate for a client.
pub async fn wish(
    channel: &(impl GrpcService<Body, ResponseBody = Body> + Clone),
    code: i32,
) -> Result<Wish, Status> {
    let mut client = tonic::client::Grpc::new(channel.clone());
    client.ready().await.map_err(|error| Status::from_error(error.into()))?;
    let path = PathAndQuery::from_static("/test.Genie/Grant");
    Ok(client.unary(Request::new(Wish { code }), path, ProstCodec::default()).await?.into_inner())
}

pub fn listen() -> (TcpIncoming, Channel) {
    let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", incoming.local_addr().unwrap());
    (incoming, Endpoint::from_shared(url).unwrap().connect_lazy())
}

fn start(genie: impl Genie + Copy + Send + Sync + 'static) -> Channel {
    let (incoming, channel) = listen();
    tokio::spawn(Server::builder().serve_with_incoming(service(genie), incoming));
    channel
}

fn pushback_millis(status: &Status) -> Option<u32> {
    Some(status.metadata().get("grpc-retry-pushback-ms")?.to_str().unwrap().parse().unwrap())
}

#[tokio::test]
async fn an_annotated_method_refuses_with_a_status_that_names_nothing() {
    let _isolation = testing::isolate();
    let channel = start(Annotated);
    assert_eq!(wish(&channel, 0).await.unwrap(), Wish { code: 0 });
    for code in [Code::NotFound, Code::ResourceExhausted, Code::Cancelled, Code::Internal] {
        assert_eq!(wish(&channel, code.into()).await.unwrap_err().code(), code);
    }

    let timed_out = wish(&channel, HANG).await.unwrap_err();
    assert_eq!((timed_out.code(), pushback_millis(&timed_out)), (Code::DeadlineExceeded, None));
    let refused = wish(&channel, 0).await.unwrap_err();
    assert_eq!(refused.code(), Code::Unavailable);
    assert!(pushback_millis(&refused).unwrap() > 3_000_000);
    assert!(!format!("{timed_out:?} {refused:?}").contains("secret"));
    assert_eq!(recorded("secret-genie"), (1, 2, 3));
}

#[tokio::test]
async fn a_channel_behind_the_layer_records_the_servers_faults() {
    let _isolation = testing::isolate();
    CircuitBreaker::builder("channel").consecutive_failures(2).cooldown(LONG).register().unwrap();
    let layer = ResilienceLayer::builder().circuit_breaker("channel").for_tonic_client();
    let channel: Resilient<Channel, TonicClient> = layer.build().unwrap().layer(start(Bare));

    let clone = channel.clone();
    tokio::spawn(async move { wish(&clone, 0).await }).await.unwrap().unwrap();
    for code in [Code::NotFound, Code::ResourceExhausted, Code::Cancelled] {
        assert_eq!(wish(&channel, code.into()).await.unwrap_err().code(), code);
    }
    assert_eq!(recorded("channel"), (2, 2, 0));
    let refused = wish(&channel, 0).await.unwrap_err();
    assert_eq!(refused.code(), Code::Unavailable);
    assert_eq!(refused.source().unwrap().downcast_ref::<Unavailable>().unwrap().name(), "channel");
}

#[tokio::test]
async fn an_answer_that_is_not_grpc_is_a_failure_of_the_channel() {
    for status in [200, 302, 400, 404, 408, 429, 502] {
        let _isolation = testing::isolate();
        CircuitBreaker::builder("channel").register().unwrap();
        let url = serve(Router::new().fallback(http::StatusCode::from_u16(status).unwrap())).await;
        let layer = ResilienceLayer::builder().circuit_breaker("channel").for_tonic_client();
        let channel = Endpoint::from_shared(url).unwrap().connect_lazy();
        wish(&layer.build().unwrap().layer(channel), 0).await.unwrap_err();
        assert_eq!(recorded("channel"), (0, 1, 0), "{status}");
    }
}

#[tokio::test]
async fn a_servers_breaker_does_not_count_what_a_client_causes() {
    let _isolation = testing::isolate();
    CircuitBreaker::builder("server").consecutive_failures(1).cooldown(LONG).register().unwrap();
    let layer = ResilienceLayer::builder().circuit_breaker("server").for_tonic_server();
    let (incoming, channel) = listen();
    let server = Server::builder().layer(layer.build().unwrap());
    tokio::spawn(server.serve_with_incoming(service(Bare), incoming));

    for code in [Code::ResourceExhausted, Code::Cancelled, Code::NotFound, Code::Internal] {
        assert_eq!(wish(&channel, code.into()).await.unwrap_err().code(), code);
    }
    assert_eq!(recorded("server"), (3, 1, 0));
    assert_eq!(wish(&channel, 0).await.unwrap_err().code(), Code::Unavailable);
}

#[tokio::test]
async fn a_servers_breaker_ignores_an_inner_layers_rate_limit_but_not_its_full_bulkhead() {
    let _isolation = testing::isolate();
    CircuitBreaker::builder("server").register().unwrap();
    let limit = RateLimit::builder("server").rate(1).per(LONG).register().unwrap();
    let pool = Bulkhead::builder("server").max(1).register().unwrap();
    let layer = || ResilienceLayer::builder().for_tonic_server();
    let (incoming, channel) = listen();
    let server = Server::builder()
        .layer(layer().circuit_breaker("server").build().unwrap())
        .layer(layer().rate_limit("server").bulkhead("server").build().unwrap());
    tokio::spawn(server.serve_with_incoming(service(Bare), incoming));

    let _only_permit = pool.try_acquire().unwrap();
    assert_eq!(wish(&channel, 0).await.unwrap_err().code(), Code::Unavailable);
    limit.try_acquire().unwrap();
    assert_eq!(wish(&channel, 0).await.unwrap_err().code(), Code::ResourceExhausted);
    assert_eq!(recorded("server"), (0, 1, 1));
}

#[tokio::test]
async fn a_server_behind_the_layer_refuses_with_a_status() {
    let _isolation = testing::isolate();
    let limit = RateLimit::builder("server").rate(2).per(LONG).register().unwrap();
    let pool = Bulkhead::builder("server").max(1).register().unwrap();
    let layer =
        ResilienceLayer::builder().rate_limit("server").bulkhead("server").for_tonic_server();
    let (incoming, channel) = listen();
    let server = Server::builder().layer(layer.build().unwrap());
    tokio::spawn(server.serve_with_incoming(service(Bare), incoming));

    wish(&channel, 0).await.unwrap();
    let _only_permit = pool.try_acquire().unwrap();
    assert_eq!(wish(&channel, 0).await.unwrap_err().code(), Code::Unavailable);
    limit.try_acquire().unwrap();
    assert_eq!(wish(&channel, 0).await.unwrap_err().code(), Code::ResourceExhausted);
}

#[tokio::test(start_paused = true)]
async fn the_pushback_is_rounded_up_and_fits_32_bits() {
    let _isolation = testing::isolate();
    for (name, cooldown, millis) in
        [("short", Duration::from_micros(1500), 2), ("long", LONG * 10_000, 0x7FFF_FFFF)]
    {
        let breaker =
            CircuitBreaker::builder(name).window(1).cooldown(cooldown).register().unwrap();
        breaker.try_acquire().unwrap().failure();
        assert_eq!(pushback_millis(&breaker.try_acquire().unwrap_err().into()), Some(millis));
    }
}
