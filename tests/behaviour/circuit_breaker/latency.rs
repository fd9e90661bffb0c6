//! The latency that a breaker shows.

use futures_util::future::join_all;
use futures_util::{Stream, stream};
use resilience_core::{circuit_breaker, timeout};

use crate::support::*;

#[circuit_breaker(name = "latency")]
async fn call(reply: Reply) -> Result {
    answer(reply).await
}

/// The median and the 99th percentile must be these milliseconds, or up to an eighth more.
#[track_caller]
fn assert_reads(name: &str, expected: [u64; 2]) {
    let all = breaker(name).snapshot();
    let read = [all.latency_median, all.latency_p99].map(Option::unwrap);
    let is_close =
        |index: usize| (ms(expected[index])..=ms(expected[index]) * 9 / 8).contains(&read[index]);
    assert!(is_close(0) && is_close(1), "{read:?}");
}

#[tokio::test(start_paused = true)]
async fn it_reads_the_median_and_the_tail_and_forgets_them_when_all_is_quiet() {
    let _test = Test::begin();
    for number in 0..200 {
        call(OK.after(if number % 40 == 0 { 900 } else { 20 })).await.unwrap();
    }
    wait(40 * SECOND).await;
    assert_reads("latency", [20, 900]);
    wait(20 * SECOND).await;
    let all = breaker("latency").snapshot();
    assert_eq!((all.latency_median, all.latency_p99), (None, None));
    wait(HOUR).await;
    call(OK.after(5)).await.unwrap();
    assert_reads("latency", [5, 5]);
}

#[tokio::test(start_paused = true)]
async fn a_hang_shows_while_its_calls_still_run() {
    let _test = Test::begin();
    for _ in 0..500 {
        call(OK.after(10)).await.unwrap();
    }
    let hung = start(call(HANG)).await;
    wait(3 * SECOND).await;
    assert_reads("latency", [10, 3 * SECOND]);
    wait(197 * SECOND).await;
    assert_reads("latency", [200 * SECOND; 2]);

    cancel(hung).await;
    wait(HOUR).await;
    assert_eq!(breaker("latency").snapshot().latency_p99, None);
}

#[tokio::test(start_paused = true)]
async fn one_long_call_among_answers_is_not_the_tail() {
    let _test = Test::begin();
    let _report = start(call(HANG)).await;
    for _ in 0..200 {
        call(OK.after(10)).await.unwrap();
    }
    assert_reads("latency", [10, 10]);
}

#[tokio::test(start_paused = true)]
async fn the_timeouts_and_answers_of_all_keys_count_together() {
    #[circuit_breaker(name = "latency.hosts", key = host)]
    #[timeout("1s")]
    async fn fetch(host: u32) -> Result {
        answer(if host < 2 { HANG } else { DOWN.after(50) }).await
    }
    let _test = Test::begin();
    join_all((0..10).map(fetch)).await;
    assert_reads("latency.hosts", [50, SECOND]);
}

#[tokio::test(start_paused = true)]
async fn a_stream_counts_for_its_opening_alone() {
    #[circuit_breaker(name = "latency.stream", stream)]
    async fn feed() -> Result<impl Stream<Item = u32>> {
        wait(30).await;
        Ok(stream::pending())
    }
    let _test = Test::begin();
    let _feed = feed().await.unwrap();
    wait(10 * SECOND).await;
    assert_reads("latency.stream", [30, 30]);
}
