//! The ready-made rules for gRPC, on attributes and layers.

use std::time::Duration;

use resilience_core::tower::ResilienceLayer;
use resilience_core::{
    CircuitBreaker, RateLimit, Rules, Unavailable, circuit_breaker, grpc, retry, testing,
};
use tokio::time::Instant;
use tonic::body::Body;
use tonic::transport::{Channel, Endpoint, Server};
use tonic::{Code, Request, Response, Status};
use tower::util::MapResponseLayer;
use tower::{Layer, ServiceExt};

use crate::grpc::{Bare, Genie, HANG, Wish, listen, service, wish};
use crate::{LONG, recorded};

#[circuit_breaker(name = "client", rules = grpc::Rules)]
#[retry(attempts = 2, delay = "100ms", jitter = 0)]
async fn answered(status: &Status) -> anyhow::Result<()> {
    Err(anyhow::Error::from(status.clone()).context("asking"))
}

fn pushing_back(values: &[&'static str]) -> Status {
    let mut status = Status::unavailable("later");
    for value in values {
        status.metadata_mut().append("grpc-retry-pushback-ms", value.parse().unwrap());
    }
    status
}

#[tokio::test(start_paused = true)]
async fn a_retry_obeys_the_pushback_and_ends_on_one_that_is_negative_or_malformed() {
    let waits =
        [(&[][..], 100), (&["1500"], 1500), (&["0"], 100)].map(|(values, ms)| (values, 2, ms));
    let ends = [&["-1"][..], &["soon"], &[""], &["1.5"], &["2147483648"], &["5", "7"]];
    for (values, attempts, millis) in waits.into_iter().chain(ends.map(|values| (values, 1, 0))) {
        let (_isolation, start) = (testing::isolate(), Instant::now());
        answered(&pushing_back(values)).await.unwrap_err();
        let outcome = (recorded("client"), start.elapsed().as_millis());
        assert_eq!(outcome, ((0, attempts, 0), millis), "{values:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_layers_breaker_rests_for_the_pushback() {
    let _isolation = testing::isolate();
    let breaker = CircuitBreaker::builder("client").window(1).register().unwrap();
    let layer = ResilienceLayer::builder().circuit_breaker("client").for_tonic_client();
    let busy =
        tower::service_fn(async |_| Ok::<_, Status>(pushing_back(&["20000"]).into_http::<Body>()));
    layer.build().unwrap().layer(busy).oneshot(::http::Request::new(())).await.unwrap();
    assert_eq!(breaker.try_acquire().unwrap_err().retry_after(), Some(Duration::from_secs(20)));
}

#[test]
fn a_status_is_found_however_it_is_wrapped() {
    #[derive(Debug, thiserror::Error)]
    #[error(transparent)]
    struct Transparent(Status);

    let wrappings: [fn(Status) -> anyhow::Error; 3] = [
        |status| status.into(),
        |status| std::io::Error::other(status).into(),
        |status| Transparent(status).into(),
    ];
    for wrap in wrappings {
        for (code, on_client, on_server) in [
            (Code::NotFound, true, true),
            (Code::Unauthenticated, true, true),
            (Code::ResourceExhausted, false, true),
            (Code::Cancelled, false, true),
            (Code::Unavailable, false, false),
        ] {
            let error = wrap(Status::new(code, "a, b"));
            let ignored = (grpc::Rules.ignore(&error), grpc::ServerRules.ignore(&error));
            assert_eq!(ignored, (on_client, on_server), "{error:?}");
        }
    }
    assert!(!grpc::Rules.ignore(&anyhow::anyhow!(Status::not_found("").to_string())));
}

/// Passes each wish on, through a channel that times out.
#[derive(Clone)]
struct Relay(Channel);

impl Relay {
    fn to_a_server_that_hangs() -> Self {
        let incoming =
            tonic::transport::server::TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let endpoint = Endpoint::from_shared(format!("http://{}", incoming.local_addr().unwrap()));
        tokio::spawn(Server::builder().serve_with_incoming(service(Bare), incoming));
        Self(endpoint.unwrap().timeout(Duration::from_millis(1)).connect_lazy())
    }
}

#[tonic::async_trait]
impl Genie for Relay {
    #[circuit_breaker(name = "method", rules = grpc::ServerRules)]
    async fn grant(&self, request: Request<Wish>) -> Result<Response<Wish>, Status> {
        match request.get_ref().code {
            HANG => wish(&self.0, HANG).await.map(Response::new),
            _ => Err(Status::cancelled("by the method")),
        }
    }
}

#[tokio::test]
async fn tonics_own_cancelled_is_a_failure_of_the_server_that_passes_it_on() {
    let _isolation = testing::isolate();
    CircuitBreaker::builder("server").register().unwrap();
    let layer = ResilienceLayer::builder().circuit_breaker("server").for_tonic_server();
    let ((incoming, channel), relay) = (listen(), Relay::to_a_server_that_hangs());
    assert!(!grpc::is_callers_fault_on_server(&wish(&relay.0, HANG).await.unwrap_err()));
    let server = Server::builder().layer(layer.build().unwrap());
    tokio::spawn(server.serve_with_incoming(service(relay), incoming));

    for code in [HANG, 0] {
        assert_eq!(wish(&channel, code).await.unwrap_err().code(), Code::Cancelled);
    }
    assert_eq!((recorded("method"), recorded("server")), ((0, 1, 1), (1, 1, 0)));
}

#[tokio::test]
async fn a_servers_refusal_passes_through_the_layers_further_out() {
    let _isolation = testing::isolate();
    RateLimit::builder("server").rate(1).per(LONG).register().unwrap().try_acquire().unwrap();
    let label = MapResponseLayer::new(|mut response: http::Response<Body>| {
        let name = response.extensions().get::<Unavailable>().unwrap().name().parse().unwrap();
        response.headers_mut().insert("refused-by", name);
        response
    });
    let layer = ResilienceLayer::builder().rate_limit("server").for_tonic_server();
    let (incoming, channel) = listen();
    let server = Server::builder().layer(label).layer(layer.build().unwrap());
    tokio::spawn(server.serve_with_incoming(service(Bare), incoming));

    let refused = wish(&channel, 0).await.unwrap_err();
    assert_eq!(refused.code(), Code::ResourceExhausted);
    assert_eq!(refused.metadata().get("refused-by").unwrap(), "server");
    assert!(refused.metadata().contains_key("grpc-retry-pushback-ms"));
}
