//! `resilience.attempt`, of retries, hedges and failovers.

use std::cell::Cell;
use std::future::pending;
use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use resilience_core::{Hedge, Retry, circuit_breaker, failover, hedge, retry, testing};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tracing::{Instrument, info, info_span};

use super::export::{ON_EXPORT, trace};
use super::{Result, answer, ms};

const DELAY: &str = "resilience.wait policy=retry name=twice attempt=2 previous_error=down";
const SECOND: &str = "resilience.attempt policy=retry name=twice attempt=2";

/// Fails after 10 ms, and runs `second` 100 ms later.
async fn twice(second: impl Future<Output = Result>) -> Result {
    #[retry(name = "twice", attempts = 2, delay = "100ms", jitter = 0)]
    async fn run<F: Future<Output = Result>>(
        is_first: &mut bool,
        second: &mut Option<F>,
    ) -> Result {
        if std::mem::take(is_first) {
            answer(10, false).await
        } else {
            second.take().unwrap().await
        }
    }
    run(&mut true, &mut Some(second)).await
}

#[tokio::test(start_paused = true)]
async fn only_the_users_spans_and_events_inside_an_attempt_nest_under_it() {
    let _isolation = testing::isolate();
    let call = twice(async {
        answer(10, true).await?;
        info!("inside");
        answer(10, true).instrument(info_span!("query")).await
    });
    let beside = async {
        sleep(ms(115)).await;
        drop(info_span!("beside"));
    };
    let trace = trace(async { tokio::join!(call, beside) }).await;
    assert_eq!(
        trace.tree()[1..],
        [
            format!("  10-110 {DELAY} outcome=elapsed"),
            format!("  110-130 {SECOND} outcome=success"),
            "    120-130 query".into(),
            "  115-115 beside".into(),
        ]
    );
    assert_eq!(trace.events("resilience.attempt"), ["inside"]);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_dropped_ends_its_span_there() {
    let _isolation = testing::isolate();
    let dropped_after = async |millis| {
        let work = async {
            timeout(ms(millis), twice(pending())).await.unwrap_err();
            sleep(ms(500)).await;
        };
        trace(work).await.tree().pop().unwrap()
    };
    assert_eq!(dropped_after(50).await, format!("  10-50 {DELAY} outcome=cancelled"));
    assert_eq!(dropped_after(150).await, format!("  110-150 {SECOND} outcome=cancelled"));
}

#[tokio::test]
async fn the_exported_end_of_a_dropped_attempt_is_its_drop_and_not_its_last_poll() {
    let (_isolation, started) = (testing::isolate(), Notify::new());
    // The call is not polled again between this pause and its drop.
    let paused = async {
        let mut work = Box::pin(twice(async {
            started.notify_one();
            pending().await
        }));
        tokio::select! { _ = &mut work => {}, () = started.notified() => {}, };
        sleep(ms(30)).await;
    };
    assert!(trace(paused).await.exported_length("resilience.attempt") >= ms(30));
}

#[tokio::test(start_paused = true)]
async fn a_panic_ends_the_attempt_and_leaves_its_span() {
    let _isolation = testing::isolate();
    let trace = trace(async {
        AssertUnwindSafe(twice(async { panic!("a bug") })).catch_unwind().await.unwrap_err();
        drop(info_span!("afterwards"));
    });
    assert_eq!(
        trace.await.tree()[2..],
        [
            format!("  110-110 {SECOND} outcome=failure error=the call panicked"),
            "  110-110 afterwards".into()
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_hedge_has_a_span_for_each_further_attempt_and_cancels_the_losers() {
    #[hedge(name = "race", after = "50ms", attempts = 3, idempotent)]
    async fn race(latencies: &Cell<&[u64]>) -> Result {
        let (own, rest) = latencies.get().split_first().unwrap();
        latencies.set(rest);
        answer(*own, true).await
    }
    let _isolation = testing::isolate();
    assert_eq!(
        trace(race(&Cell::new(&[900, 900, 10]))).await.tree(),
        [
            "0-110 request",
            "  50-110 resilience.attempt policy=hedge name=race attempt=2 outcome=cancelled",
            "  100-110 resilience.attempt policy=hedge name=race attempt=3 outcome=success",
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_span_that_a_handles_closure_makes_nests_under_its_attempt() {
    let _isolation = testing::isolate();
    let hedge = Hedge::builder("handle").after(ms(50)).register().unwrap();
    let call = hedge.call_idempotent(|| answer(70, true).instrument(info_span!("query")));
    assert_eq!(
        trace(call).await.tree()[1..],
        [
            "  0-70 query",
            "  50-70 resilience.attempt policy=hedge name=handle attempt=2 outcome=cancelled",
            "    50-70 query",
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_failover_names_each_target_and_starts_again_with_a_retry() {
    #[retry(name = "hosts", attempts = 2, delay = "100ms", jitter = 0)]
    #[failover(name = "hosts", over = *hosts.next().unwrap(), as = host)]
    #[circuit_breaker(name = "hosts.each", key = host)]
    async fn fetch(hosts: &mut std::slice::Iter<'_, &[&str]>) -> Result {
        answer(10, *host == "good").await
    }
    let _isolation = testing::isolate();
    assert_eq!(
        trace(fetch(&mut [&["a", "b"][..], &["a", "good"]].iter())).await.tree(),
        [
            "0-140 request",
            "  10-20 resilience.attempt policy=failover name=hosts attempt=2 previous_error=down key=b outcome=failure error=down",
            "  20-120 resilience.wait policy=retry name=hosts attempt=2 previous_error=down outcome=elapsed",
            "  120-130 resilience.attempt policy=retry name=hosts attempt=2 key=a outcome=failure error=down",
            "  130-140 resilience.attempt policy=failover name=hosts attempt=2 previous_error=down key=good outcome=success",
        ]
    );
    let tree = trace(fetch(&mut [&["a"][..], &[]].iter())).await.tree();
    let no_target =
        "  110-110 resilience.attempt policy=retry name=hosts attempt=2 outcome=refused";
    assert!(tree[2].starts_with(no_target), "{tree:#?}");
}

#[tokio::test]
async fn a_blocking_retry_has_the_same_spans() {
    let _isolation = testing::isolate();
    let retry = Retry::builder("sync").attempts(2).delay(ms(1)).register().unwrap();
    let fail = || info_span!("query").in_scope(|| Err::<(), _>(()));
    let tree = trace(async { retry.call_sync(fail, |()| true) }).await.tree();
    let names = tree.iter().map(|line| line.replace(|c: char| c.is_ascii_digit() || c == '-', ""));
    let error = "error=an error of type `()`";
    assert_eq!(
        names.collect::<Vec<_>>(),
        [
            " request".into(),
            "   query".into(),
            format!(
                "   resilience.wait policy=retry name=sync attempt= previous_{error} outcome=elapsed"
            ),
            format!(
                "   resilience.attempt policy=retry name=sync attempt= outcome=failure {error}"
            ),
            "     query".into(),
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_subscriber_that_exports_through_a_failover_does_not_recurse() {
    #[failover(over = [1, 2], as = _collector, blocking)]
    fn export() -> Result {
        Err(std::io::Error::other("down"))
    }
    let _isolation = testing::isolate();
    let work = async {
        ON_EXPORT.set(Some(|| drop(export())));
        twice(answer(0, true)).await.unwrap();
        ON_EXPORT.set(None);
    };
    assert_eq!(trace(work).await.tree().len(), 3);
}
