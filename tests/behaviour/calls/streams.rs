//! A call that lasts as long as the stream that it returns.

use std::io;
use std::panic::AssertUnwindSafe;

use futures_util::stream::{self, BoxStream, LocalBoxStream};
use futures_util::{FutureExt, Stream, StreamExt};
use resilience_core::UnavailableKind::{BulkheadFull, TimedOut};
use resilience_core::{Rules, bulkhead, circuit_breaker, fallback, registry, retry, timeout};

use crate::support::*;

#[circuit_breaker(name = "streams.feed", ignore = Error::is_not_found)]
#[bulkhead(name = "streams.feed", max = 1, stream)]
#[timeout(name = "streams.feed", after = "1s", idle = "10s")]
async fn feed(opening: Reply, items: Vec<Reply>) -> Result<impl Stream<Item = Result> + Unpin> {
    answer(opening).await?;
    Ok(stream::iter(items).then(answer))
}

/// Successes, failures, and permits in use.
fn counts() -> (u64, u64, u64) {
    let all = breaker("streams.feed").snapshot();
    (all.successes, all.failures, pool("streams.feed").snapshot().in_flight)
}

#[tokio::test(start_paused = true)]
async fn the_permit_is_held_to_the_end_which_is_one_success() {
    let _test = Test::begin();
    let mut items = feed(OK, vec![OK.after(5000), NOT_FOUND, OK]).await.unwrap();
    assert_eq!(refusal(feed(OK, vec![]).await.map(drop)), BulkheadFull);
    for expected in [Ok(1), Err(Error::NotFound), Ok(1)] {
        assert_eq!((items.next().await, counts()), (Some(expected), (0, 0, 1)));
    }
    assert_eq!((items.next().await, counts()), (None, (1, 0, 0)));
    drop(items);
    assert_eq!(counts(), (1, 0, 0));
}

#[tokio::test(start_paused = true)]
async fn the_first_error_is_the_only_verdict() {
    let _test = Test::begin();
    let mut items = feed(OK, vec![OK, DOWN, DOWN, OK]).await.unwrap();
    items.by_ref().take(2).count().await;
    assert_eq!(counts(), (0, 1, 1));
    assert_eq!((items.count().await, counts()), (2, (0, 1, 0)));
}

