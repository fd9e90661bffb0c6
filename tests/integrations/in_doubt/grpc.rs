//! Writes through tonic.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use http::StatusCode;
use resilience_core::tower::ResilienceLayer;
use resilience_core::{CircuitBreaker, grpc, retry, testing};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tonic::transport::{Channel, Endpoint, Server};
use tonic::{Code, Request, Response, Status};
use tower::Layer;

use super::{Wrap, closed_port};
use crate::grpc::{Bare, Genie, Wish, listen, service, wish};
use crate::serve;

#[retry(rules = grpc::Rules, delay = "0s", budget = "off")]
async fn order(
    channel: &Channel,
    code: Code,
    wrap: Wrap,
    attempts: &mut u32,
) -> anyhow::Result<Wish> {
    *attempts += 1;
    wish(channel, code.into()).await.map_err(|status| wrap.of(status))
}

/// Checks how often a plain retry asks for `code`, with the error wrapped in each way.
async fn assert_attempts(channel: &Channel, code: Code, is_safe: bool) {
    for wrap in Wrap::ALL {
        let mut attempts = 0;
        let error = order(channel, code, wrap, &mut attempts).await.unwrap_err();
        let expected = if is_safe { wrap.attempts_if_safe() } else { 1 };
        assert_eq!(attempts, expected, "{wrap:?}: {error:?}");
    }
}

fn endpoint(url: String) -> Endpoint {
    Endpoint::from_shared(url).unwrap()
}

#[tokio::test]
async fn only_a_servers_unavailable_and_resource_exhausted_are_repeated() {
    let (incoming, channel) = listen();
    tokio::spawn(Server::builder().serve_with_incoming(service(Bare), incoming));
    for code in (1..=16).map(Code::from) {
        let is_safe = matches!(code, Code::Unavailable | Code::ResourceExhausted);
        assert_attempts(&channel, code, is_safe).await;
    }
}

#[tokio::test]
async fn a_call_that_could_not_connect_is_repeated() {
    #[retry(rules = grpc::Rules, delay = "0s")]
    async fn connect(
        endpoint: &Endpoint,
        wrap: Wrap,
        attempts: &mut u32,
    ) -> anyhow::Result<Channel> {
        *attempts += 1;
        endpoint.connect().await.map_err(|error| wrap.of(error))
    }
    let (_socket, url) = closed_port();
    let endpoint = endpoint(url);
    assert_attempts(&endpoint.connect_lazy(), Code::Ok, true).await;
    for wrap in Wrap::ALL {
        let mut attempts = 0;
        connect(&endpoint, wrap, &mut attempts).await.unwrap_err();
        assert_eq!(attempts, wrap.attempts_if_safe(), "{wrap:?}");
    }
}

#[tokio::test]
async fn a_proxys_status_is_repeated_only_if_it_would_be_over_http() {
    for (status, is_safe) in [(502, false), (504, false), (429, true), (503, true)] {
        let url = serve(Router::new().fallback(StatusCode::from_u16(status).unwrap())).await;
        assert_attempts(&endpoint(url).connect_lazy(), Code::Ok, is_safe).await;
    }
}

#[tokio::test]
async fn a_call_whose_answer_does_not_decode_is_not_repeated() {
    let garbage = ([("content-type", "application/grpc")], &b"\0\0\0\0\x01\xff"[..]);
    let url = serve(Router::new().fallback(garbage)).await;
    assert_attempts(&endpoint(url).connect_lazy(), Code::Ok, false).await;
}

/// Says that it has done the work, and never answers.
#[derive(Clone)]
struct Silent(Arc<Notify>);

#[tonic::async_trait]
impl Genie for Silent {
    async fn grant(&self, _: Request<Wish>) -> Result<Response<Wish>, Status> {
        self.0.notify_waiters();
        std::future::pending().await
    }
}

/// A server behind a link that stops once the method has run. It then closes, or else stays silent.
async fn behind_a_failing_link(closes: bool) -> Endpoint {
    let ((incoming, _), has_run) = (listen(), Arc::new(Notify::new()));
    let server = incoming.local_addr().unwrap();
    tokio::spawn(Server::builder().serve_with_incoming(service(Silent(has_run.clone())), incoming));
    let link = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", link.local_addr().unwrap());
    tokio::spawn(async move {
        let mut silent = Vec::new();
        while let Ok((mut near, _)) = link.accept().await {
            let mut far = TcpStream::connect(server).await.unwrap();
            tokio::select! {
                _ = tokio::io::copy_bidirectional(&mut near, &mut far) => {}
                () = has_run.notified() => {}
            }
            silent.extend((!closes).then_some(near));
        }
    });
    endpoint(url)
}

#[tokio::test]
async fn a_call_that_lost_its_connection_is_not_repeated() {
    assert_attempts(&behind_a_failing_link(true).await.connect_lazy(), Code::Ok, false).await;

    // tonic calls an unanswered ping `Unavailable`.
    let short = Duration::from_millis(20);
    let pinging = behind_a_failing_link(false).await.http2_keep_alive_interval(short);
    assert_attempts(&pinging.keep_alive_timeout(short).connect_lazy(), Code::Ok, false).await;
}

#[tokio::test]
async fn the_clients_layer_tells_a_retry_without_rules_what_is_in_doubt() {
    #[retry(delay = "0s")]
    async fn layered(channel: &Channel, attempts: &mut u32) -> Result<Wish, Status> {
        *attempts += 1;
        let layer = ResilienceLayer::builder().circuit_breaker("doubt").for_tonic_client();
        wish(&layer.build().unwrap().layer(channel.clone()), 0).await
    }
    let _isolation = testing::isolate();
    CircuitBreaker::builder("doubt").register().unwrap();
    let (_socket, closed) = closed_port();
    for (endpoint, expected) in [(behind_a_failing_link(true).await, 1), (endpoint(closed), 3)] {
        let mut attempts = 0;
        layered(&endpoint.connect_lazy(), &mut attempts).await.unwrap_err();
        assert_eq!(attempts, expected);
    }
}
