//! The ready-made rules, on reqwest calls.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyhow::Context;
use axum::Router;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::get;
use resilience_core::tower::ResilienceLayer;
use resilience_core::{
    Cause, CircuitBreaker, State, Unavailable, circuit_breaker, fallback, http, registry, retry,
    testing,
};
use tower::{Layer, ServiceExt};

use crate::{LONG, client, recorded, serve};

/// Answers `/503` with 503, and `/503/60` with `Retry-After: 60` too.
struct Upstream {
    url: String,
    requests: Arc<AtomicU32>,
}

impl Upstream {
    async fn start() -> Self {
        let requests = Arc::new(AtomicU32::new(0));
        let counter = Arc::clone(&requests);
        let answer = move |Path(parts): Path<Vec<u16>>| async move {
            counter.fetch_add(1, Relaxed);
            let wait = parts.get(1).map(|seconds| [("retry-after", seconds.to_string())]);
            (StatusCode::from_u16(parts[0]).unwrap(), wait, "42")
        };
        let app = Router::new()
            .route("/{status}", get(answer.clone()))
            .route("/{status}/{wait}", get(answer));
        Self { url: serve(app).await, requests }
    }

    fn at(&self, path: impl std::fmt::Display) -> String {
        format!("{}/{path}", self.url)
    }

    fn take_requests(&self) -> u32 {
        self.requests.swap(0, Relaxed)
    }
}

