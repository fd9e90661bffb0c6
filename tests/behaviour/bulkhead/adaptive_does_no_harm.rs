//! Late calls that an adaptive bulkhead may delay, but must not refuse.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use futures_util::future::join_all;
use futures_util::stream::{self, StreamExt};
use resilience_core::bulkhead;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::load::{LIGHT, Workers, send};
use crate::support::{Error, HANG, OK, Result, SECOND, Test, answer, ms, pool, start, wait};

#[bulkhead(name = "adaptive harmless", adaptive)]
async fn guarded(body: impl Future<Output = Result>) -> Result {
    body.await
}

fn takes(millis: u64) -> impl Future<Output = Result> + Send {
    guarded(answer(OK.after(millis)))
}

fn refused() -> u64 {
    pool("adaptive harmless").snapshot().rejected
}

async fn after_quick_calls() -> Test {
    let test = Test::begin();
    send(50, 6, || takes(20)).await;
    test
}

/// Each caller takes the next item as soon as it is done with one, as in `buffer_unordered`.
async fn work_through<F>(items: u64, callers: u32, call: impl Fn() -> F + Clone + Send + 'static)
where
    F: Future<Output = Result> + Send,
{
    let (taken, mut tasks) = (Arc::new(AtomicU64::new(0)), JoinSet::new());
    for _ in 0..callers {
        let (taken, call) = (Arc::clone(&taken), call.clone());
        tasks.spawn(async move {
            while taken.fetch_add(1, Relaxed) < items {
                _ = call().await;
            }
        });
    }
    tasks.join_all().await;
}

#[tokio::test(start_paused = true)]
async fn a_fixed_number_of_callers_loses_nothing_to_slower_work() {
    for (callers, millis) in [(32, 300), (600, 2 * SECOND)] {
        let _test = after_quick_calls().await;
        work_through(3000, callers, move || takes(millis)).await;
        assert_eq!(refused(), 0, "{callers} callers");
    }
}

#[tokio::test(start_paused = true)]
async fn a_fixed_number_of_callers_loses_nothing_to_its_own_queue_even_when_more_join() {
    let (_test, workers) = (after_quick_calls().await, Workers::new());
    let call = move || guarded(workers.work());
    tokio::join!(work_through(2000, 64, call.clone()), async {
        wait(3 * SECOND).await;
        work_through(2000, 200, call.clone()).await;
    });
    assert_eq!(refused(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_jump_in_the_latency_costs_no_call() {
    for (gap, millis) in [(LIGHT, 400), (20, 5 * SECOND), (50, 10 * SECOND)] {
        let _test = after_quick_calls().await;
        send(gap, 30, || takes(millis)).await;
        assert_eq!(refused(), 0, "{millis} ms");
    }
}

#[tokio::test(start_paused = true)]
async fn a_jump_to_widely_spread_latencies_costs_no_call() {
    for seed in 0..10 {
        let (_test, random) = (after_quick_calls().await, RefCell::new(Rng::with_seed(seed)));
        let spread = || {
            let mut random = random.borrow_mut();
            300 + random.u64(..100) * random.u64(..100)
        };
        send(20, 15, || takes(spread())).await;
        assert_eq!(refused(), 0, "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_mix_of_hits_and_slow_misses_costs_no_call_from_the_start_or_later() {
    for is_cold in [true, false] {
        let _test = if is_cold { Test::begin() } else { after_quick_calls().await };
        let random = RefCell::new(Rng::with_seed(1));
        let mix = || if random.borrow_mut().u32(..100) < 20 { 5 } else { 3 * SECOND };
        send(LIGHT, 20, || takes(mix())).await;
        assert_eq!(refused(), 0, "cold: {is_cold}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_of_slow_calls_does_not_hold_back_the_quick_ones_after_it() {
    for batch in [20, 600] {
        let _test = after_quick_calls().await;
        for _ in 0..batch {
            start(takes(400)).await;
        }
        wait(300).await;
        for _ in 0..200 {
            start(takes(10)).await;
        }
        assert_eq!(refused(), 0, "a batch of {batch}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_caller_that_always_gives_up_does_not_keep_a_limit_in_force() {
    let _test = after_quick_calls().await;
    let impatient = || async {
        tokio::time::timeout(ms(SECOND), guarded(answer(HANG))).await.unwrap_or(Err(Error::Down))
    };
    let others = async {
        send(500, 30, || takes(20)).await;
        send(500, 600, || takes(20)).await
    };
    assert_eq!(tokio::join!(send(50, 630, impatient), others).1.failed, 0);
}

#[tokio::test(start_paused = true)]
async fn five_thousand_calls_at_once_are_all_served() {
    for is_cold in [true, false] {
        let _test = if is_cold { Test::begin() } else { after_quick_calls().await };
        let results = join_all((0..5000).map(|_| takes(100))).await;
        assert_eq!(results.iter().flatten().count(), 5000, "cold: {is_cold}");
    }
}

#[tokio::test(start_paused = true)]
async fn calls_that_take_up_to_two_minutes_are_all_served() {
    let (_test, random) = (Test::begin(), RefCell::new(Rng::with_seed(1)));
    send(20, 600, || takes(random.borrow_mut().u64(SECOND..=120 * SECOND))).await;
    assert_eq!(refused(), 0);
}

#[tokio::test(start_paused = true)]
async fn slow_jobs_after_quick_reads_are_all_served() {
    for read in [1, 20, 500] {
        let _test = Test::begin();
        for _ in 0..100 {
            takes(read).await.unwrap();
        }
        let jobs = stream::iter(0..5000).map(|_| takes(10 * SECOND)).buffer_unordered(600);
        assert_eq!((jobs.count().await, refused()), (5000, 0), "reads of {read} ms");
    }
}

#[tokio::test(start_paused = true)]
async fn a_latency_that_climbs_with_no_queue_costs_at_most_a_twentieth() {
    for gap in [5, LIGHT, 50] {
        let _test = Test::begin();
        send(gap, 10, || takes(50)).await;
        let began = Instant::now();
        let climbing = || {
            guarded(async move {
                let age = u64::try_from(began.elapsed().as_millis()).unwrap();
                answer(OK.after(50 + age.min(60 * SECOND) * 4950 / (60 * SECOND))).await
            })
        };
        send(gap, 60, climbing).await;
        wait(60 * SECOND).await;
        assert!(refused() <= 60 * SECOND / gap / 20, "a gap of {gap} ms: {}", refused());
    }
}
