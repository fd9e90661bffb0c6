//! Writes through reqwest, reqwest-middleware and hyper.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use ::http::Request;
use axum::routing::post;
use http_body_util::BodyExt;
use hyper_util::rt::{TokioExecutor, TokioIo};
use resilience_core::{Unavailable, http, retry, testing, timeout};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::{Wrap, closed_port};
use crate::{LONG, client, serve};

const SHORT: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug)]
enum Client {
    Reqwest,
    Middleware,
    HyperPool,
    HyperConnection,
}

impl Client {
    const ALL: [Self; 4] =
        [Self::Reqwest, Self::Middleware, Self::HyperPool, Self::HyperConnection];

    /// reqwest has its own timeout, and hyper gets tokio's.
    async fn post(self, url: &str, limit: Duration, wrap: Wrap) -> anyhow::Result<()> {
        let response = match self {
            Self::Reqwest => {
                let sent = client().post(url).timeout(limit).send().await;
                let response = sent.and_then(reqwest::Response::error_for_status);
                response.map_err(|error| wrap.of(error))?
            }
            Self::Middleware => {
                let client = reqwest_middleware::ClientBuilder::new(client()).build();
                let sent = client.post(url).timeout(limit).send().await;
                let response = sent.and_then(|response| Ok(response.error_for_status()?));
                response.map_err(|error| wrap.of(error))?
            }
            Self::HyperPool | Self::HyperConnection => {
                let sent = tokio::time::timeout(limit, self.post_with_hyper(url, wrap)).await;
                return sent.map_err(|error| wrap.of(error))?;
            }
        };
        response.bytes().await.map(drop).map_err(|error| wrap.of(error))
    }

    async fn post_with_hyper(self, url: &str, wrap: Wrap) -> anyhow::Result<()> {
        let request = Request::post(url).body(String::new()).unwrap();
        let response = if let Self::HyperPool = self {
            let pool = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
            pool.build_http().request(request).await.map_err(|error| wrap.of(error))?
        } else {
            let stream = TcpStream::connect(request.uri().authority().unwrap().as_str()).await;
            let stream = TokioIo::new(stream.map_err(|error| wrap.of(error))?);
            let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
            tokio::spawn(connection);
            sender.send_request(request).await.map_err(|error| wrap.of(error))?
        };
        let response = http::error_for_status(response).map_err(|error| wrap.of(error))?;
        response.collect().await.map(drop).map_err(|error| wrap.of(error))
    }

    /// The attempts that a plain retry makes.
    async fn attempts(self, url: &str, limit: Duration, wrap: Wrap) -> u32 {
        #[retry(rules = http::Rules, delay = "0s", budget = "off")]
        async fn order(
            client: Client,
            request: (&str, Duration, Wrap),
            attempts: &mut u32,
        ) -> anyhow::Result<()> {
            *attempts += 1;
            client.post(request.0, request.1, request.2).await
        }
        let mut attempts = 0;
        order(self, (url, limit, wrap), &mut attempts).await.unwrap_err();
        attempts
    }
}

/// A server that counts each POST, and then ends the exchange in the way that the path names.
async fn server() -> (String, Arc<AtomicU32>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, orders) = (format!("http://{}", listener.local_addr().unwrap()), Arc::default());
    let counter = Arc::clone(&orders);
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(answer(stream, Arc::clone(&counter)));
        }
    });
    (url, orders)
}

async fn answer(mut stream: TcpStream, orders: Arc<AtomicU32>) -> std::io::Result<()> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(stream.read_u8().await?.into());
    }
    orders.fetch_add(head.starts_with("POST").into(), Relaxed);
    let path = head.split(' ').nth(1).unwrap().rsplit('/').next().unwrap();
    let answer = match path {
        "close" => return Ok(()),
        "reset" => return stream.set_zero_linger(),
        "hang" => std::future::pending().await,
        "cut-head" => "HTTP/1.1 200 OK\r\nconte".to_owned(),
        "cut-body" => "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nok".to_owned(),
        _ => {
            let (status, next) = path.split_once("-to-").unwrap_or((path, ""));
            format!("HTTP/1.1 {status} X\r\nlocation: /{next}\r\nconnection: close\r\n\r\n")
        }
    };
    stream.write_all(answer.as_bytes()).await
}

fn cases() -> impl Iterator<Item = (Client, Wrap)> {
    Client::ALL.into_iter().flat_map(|client| Wrap::ALL.map(|wrap| (client, wrap)))
}