#[derive(Debug, thiserror::Error)]
enum ApiError {
    #[error("the call failed")]
    Source(#[source] reqwest::Error),
    #[error(transparent)]
    Transparent(#[from] reqwest::Error),
    #[error(transparent)]
    Status(#[from] http::StatusError),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

#[circuit_breaker(name = "upstream", rules = http::Rules)]
#[retry(idempotent, delay = "1ms")]
async fn fetch(url: &str) -> anyhow::Result<reqwest::Response> {
    Ok(client().get(url).send().await?)
}

#[circuit_breaker(name = "upstream", rules = http::Rules)]
#[retry(idempotent, delay = "1ms")]
async fn decode(url: &str) -> Result<u32, ApiError> {
    Ok(http::error_for_status(client().get(url).send().await?)?.json().await?)
}

#[circuit_breaker(name = "upstream", ignore = http::is_callers_fault)]
#[retry(delay = "1ms")]
async fn decode_with_reqwest_alone(url: &str) -> anyhow::Result<u32> {
    Ok(client().get(url).send().await?.error_for_status().context("asking")?.json().await?)
}

const ATTEMPTS: [(u16, u32); 6] = [(400, 1), (404, 1), (408, 3), (429, 3), (500, 3), (503, 3)];

#[tokio::test]
async fn a_returned_response_fails_on_5xx_408_and_429() {
    let _isolation = testing::isolate();
    let upstream = Upstream::start().await;
    for (status, attempts) in ATTEMPTS.into_iter().chain([(200, 1), (304, 1)]) {
        assert_eq!(fetch(&upstream.at(status)).await.unwrap().status(), status);
        assert_eq!(upstream.take_requests(), attempts, "{status}");
    }
    assert_eq!(recorded("upstream"), (4, 12, 0));
}

#[tokio::test]
async fn a_status_inside_an_error_is_judged_the_same_way() {
    let upstream = Upstream::start().await;
    for (status, attempts) in ATTEMPTS {
        let _isolation = testing::isolate();
        let error = decode(&upstream.at(status)).await.unwrap_err();
        assert!(matches!(error, ApiError::Status(error) if error.status() == status));
        decode_with_reqwest_alone(&upstream.at(status)).await.unwrap_err();
        assert_eq!(upstream.take_requests(), 2 * attempts, "{status}");
        assert_eq!(recorded("upstream"), if attempts == 1 { (0, 0, 2) } else { (0, 6, 0) });
    }
    let _isolation = testing::isolate();
    assert_eq!(decode(&upstream.at(200)).await.unwrap(), 42);
}

#[tokio::test]
async fn a_wait_beyond_max_delay_ends_the_retries() {
    let _isolation = testing::isolate();
    let upstream = Upstream::start().await;
    assert_eq!(fetch(&upstream.at("503/60")).await.unwrap().status(), 503);
    let error = decode(&upstream.at("429/60")).await.unwrap_err();
    assert_eq!(upstream.take_requests(), 2);

    let error = anyhow::Error::from(error);
    assert_eq!(format!("{error:#}"), "the server answered 429 Too Many Requests: retry after 60s");
    let cause = Cause::<reqwest::Response, _>::Error(error);
    assert_eq!(http::retry_after(&cause).unwrap().as_secs(), 60);
}

#[tokio::test]
async fn what_the_server_does_not_support_is_neither_retried_nor_counted() {
    let _isolation = testing::isolate();
    let upstream = Upstream::start().await;
    for status in [501, 505] {
        assert_eq!(fetch(&upstream.at(status)).await.unwrap().status(), status);
        decode(&upstream.at(status)).await.unwrap_err();
    }
    assert_eq!((upstream.take_requests(), recorded("upstream")), (4, (0, 0, 4)));
}

#[tokio::test(start_paused = true)]
async fn a_403_that_names_a_delay_is_a_throttle() {
    #[retry(rules = http::Rules)]
    #[fallback(stale = "1h", skip(status, wait, attempts), scope = ())]
    async fn read(status: u16, wait: &str, attempts: &AtomicU32) -> anyhow::Result<u16> {
        attempts.fetch_add(1, Relaxed);
        let response = ::http::Response::builder().status(status).header("retry-after", wait);
        Ok(http::error_for_status(response.body(())?)?.status().as_u16())
    }
    let (_isolation, attempts) = (testing::isolate(), AtomicU32::new(0));
    read(200, "", &attempts).await.unwrap();
    let start = tokio::time::Instant::now();
    assert_eq!(read(403, "2", &attempts).await.unwrap(), 200);
    assert!(start.elapsed().as_secs() >= 4);
    assert_eq!(read(403, "0", &attempts).await.unwrap(), 200);
    read(403, "", &attempts).await.unwrap_err();
    assert_eq!(attempts.into_inner(), 1 + 3 + 3 + 1);

    let response = ::http::Response::builder().status(403).header("retry-after", 2);
    assert!(http::is_failure(&response.body(()).unwrap()));
}

#[tokio::test]
async fn a_status_error_from_a_borrowed_response_leaves_the_body_and_keeps_the_headers() {
    #[retry(idempotent, delay = "1ms", rules = http::Rules)]
    async fn log_in(url: &str) -> anyhow::Result<()> {
        let response = client().get(url).send().await?;
        let Err(error) = http::error_for_status_ref(&response) else { return Ok(()) };
        Err(error).context(response.text().await?)
    }
    let upstream = Upstream::start().await;
    let error = log_in(&upstream.at(401)).await.unwrap_err();
    assert_eq!((upstream.take_requests(), &*error.to_string()), (1, "42"));
    let error: http::StatusError = error.downcast().unwrap();
    assert_eq!(error.headers()["content-length"], "2");
    assert!(!format!("{error:?}").contains("content-length"));
}

#[test]
fn a_status_above_599_is_a_servers_error() {
    for status in [600, 999] {
        let response = ::http::Response::builder().status(status).body(()).unwrap();
        assert!(http::is_failure(&response));
        assert!(!http::is_callers_fault(&http::error_for_status(response).unwrap_err()));
    }
}

#[test]
fn a_status_error_says_its_status_once_and_is_found_however_it_is_wrapped() {
    let wrappings: [fn(http::StatusError) -> anyhow::Error; 3] = [
        |error| error.into(),
        |error| ApiError::Status(error).into(),
        |error| io::Error::other(error).into(),
    ];
    for wrap in wrappings {
        for (status, wait, text) in [
            (404, None, "404 Not Found: client error"),
            (404, Some(2), "404 Not Found: retry after 2s"),
            (503, None, "503 Service Unavailable: server error"),
            (503, Some(2), "503 Service Unavailable: retry after 2s"),
        ] {
            let response = ::http::Response::builder().status(status);
            let response = response.header("retry-after", wait.unwrap_or(0_u64)).body(()).unwrap();
            let error = wrap(http::error_for_status(response).unwrap_err());
            assert_eq!(format!("{error:#}"), format!("the server answered {text}"));
            assert_eq!(http::is_callers_fault(&error), status == 404, "{text}");
            let delay = http::retry_after_error(&Cause::<(), _>::Error(error));
            assert_eq!(delay.map(|delay| delay.as_secs()), wait, "{text}");
        }
    }
    assert!(!http::is_callers_fault(&io::Error::other("the server answered 404 times")));
}

#[tokio::test]
async fn retry_after_error_fits_a_generic_body() {
    #[retry(attempts = 2, delay = "1ms", retry_after = http::retry_after_error)]
    async fn parse<T: std::str::FromStr>(url: &str) -> anyhow::Result<T> {
        let text = http::error_for_status(client().get(url).send().await?)?.text().await?;
        text.parse().ok().context("parsing")
    }
    let _isolation = testing::isolate();
    let upstream = Upstream::start().await;
    parse::<u8>(&upstream.at("503/60")).await.unwrap_err();
    assert_eq!(upstream.take_requests(), 1);
}

#[tokio::test]
async fn an_invalid_url_counts_against_no_breaker() {
    let _isolation = testing::isolate();
    fetch("not a URL").await.unwrap_err();
    let layer = ResilienceLayer::builder().circuit_breaker("upstream").fail_if(http::is_failure);
    let service = layer.ignore(http::is_callers_fault).build().unwrap().layer(client());
    service.oneshot(client().get("ftp://127.0.0.1").build().unwrap()).await.unwrap_err();
    assert_eq!(recorded("upstream"), (0, 0, 2));
}

#[tokio::test]
async fn lasting_429s_open_the_breaker() {
    let _isolation = testing::isolate();
    // In real time, the automatic window and cooldown would depend on the machine's speed.
    CircuitBreaker::builder("upstream").window(20).cooldown(LONG).register().unwrap();
    let upstream = Upstream::start().await;
    for _ in 0..10 {
        let _ = fetch(&upstream.at(429)).await;
    }
    assert_eq!(registry().circuit_breaker("upstream").unwrap().state(), State::Open);
    assert_eq!(upstream.take_requests(), 20);
}

#[tokio::test]
async fn a_reqwest_error_is_found_however_it_is_wrapped() {
    let wrappings: [fn(reqwest::Error) -> bool; 9] = [
        |error| http::is_callers_fault(&error),
        |error| http::is_callers_fault(&anyhow::Error::from(error).context("asking")),
        |error| http::is_callers_fault(&Box::<dyn Error>::from(error)),
        |error| http::is_callers_fault(&Box::<dyn Error + Send + Sync>::from(error)),
        |error| http::is_callers_fault(&(Arc::new(error) as Arc<dyn Error + Send + Sync>)),
        |error| http::is_callers_fault(&io::Error::other(error)),
        |error| http::is_callers_fault(&ApiError::Source(error)),
        |error| http::is_callers_fault(&ApiError::Transparent(error)),
        |error| http::is_callers_fault(&anyhow::Error::from(ApiError::Transparent(error))),
    ];
    let upstream = Upstream::start().await;
    let not_a_list = async |url: &str| {
        client().get(url).send().await?.error_for_status()?.json::<Vec<u32>>().await
    };
    for (url, expected) in [
        (upstream.at(404), true),
        (upstream.at(499), true),
        ("not a URL".into(), true),
        ("ftp://127.0.0.1".into(), true),
        (upstream.at(429), false),
        (upstream.at(503), false),
        (upstream.at(200), false),
    ] {
        for (index, is_callers_fault) in wrappings.iter().enumerate() {
            let error = not_a_list(&url).await.unwrap_err();
            assert_eq!(is_callers_fault(error), expected, "{url}, wrapping {index}");
        }
    }
}

#[test]
fn a_request_that_the_http_crate_cannot_build_is_the_callers_fault() {
    let uri = "not a URI".parse::<::http::Uri>().unwrap_err();
    let request = ::http::Request::get("/").header("bad name", 1).body(()).unwrap_err();
    assert!(http::is_callers_fault(&io::Error::other(uri)));
    assert!(http::is_callers_fault(&anyhow::Error::from(request).context("asking")));
}

#[test]
fn an_error_that_only_reads_like_one_of_them_is_a_failure() {
    #[derive(Debug, thiserror::Error)]
    #[error("{0}")]
    struct Relayed(&'static str);

    for text in [
        "builder error",
        "HTTP status client error (404 Not Found) for url (http://127.0.0.1/)",
        "the server answered 404 Not Found",
    ] {
        for error in [anyhow::anyhow!(text), io::Error::other(text).into(), Relayed(text).into()] {
            assert!(!http::is_callers_fault(&error), "{error:?}");
        }
    }
}

#[tokio::test]
async fn a_broken_connection_is_a_failure() {
    let _isolation = testing::isolate();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    decode(&url).await.unwrap_err();
    assert_eq!(recorded("upstream"), (0, 3, 0));
}
