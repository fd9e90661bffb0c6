//! Permits and the queue.

use futures_util::future::join_all;
use futures_util::{FutureExt, poll};
use resilience_core::UnavailableKind::BulkheadFull;
use resilience_core::bulkhead;
use tokio::sync::Semaphore;

use crate::support::*;

#[bulkhead(name = "bulkhead.single", max = 1)]
async fn single(reply: Reply) -> Result {
    answer(reply).await
}

#[bulkhead(name = "bulkhead.queue", max = 1, wait = "1s", queue = 4)]
async fn queued(reply: Reply) -> Result {
    answer(reply).await
}

/// The calls in flight, and those in the queue.
fn load(name: &str) -> (u64, u64) {
    let snapshot = pool(name).snapshot();
    (snapshot.in_flight, snapshot.queued)
}

#[tokio::test(start_paused = true)]
async fn without_wait_a_full_bulkhead_refuses_at_once() {
    let test = Test::begin();
    start(single(HANG)).await;
    assert_eq!(refusal(single(OK).await), BulkheadFull);
    assert_eq!((test.bodies(), test.now(), load("bulkhead.single")), (1, 0, (1, 0)));
}

#[tokio::test(start_paused = true)]
async fn the_permit_comes_back_on_every_exit() {
    let _test = Test::begin();
    play("SF", single).await;
    give_up_after(10, single(HANG)).await;
    assert_panics(single(PANIC)).await;
    assert_panics(single(PANIC.after(10))).await;
    assert_eq!(load("bulkhead.single"), (0, 0));
    assert_eq!(pool("bulkhead.single").snapshot().admitted, 5);
}

#[tokio::test(start_paused = true)]
async fn waiters_are_served_in_order_of_arrival() {
    let test = Test::begin();
    let mut calls = Vec::new();
    for takes in [100, 40, 30, 20, 10] {
        calls.push(start(queued(OK.after(takes))).await);
    }
    assert_eq!(load("bulkhead.queue"), (1, 4));
    join_all(calls).await;
    assert_eq!(test.starts(), [0, 100, 140, 170, 190]);
}

#[tokio::test(start_paused = true)]
async fn a_newcomer_cannot_take_a_permit_that_a_waiter_is_due() {
    let _test = Test::begin();
    let permit = pool("bulkhead.queue").try_acquire().unwrap();
    let waiter = start(queued(OK)).await;
    drop(permit);
    assert!(queued(OK).now_or_never().is_none());
    assert_eq!(waiter.await.unwrap(), Ok(1));
}

#[tokio::test(start_paused = true)]
async fn a_waiter_is_refused_when_its_wait_is_over() {
    let test = Test::begin();
    start(queued(HANG)).await;
    assert_eq!(refusal(queued(OK).await), BulkheadFull);
    assert_eq!((test.now(), load("bulkhead.queue")), (1000, (1, 0)));
}

#[tokio::test(start_paused = true)]
async fn the_queue_holds_max_calls_by_default_and_refuses_the_next_at_once() {
    #[bulkhead(name = "bulkhead.default_queue", max = 2, wait = "1s")]
    async fn call() -> Result {
        answer(HANG).await
    }
    let test = Test::begin();
    for _ in 0..4 {
        start(call()).await;
    }
    assert_eq!(refusal(call().await), BulkheadFull);
    assert_eq!((test.now(), load("bulkhead.default_queue")), (0, (2, 2)));
}

#[tokio::test(start_paused = true)]
async fn waiters_that_give_up_lose_no_permit_even_as_it_is_granted() {
    let test = Test::begin();
    let permit = pool("bulkhead.queue").try_acquire().unwrap();
    let mut waiters = [(); 3].map(|()| Box::pin(queued(OK)));
    for waiter in &mut waiters {
        assert!(poll!(waiter).is_pending());
    }
    let [granted, impatient, last] = waiters;
    drop(impatient);
    assert_eq!(load("bulkhead.queue"), (1, 2));
    drop(permit);
    drop(granted);
    assert_eq!(last.await, Ok(1));
    assert_eq!((test.bodies(), test.now(), load("bulkhead.queue")), (1, 0, (0, 0)));
}

#[tokio::test(start_paused = true)]
async fn cooperative_yielding_causes_no_refusal() {
    let _test = Test::begin();
    for call in join_all((0..10_000).map(|_| single(OK))).await {
        assert_eq!(call, Ok(1));
    }
    play(&"S".repeat(10_000), single).await;
}

#[tokio::test(start_paused = true)]
async fn one_slow_dependency_cannot_drain_a_shared_pool() {
    static WORKERS: Semaphore = Semaphore::const_new(200);
    async fn on_a_worker(reply: Reply) -> Result {
        let _worker = WORKERS.try_acquire().map_err(|_| Error::Down)?;
        answer(reply).await
    }
    #[bulkhead(max = 60)]
    async fn a() -> Result {
        on_a_worker(OK.after(10)).await
    }
    #[bulkhead(max = 60)]
    async fn b() -> Result {
        on_a_worker(OK.after(10)).await
    }
    #[bulkhead(max = 40)]
    async fn c() -> Result {
        on_a_worker(HANG).await
    }
    let _test = Test::begin();
    for _ in 0..10 {
        for _ in 0..60 {
            tokio::spawn(c());
        }
        let (a, b) = tokio::join!(join_all((0..60).map(|_| a())), join_all((0..60).map(|_| b())));
        assert!(a.iter().chain(&b).all(Result::is_ok));
        assert_eq!(WORKERS.available_permits(), 200 - 40);
    }
}
