//! Turns that are used late: behind a bulkhead, after a late timer, or never.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::poll;
use resilience_core::UnavailableKind::{BulkheadFull, RateLimited};
use resilience_core::{Bulkhead, RateLimit, bulkhead, rate_limit};

use crate::support::*;

#[rate_limit(name = "late.stacked", rate = 10, wait = "10s")]
#[bulkhead(name = "late.stacked", max = 1, wait = "10s", queue = 100)]
async fn stacked(reply: Reply) -> Result {
    answer(reply).await
}

#[rate_limit(name = "late.patient", rate = 1, wait = "5s")]
async fn patient() -> Result {
    answer(OK).await
}

#[tokio::test(start_paused = true)]
async fn the_rate_holds_where_bodies_start_when_a_bulkheads_queue_drains_at_once() {
    let test = Test::begin();
    start(stacked(OK.after(5 * SECOND))).await;
    for call in join_all((0..50).map(|_| tokio::spawn(stacked(OK)))).await {
        assert_eq!(call.unwrap(), Ok(1));
    }
    let bursts = [5000, 6000, 7000, 8000, 9000].map(|start| [start; 10]);
    assert_eq!(test.starts()[1..], *bursts.as_flattened());
}

#[tokio::test(start_paused = true)]
async fn a_high_rate_holds_where_bodies_start() {
    #[rate_limit(rate = 2000)]
    #[bulkhead(max = 1, wait = "10s", queue = 10_000)]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }
    let test = Test::begin();
    start(call(OK.after(2500))).await;
    for _ in 0..4 {
        (0..2000).for_each(|_| _ = tokio::spawn(call(OK)));
        wait(SECOND).await;
    }
    assert_eq!(test.starts()[1..], vec![2500; 2000]);
}

#[tokio::test(start_paused = true)]
async fn a_turn_comes_back_at_once_if_its_call_is_dropped_or_refused_at_the_bulkhead() {
    let _test = Test::begin();
    let available = || limit("late.stacked").snapshot().available;
    let _permit = pool("late.stacked").try_acquire().unwrap();
    let (dropped, refused) = (start(stacked(OK)).await, start(stacked(OK)).await);
    wait(2 * SECOND).await;
    cancel(dropped).await;
    assert_eq!(available(), 9);
    assert_eq!(refusal(refused.await.unwrap()), BulkheadFull);
    assert_eq!(available(), 10);
}

#[tokio::test(start_paused = true)]
async fn turns_that_stay_held_do_not_keep_a_waiter_far_beyond_its_wait() {
    #[rate_limit(rate = 1, per = "10ms", wait = "1s")]
    #[bulkhead(name = "late.stuck", max = 1, wait = "1h")]
    async fn call() -> Result {
        answer(OK).await
    }
    let test = Test::begin();
    let _permit = pool("late.stuck").try_acquire().unwrap();
    start(call()).await;
    assert_eq!(refusal(call().await), RateLimited);
    assert!((1000..=1135).contains(&test.now()), "{}", test.now());
}

#[tokio::test(start_paused = true)]
async fn calls_that_were_in_time_are_admitted_though_every_timer_is_late() {
    #[rate_limit(rate = 1, per = "2ms", wait = "1s")]
    async fn call() -> Result {
        answer(OK).await
    }
    let test = Test::begin();
    let calls: Vec<_> = (0..500).map(|_| tokio::spawn(call())).collect();
    // A real timer fires in the millisecond after its moment.
    while test.now() < 1600 {
        tokio::task::yield_now().await;
        tokio::time::advance(ms(3)).await;
    }
    let admitted = join_all(calls).await.into_iter().flat_map(|call| call.unwrap()).count();
    assert_eq!(admitted, 500);
    assert!(test.starts()[499] > 1400, "the timers were not late");
}

#[tokio::test(start_paused = true)]
async fn a_long_queue_is_not_woken_over_and_over() {
    const WAITERS: usize = 2000;
    static POLLS: AtomicUsize = AtomicUsize::new(0);

    #[rate_limit(rate = 1, per = "100ms", wait = "1h")]
    async fn call() -> Result {
        answer(OK).await
    }
    async fn counted() -> Result {
        let mut call = pin!(call());
        poll_fn(|context| {
            POLLS.fetch_add(1, Relaxed);
            call.as_mut().poll(context)
        })
        .await
    }

    let _test = Test::begin();
    call().await.unwrap();
    let mut first = Box::pin(call());
    assert!(poll!(&mut first).is_pending());
    wait(100).await;
    // These all arrive while the first has been offered its turn, and has not yet come for it.
    let calls: Vec<_> = (0..WAITERS).map(|_| tokio::spawn(counted())).collect();
    while POLLS.load(Relaxed) < WAITERS {
        tokio::task::yield_now().await;
    }
    first.await.unwrap();
    wait(1050).await;
    assert_eq!(calls.iter().filter(|call| call.is_finished()).count(), 10);
    let wakes = POLLS.load(Relaxed) - WAITERS;
    assert!(wakes <= 50, "{wakes} wakes for ten turns");
}

