//! The events that explain a trace: those of streams, timeouts and fallbacks.

use std::future::pending;
use std::io;

use axum::body::Body;
use futures_util::{Stream, StreamExt, stream};
use resilience_core::tower::ResilienceLayer;
use resilience_core::{Timeout, circuit_breaker, fallback, retry, testing, timeout};
use tokio::time::sleep;
use tower::{Layer, ServiceExt, service_fn};
use tracing::{Instrument, info_span};

use super::export::trace;
use super::{Result, answer, ms};

#[tokio::test(start_paused = true)]
async fn a_streams_events_stay_in_the_span_that_opened_it_which_ends_with_the_stream() {
    #[retry(name = "feed", delay = "100ms", jitter = 0, idempotent)]
    #[circuit_breaker(name = "feed", key = "news", window = 2, stream)]
    #[timeout(name = "feed", after = "5s", idle = "1s")]
    async fn feed(is_up: &mut bool) -> Result<impl Stream<Item = Result> + use<>> {
        answer(10, std::mem::replace(is_up, true)).await?;
        Ok(stream::pending())
    }
    let _isolation = testing::isolate();
    let trace = trace(async {
        let mut feed = Box::pin(feed(&mut false).instrument(info_span!("open")).await.unwrap());
        feed.next().instrument(info_span!("read")).await.unwrap().unwrap_err();
        sleep(ms(500)).await;
    })
    .await;
    assert_eq!(
        trace.tree()[1..],
        [
            "  0-1120 open",
            "    10-110 resilience.wait policy=retry name=feed attempt=2 previous_error=down outcome=elapsed",
            "    110-120 resilience.attempt policy=retry name=feed attempt=2 key=news outcome=success",
            "  120-1120 read",
        ]
    );
    let events = trace.events("open");
    assert!(events[1].starts_with("closed -> open"), "{events:#?}");
    assert_eq!(
        events[2],
        "a call timed out policy=timeout name=feed key=news limit=idle duration=1s"
    );
    assert_eq!(trace.events("read"), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn so_do_those_of_a_response_body_in_the_layer() {
    let _isolation = testing::isolate();
    Timeout::builder("body").after(ms(100)).lifetime(ms(2000)).register().unwrap();
    let layer = ResilienceLayer::builder().timeout("body").stream().build().unwrap();
    let endless = || Body::from_stream(stream::pending::<Result<Vec<u8>>>());
    let service =
        layer.layer(service_fn(|()| async { Result::Ok(http::Response::new(endless())) }));
    let trace = trace(async {
        let response = service.oneshot(()).instrument(info_span!("open")).await.unwrap();
        axum::body::to_bytes(Body::new(response.into_body()), 1).await.unwrap_err();
    });
    assert_eq!(
        trace.await.events("open"),
        ["a call timed out policy=timeout name=body limit=lifetime duration=2s"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_timeouts_line_says_which_limit_fired_and_has_the_calls_key() {
    #[retry(delay = "10s", jitter = 0, idempotent)]
    #[circuit_breaker(key = host)]
    #[timeout(name = "slow", after = "1s", total = "11500ms")]
    async fn fetch(host: &str) -> Result {
        pending().await
    }
    let _isolation = testing::isolate();
    let trace = trace(fetch("a.example")).await;
    let line = "a call timed out policy=timeout name=slow key=a.example";
    assert_eq!(trace.events("request")[0], format!("{line} limit=after duration=1s"));
    assert_eq!(trace.events("resilience.attempt"), [format!("{line} limit=total duration=11.5s")]);
}

async fn leak() -> Result<u32> {
    answer(1, true).await?;
    Err(io::Error::other("GET https://app:hunter2@db.example/v1?key=abc failed, password=hunter2"))
}

#[tokio::test(start_paused = true)]
async fn each_fallbacks_line_and_each_span_has_the_error_without_its_secrets() {
    #[fallback(value = 0)]
    #[retry(attempts = 2)]
    async fn by_value() -> Result<u32> {
        leak().await
    }
    #[fallback(fn = zero)]
    async fn by_function() -> Result<u32> {
        leak().await
    }
    fn zero(_: resilience_core::Cause<u32, io::Error>) -> u32 {
        0
    }
    #[fallback(stale = "1m", scope = (), skip(is_up), ignore = |_| false)]
    async fn by_stale(is_up: bool) -> Result<u32> {
        if is_up { Ok(1) } else { leak().await }
    }
    let _isolation = testing::isolate();
    by_stale(true).await.unwrap();
    let trace =
        trace(async { (by_value().await, by_function().await, by_stale(false).await) }).await;

    let masked = "error=GET https://db.example failed, password=…";
    let mut served = trace.events("request");
    served.retain(|event| event.starts_with("served"));
    assert!(served.len() == 3 && served.iter().all(|line| line.ends_with(masked)), "{served:#?}");
    let tree = trace.tree();
    assert!(tree[1].contains(masked) && tree[2].ends_with(masked), "{tree:#?}");
}

#[tokio::test(start_paused = true)]
async fn a_fallbacks_line_tells_of_a_bad_value_and_of_a_timeout() {
    #[fallback(value = http::Response::new(()), rules = resilience_core::http::Rules)]
    async fn page() -> anyhow::Result<http::Response<()>> {
        Ok(http::Response::builder().status(502).body(())?)
    }
    #[fallback(error = |_| "late")]
    #[timeout(name = "late", after = "1s")]
    async fn late() -> std::result::Result<(), &'static str> {
        pending().await
    }
    let _isolation = testing::isolate();
    let events = trace(async { (page().await, late().await) }).await.events("request");
    assert!(events[0].ends_with("error=HTTP status 502 Bad Gateway"), "{events:#?}");
    assert!(events[2].starts_with("served the `error` fallback"), "{events:#?}");
    assert!(events[2].ends_with("error=`late` timed out"), "{events:#?}");
}