#[tokio::test(start_paused = true)]
async fn a_consumer_that_leaves_frees_the_permit_and_blames_nobody() {
    let _test = Test::begin();
    for (replies, successes) in [(vec![HANG], 0), (vec![OK, HANG], 1)] {
        let items = feed(OK, replies).await.unwrap();
        give_up_after(9000, async move { Ok(items.count().await.try_into().unwrap()) }).await;
        assert_eq!(counts(), (successes, 0, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_stalled_stream_ends_with_an_error() {
    let test = Test::begin();
    let mut items = feed(OK, vec![OK.after(10_000), HANG, OK]).await.unwrap();
    assert_eq!(items.next().await, Some(Ok(1)));
    let timed_out = unavailable(items.next().await.unwrap());
    assert_eq!((timed_out.kind(), timed_out.may_have_run(), test.now()), (TimedOut, true, 20_000));
    assert_eq!((counts(), items.next().await), ((0, 1, 0), None));
    assert_eq!(registry().timeout("streams.feed").unwrap().snapshot().timed_out, 1);
}

#[tokio::test(start_paused = true)]
async fn a_slow_consumer_is_never_cut_off() {
    let _test = Test::begin();
    let mut items = feed(OK, vec![OK.after(9000), OK.after(9000)]).await.unwrap();
    for _ in 0..2 {
        wait(HOUR).await;
        assert_eq!(items.next().await, Some(Ok(1)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_or_late_opening_is_an_ordinary_failure() {
    let _test = Test::begin();
    assert_eq!(feed(DOWN, vec![]).await.map(drop), Err(Error::Down));
    assert_eq!(refusal(feed(HANG, vec![]).await.map(drop)), TimedOut);
    assert_eq!(counts(), (0, 2, 0));
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_the_stream_is_a_failure() {
    let _test = Test::begin();
    let items = feed(OK, vec![PANIC]).await.unwrap();
    assert!(AssertUnwindSafe(items.count()).catch_unwind().await.is_err());
    assert_eq!(counts(), (0, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn retry_and_fallback_cover_only_the_opening() {
    #[retry(name = "streams.retry", attempts = 2)]
    #[bulkhead(name = "streams.retry", max = 1, key = "one", stream)]
    #[fallback(value = stream::iter([Ok(7)]).boxed_local())]
    async fn call(script: &Script) -> Result<LocalBoxStream<'_, Result>> {
        script.answer().await?;
        Ok(stream::once(script.answer()).boxed_local())
    }
    let _test = Test::begin();
    let script = Script::of([DOWN, OK, DOWN]);
    let items = call(&script).await.unwrap();
    assert_eq!(pool("streams.retry").snapshot().in_flight, 1);
    assert_eq!(items.collect::<Vec<_>>().await, [Err(Error::Down)]);

    let script = Script::of([DOWN, DOWN]);
    let items = call(&script).await.unwrap();
    assert_eq!(pool("streams.retry").snapshot().in_flight, 0);
    assert_eq!(items.collect::<Vec<_>>().await, [Ok(7)]);
    let all = registry().retry("streams.retry").unwrap().snapshot();
    assert_eq!((all.successes_with_retry, all.failures_with_retry), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn items_of_any_type_are_judged_as_far_as_the_rules_know_them() {
    struct Api;
    impl Rules<Error> for Api {}
    impl Rules<io::Error> for Api {
        fn ignore(&self, error: &io::Error) -> bool {
            error.kind() == io::ErrorKind::NotFound
        }
    }
    #[circuit_breaker(name = "streams.items", rules = Api, stream)]
    async fn ruled(kind: io::ErrorKind) -> Result<BoxStream<'static, io::Result<()>>> {
        Ok(stream::iter([Err(kind.into())]).boxed())
    }
    #[circuit_breaker(name = "streams.items", rules = Api, stream)]
    async fn unknown() -> Result<impl Stream<Item = std::result::Result<(), u8>>> {
        Ok(stream::iter([Err(Default::default())]))
    }
    #[circuit_breaker(name = "streams.items", stream)]
    async fn plain<T>(item: T) -> Result<impl Stream<Item = T>> {
        Ok(stream::iter([item]))
    }
    let _test = Test::begin();
    let failures = || breaker("streams.items").snapshot().failures;
    ruled(io::ErrorKind::NotFound).await.unwrap().count().await;
    assert_eq!((plain(1).await.unwrap().count().await, failures()), (1, 0));
    ruled(io::ErrorKind::BrokenPipe).await.unwrap().count().await;
    assert_eq!((unknown().await.unwrap().count().await, failures()), (1, 2));
}

#[tokio::test(start_paused = true)]
async fn stream_false_covers_only_the_opening() {
    #[bulkhead(max = 1, stream = false)]
    async fn call() -> Result<impl Stream<Item = u32>> {
        Ok(stream::pending())
    }
    let _test = Test::begin();
    let (first, second) = (call().await, call().await);
    assert!(first.is_ok() && second.is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_consumer_that_looks_ahead_and_then_is_busy_is_not_cut_off() {
    #[timeout(idle = "1s", stream)]
    async fn call() -> Result<impl Stream<Item = Result> + Unpin> {
        Ok(stream::once(async { answer(OK.after(5)).await.and(answer(OK.after(5)).await) }))
    }
    let _test = Test::begin();
    let mut items = call().await.unwrap();
    assert!(items.next().now_or_never().is_none());
    wait(2000).await;
    assert_eq!(items.next().await, Some(Ok(1)));
}