#[tokio::test]
async fn a_request_that_was_carried_out_is_not_sent_again() {
    let (url, orders) = server().await;
    for (client, wrap) in cases() {
        let redirects = match client {
            Client::Reqwest | Client::Middleware => &["303-to-500", "303-to-close"][..],
            Client::HyperPool | Client::HyperConnection => &[],
        };
        let endings = ["close", "reset", "cut-head", "cut-body", "500", "502", "504"];
        for ending in endings.iter().chain(redirects) {
            let attempts = client.attempts(&format!("{url}/{ending}"), LONG, wrap).await;
            assert_eq!((attempts, orders.swap(0, Relaxed)), (1, 1), "{client:?} {wrap:?} {ending}");
        }
    }
}

#[tokio::test]
async fn a_request_that_the_client_gave_up_on_is_not_sent_again() {
    let url = server().await.0 + "/hang";
    for (client, wrap) in cases() {
        assert_eq!(client.attempts(&url, SHORT, wrap).await, 1, "{client:?} {wrap:?}");
    }
}

#[tokio::test]
async fn a_request_that_could_not_connect_or_was_turned_away_is_sent_again() {
    let ((url, _), (_socket, closed)) = (server().await, closed_port());
    for url in [closed, format!("{url}/408"), format!("{url}/429"), format!("{url}/503")] {
        for (client, wrap) in cases() {
            let attempts = client.attempts(&url, LONG, wrap).await;
            assert_eq!(attempts, wrap.attempts_if_safe(), "{client:?} {wrap:?} {url}");
        }
    }
}

#[tokio::test]
async fn a_returned_500_is_repeated_only_by_an_idempotent_retry() {
    #[retry(rules = http::Rules, delay = "0s")]
    async fn write(url: &str) -> reqwest::Result<reqwest::Response> {
        client().post(url).send().await
    }
    #[retry(rules = http::Rules, delay = "0s", idempotent)]
    async fn write_with_a_key(url: &str) -> reqwest::Result<reqwest::Response> {
        client().post(url).send().await
    }
    let (url, orders) = server().await;
    for (status, expected) in [(500, 1), (502, 1), (504, 1), (503, 3)] {
        write(&format!("{url}/{status}")).await.unwrap();
        assert_eq!(orders.swap(0, Relaxed), expected, "{status}");
        write_with_a_key(&format!("{url}/{status}")).await.unwrap();
        assert_eq!(orders.swap(0, Relaxed), 3, "{status}");
    }
}

#[tokio::test]
async fn an_upload_that_fails_with_another_requests_failure_to_connect_is_not_sent_again() {
    #[retry(rules = http::Rules, delay = "0s")]
    async fn relay(from: &str, to: &str, attempts: &mut u32) -> reqwest::Result<()> {
        *attempts += 1;
        let part = client().get(from).send().await.map(|_| "");
        let body = reqwest::Body::wrap_stream(futures_util::stream::iter([Ok("first"), part]));
        client().post(to).body(body).send().await.map(drop)
    }
    let ((url, _), (_socket, closed), mut attempts) = (server().await, closed_port(), 0);
    relay(&closed, &format!("{url}/hang"), &mut attempts).await.unwrap_err();
    assert_eq!(attempts, 1);
}

#[tokio::test(start_paused = true)]
async fn a_handlers_retry_repeats_only_a_503() {
    #[retry(rules = http::ServerRules)]
    async fn handler(status: u16, runs: &mut u32) -> ::http::Result<::http::Response<()>> {
        *runs += 1;
        ::http::Response::builder().status(status).body(())
    }
    // No response can have the status 0, so that one is an error.
    for (status, expected) in [(0, 1), (500, 1), (501, 1), (504, 1), (503, 3)] {
        let mut runs = 0;
        let _ = handler(status, &mut runs).await;
        assert_eq!(runs, expected, "{status}");
    }
}

#[tokio::test]
async fn a_request_that_our_own_handler_timed_out_is_not_sent_again() {
    #[timeout("1ms")]
    async fn handler() -> Result<(), Unavailable> {
        std::future::pending().await
    }
    let _isolation = testing::isolate();
    let url = serve(axum::Router::new().route("/", post(handler))).await;
    assert_eq!(Client::Reqwest.attempts(&url, LONG, Wrap::Anyhow).await, 1);
}