#[tokio::test(start_paused = true)]
async fn waiters_go_on_past_those_that_are_no_longer_polled() {
    for stalled in 1..=3 {
        let test = Test::begin();
        patient().await.unwrap();
        let mut forgotten: Vec<_> = (0..stalled).map(|_| Box::pin(patient())).collect();
        for waiter in &mut forgotten {
            assert!(poll!(waiter).is_pending());
        }
        for call in [start(patient()).await, start(patient()).await] {
            assert_eq!(call.await.unwrap(), Ok(1));
        }
        // The next one's alarm rings at its own turn, and each offer before it takes 100 ms.
        let first = 1000 + stalled * 1100;
        assert_eq!(test.starts(), [0, first, first + 1000]);
        assert_eq!(limit("late.patient").snapshot().waiting, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_waiter_that_is_no_longer_polled_does_not_shut_out_calls_that_will_not_wait() {
    let _test = Test::begin();
    patient().await.unwrap();
    let mut forgotten = Box::pin(patient());
    assert!(poll!(&mut forgotten).is_pending());
    wait(SECOND).await;
    assert!(limit("late.patient").try_acquire().is_err());
    wait(100).await;
    assert!(limit("late.patient").try_acquire().is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_waiter_that_was_passed_over_is_first_when_it_comes_back() {
    let test = Test::begin();
    patient().await.unwrap();
    let mut slow = Box::pin(patient());
    assert!(poll!(&mut slow).is_pending());
    let (second, third) = (start(patient()).await, start(patient()).await);
    wait(2500).await;
    assert!(second.is_finished());
    assert_eq!((slow.await, test.now()), (Ok(1), 3100));
    assert_eq!((third.await.unwrap(), test.now()), (Ok(1), 4100));
}

#[tokio::test(start_paused = true)]
async fn a_turn_taken_without_the_lock_never_comes_back_early() {
    let _test = Test::begin();
    let limit = RateLimit::builder("late.high").rate(2000).register().unwrap();
    let take = |calls| (0..calls).filter(|_| limit.try_acquire().is_ok()).count();
    let pass = |micros| tokio::time::advance(Duration::from_micros(micros));
    // One slice of 976 µs is begun, used near its end, and then left for the next.
    assert_eq!(take(1), 1);
    pass(900).await;
    assert_eq!(take(999), 999);
    pass(100).await;
    assert_eq!(take(500), 500);
    pass(999_899).await;
    assert!(take(2000) <= 501);
    pass(100).await;
    assert_eq!(limit.snapshot().available, 1000);
}

#[tokio::test(start_paused = true)]
async fn a_waiter_that_gives_up_wakes_at_most_one_other_at_either_gate() {
    const WAITERS: u32 = 100_000;

    struct Wakes(AtomicUsize);
    impl Wake for Wakes {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Relaxed);
        }
    }

    fn queue_and_cancel<F: Future>(call: impl Fn() -> F) {
        let count = Arc::new(Wakes(AtomicUsize::new(0)));
        let waker = Waker::from(Arc::clone(&count));
        let mut calls: Vec<_> = (0..WAITERS).map(|_| Box::pin(call())).collect();
        for call in &mut calls {
            assert!(call.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
        }
        fastrand::Rng::with_seed(5).shuffle(&mut calls);
        for call in calls {
            drop(call);
            assert!(count.0.swap(0, Relaxed) <= 1);
        }
    }

    let _test = Test::begin();
    let limit = RateLimit::builder("many").rate(1).per(ms(10)).wait(ms(HOUR)).register().unwrap();
    let pool = Bulkhead::builder("many").max(1).wait(ms(HOUR)).queue(WAITERS).register().unwrap();
    let _taken = (limit.try_acquire(), pool.try_acquire());
    queue_and_cancel(|| limit.acquire());
    queue_and_cancel(|| pool.acquire());
    assert_eq!([limit.snapshot().waiting, pool.snapshot().queued], [0, 0]);
}
