//! Last good values that nobody may be served any more are freed.

use std::sync::{Arc, Weak};

use resilience_core::fallback;

use crate::support::*;

#[fallback(stale = "1m", skip(reply), scope = (), ignore = Error::is_not_found)]
async fn report(_query: &str, reply: Reply) -> Result<Arc<u32>> {
    answer(reply).await.map(Arc::new)
}

async fn kept(query: &str) -> Weak<u32> {
    Arc::downgrade(&report(query, OK).await.unwrap())
}

/// The sweeper runs on a thread of its own, in real time.
fn wait_until_freed(value: &Weak<u32>) {
    let began = std::time::Instant::now();
    while value.strong_count() > 0 {
        assert!(began.elapsed().as_secs() < 30, "the value is still held");
        std::thread::sleep(ms(10));
    }
}

#[tokio::test(start_paused = true)]
async fn expired_values_are_freed_though_the_function_is_never_called_again() {
    let _test = Test::begin();
    for _also_after_it_was_empty in 0..2 {
        let old = kept("old").await;
        wait(40 * SECOND).await;
        let young = kept("young").await;
        wait(40 * SECOND).await;
        wait_until_freed(&old);
        assert_eq!(young.strong_count(), 1);
        wait(40 * SECOND).await;
        wait_until_freed(&young);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_does_not_wait_for_the_sweeper_to_free_what_is_long_expired() {
    let _test = Test::begin();
    kept("old").await;
    wait(70 * SECOND).await;
    kept("new").await;
    let fallback =
        resilience_core::registry().fallback("behaviour::fallback::stale_memory::report");
    assert_eq!(fallback.unwrap().snapshot().stale_entries, 1);
}

#[tokio::test(start_paused = true)]
async fn a_slow_success_does_not_take_the_place_of_a_later_one_that_has_expired() {
    let _test = Test::begin();
    let slow = start(report("a", OK.after(100 * SECOND))).await;
    kept("a").await;
    slow.await.unwrap().unwrap();
    assert_eq!(report("a", DOWN).await, Err(Error::Down));
}

#[test]
fn a_runtime_without_timers_will_do() {
    let _test = Test::begin();
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        kept("a").await;
        assert_eq!(report("a", DOWN).await, Ok(Arc::new(1)));
    });
}

#[tokio::test(start_paused = true)]
async fn a_key_above_four_kib_is_not_kept() {
    let _test = Test::begin();
    for (length, copies) in [(4096, 1), (4097, 0)] {
        let query = "q".repeat(length);
        assert_eq!(kept(&query).await.strong_count(), copies, "{length}");
        assert_eq!(report(&query, DOWN).await.is_ok(), copies == 1);
    }
}

/// A runtime holds file descriptors, and a property test may build one for each case.
#[test]
fn a_cache_that_is_gone_keeps_no_runtime_alive() {
    let witness = Arc::new(());
    let in_runtime = Arc::clone(&witness);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .on_thread_park(move || _ = &in_runtime)
        .build()
        .unwrap();
    runtime.block_on(async {
        let _test = Test::begin();
        kept("any").await;
    });
    drop(runtime);
    assert_eq!(Arc::strong_count(&witness), 1);
}
