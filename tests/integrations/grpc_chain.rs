//! A client's deadline over three tonic servers, each of which calls the next.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use http::uri::PathAndQuery;
use resilience_core::tower::{ResilienceLayer, Resilient, TonicClient};
use resilience_core::{CircuitBreaker, State, circuit_breaker, deadline, grpc, registry, testing};
use tonic::transport::{Channel, Server};
use tonic::{Code, Request, Response, Status};
use tonic_prost::ProstCodec;
use tower::Layer;

use crate::grpc::{Bare, Genie, HANG, Wish, listen, service, wish};
use crate::{LONG, recorded, until};

type Link = Resilient<Channel, TonicClient>;

/// Asks the second server to block until its deadline has passed, and then to call the third.
const DAWDLE: i32 = -2;

/// Each method's body that has started: its server's place, and the time that it had left.
type Starts = Arc<Mutex<Vec<(usize, Option<Duration>)>>>;

#[derive(Clone)]
struct Hop {
    place: usize,
    next: Option<Link>,
    starts: Starts,
}

#[tonic::async_trait]
impl Genie for Hop {
    #[circuit_breaker(name = "hop", key = self.place, consecutive_failures = 1, rules = grpc::ServerRules)]
    async fn grant(&self, request: Request<Wish>) -> Result<Response<Wish>, Status> {
        self.starts.lock().unwrap().push((self.place, deadline::remaining()));
        let code = request.get_ref().code;
        if (self.place, code) == (1, DAWDLE) {
            std::thread::sleep(deadline::remaining().unwrap());
        }
        match &self.next {
            Some(next) => ask(self.place, next, code).await.map(Response::new),
            None => Bare.grant(request).await,
        }
    }
}

#[circuit_breaker(name = "next-hop", key = place, consecutive_failures = 1, rules = grpc::Rules)]
async fn ask(place: usize, next: &Link, code: i32) -> Result<Wish, Status> {
    wish(next, code).await
}

struct Chain {
    first: Link,
    starts: Starts,
}

impl Chain {
    async fn start() -> Self {
        let layer = |name: String| {
            CircuitBreaker::builder(&name).consecutive_failures(1).register().unwrap();
            ResilienceLayer::builder().circuit_breaker(name)
        };
        let (starts, mut next) = (Starts::default(), None);
        for place in (0..3).rev() {
            let (incoming, channel) = listen();
            let hop = Hop { place, next, starts: Arc::clone(&starts) };
            let inbound = layer(format!("server-{place}")).for_tonic_server().build().unwrap();
            let server = Server::builder().layer(inbound);
            tokio::spawn(
                server.serve_with_incoming(service(hop), incoming.with_nodelay(Some(true))),
            );
            let outbound = layer(format!("channel-{place}")).for_tonic_client().build().unwrap();
            next = Some(outbound.layer(channel));
        }
        let chain = Self { first: next.unwrap(), starts };
        wish(&chain.first, 0).await.unwrap();
        assert_eq!(chain.take_starts(), [(0, None), (1, None), (2, None)]);
        chain
    }

    async fn wish_within(&self, time: Duration, code: i32) -> Result<Response<Wish>, Status> {
        let mut request = Request::new(Wish { code });
        request.set_timeout(time);
        let mut client = tonic::client::Grpc::new(self.first.clone());
        client.ready().await.unwrap();
        let path = PathAndQuery::from_static("/test.Genie/Grant");
        client.unary(request, path, ProstCodec::default()).await
    }

    fn take_starts(&self) -> Vec<(usize, Option<Duration>)> {
        std::mem::take(&mut self.starts.lock().unwrap())
    }

    async fn assert_blames_nobody(&self) {
        // Each server has then seen the end of all earlier requests.
        wish(&self.first, 0).await.unwrap();
        let breakers = registry().snapshot().circuit_breakers;
        let used = breakers.iter().filter(|breaker| breaker.stats.successes > 0);
        assert_eq!(used.count(), 8);
        for breaker in breakers {
            assert_eq!(recorded(breaker.name).1, 0, "{}", breaker.name);
            assert_eq!(registry().circuit_breaker(breaker.name).unwrap().state(), State::Closed);
        }
    }
}

#[tokio::test]
async fn a_clients_deadline_reaches_the_last_server_and_only_shrinks() {
    let _isolation = testing::isolate();
    let chain = Chain::start().await;
    chain.wish_within(LONG, 0).await.unwrap();
    let left: Vec<_> = chain.take_starts().into_iter().map(|(_, left)| left.unwrap()).collect();
    assert!(LONG > left[0] && left[0] > left[1] && left[1] > left[2] && left[2] > LONG / 2);
}

#[tokio::test]
async fn no_body_starts_after_the_deadline_has_passed() {
    let _isolation = testing::isolate();
    let chain = Chain::start().await;
    // On a busy machine, a short one passes before the second server is reached.
    let mut time = Duration::from_millis(20);
    while !chain.starts.lock().unwrap().iter().any(|&(place, _)| place == 1) {
        let status = chain.wish_within(time, DAWDLE).await.unwrap_err();
        assert_eq!(status.code(), Code::DeadlineExceeded);
        time *= 2;
    }
    chain.assert_blames_nobody().await;
    let at_last: Vec<_> = chain.take_starts().into_iter().filter(|start| start.0 == 2).collect();
    assert_eq!(at_last, [(2, None)]);
}

#[tokio::test]
async fn a_thousand_deadlines_of_a_millisecond_open_no_breaker() {
    let _isolation = testing::isolate();
    let chain = Chain::start().await;
    let requests = stream::iter([0, HANG].repeat(500))
        .map(|code| chain.wish_within(Duration::from_millis(1), code));
    let results: Vec<_> = requests.buffer_unordered(2).collect().await;
    for status in results.into_iter().filter_map(Result::err) {
        assert_eq!(status.code(), Code::DeadlineExceeded, "{status}");
    }
    chain.assert_blames_nobody().await;
}

#[tokio::test]
async fn deadlines_that_a_slow_method_misses_open_no_breaker() {
    let _isolation = testing::isolate();
    let chain = Chain::start().await;
    let last = registry().circuit_breaker("server-2").unwrap();
    let at_last = || chain.starts.lock().unwrap().iter().filter(|start| start.0 == 2).count();
    while at_last() < 50 {
        let requests = (0..4).map(|_| chain.wish_within(Duration::from_millis(20), HANG));
        for result in futures_util::future::join_all(requests).await {
            assert_eq!(result.unwrap_err().code(), Code::DeadlineExceeded);
        }
    }
    until(|| last.snapshot().stats.dropped >= 50).await;
    chain.assert_blames_nobody().await;
}
