//! A bulkhead that finds its own limit.

use resilience_core::{Bulkhead, Config, Priority, bulkhead, priority, registry, timeout};

use crate::load::{HEAVY, LIGHT, Tally, Workers, send};
use crate::support::{DOWN, Error, HANG, OK, Result, SECOND, Test, answer, ms, pool, start, wait};

#[bulkhead(name = "adaptive", adaptive, max = 1000)]
async fn guarded(body: impl Future<Output = Result>) -> Result {
    body.await
}

fn limit() -> u64 {
    pool("adaptive").snapshot().limit
}

fn try_configure(settings: &str) -> std::result::Result<(), String> {
    let config = Config::from_toml(&format!("[bulkhead.adaptive]\n{settings}")).unwrap();
    registry().configure(config).map_err(|error| error.to_string())
}

async fn learn_the_latency() {
    assert_eq!(send(LIGHT, 3, || guarded(answer(OK.after(20)))).await.failed, 0);
}

/// Light traffic and then too much. Gives the last five seconds of that.
async fn overload<F>(call: impl Fn() -> F) -> Tally
where
    F: Future<Output = Result> + Send + 'static,
{
    assert_eq!(send(LIGHT, 3, &call).await.failed, 0);
    send(HEAVY, 5, &call).await;
    send(HEAVY, 5, &call).await
}

/// The workers can serve 1,000 calls in that time.
#[track_caller]
fn assert_busy_with_a_short_queue(tally: &Tally) {
    assert!(tally.served > 950 && tally.latency <= 80, "{tally:?}");
}

#[tokio::test(start_paused = true)]
async fn it_limits_an_overload_and_lets_go_afterwards() {
    let (_test, workers) = (Test::begin(), Workers::new());
    assert_eq!(limit(), 1000);
    assert_busy_with_a_short_queue(&overload(|| guarded(workers.work())).await);
    assert!((4..16).contains(&limit()), "{}", limit());

    wait(2 * SECOND).await;
    let idle = pool("adaptive").snapshot();
    assert_eq!((idle.limit, idle.available), (1000, 1000));
    let permits: Vec<_> = (0..1001).filter_map(|_| pool("adaptive").try_acquire().ok()).collect();
    assert_eq!(permits.len(), 1000);
}

#[tokio::test(start_paused = true)]
async fn it_refuses_nothing_in_a_burst_a_slow_minority_or_an_outage() {
    let _test = Test::begin();
    learn_the_latency().await;
    for index in 0..500 {
        start(guarded(answer(OK.after(if index < 30 { 5 * SECOND } else { 20 })))).await;
    }
    let count = std::cell::Cell::new(0);
    let half_slow = || OK.after(if count.replace(count.get() + 1) % 2 == 0 { SECOND } else { 20 });
    send(HEAVY, 3, || guarded(answer(half_slow()))).await;
    send(HEAVY, 3, || guarded(answer(DOWN.after(2)))).await;
    assert_eq!(pool("adaptive").snapshot().rejected, 0);
}

#[tokio::test(start_paused = true)]
async fn old_slow_calls_do_not_hold_back_a_later_burst() {
    let _test = Test::begin();
    learn_the_latency().await;
    wait(SECOND).await;
    for _ in 0..30 {
        start(guarded(answer(HANG))).await;
    }
    wait(5 * SECOND).await;
    assert_eq!(send(1, 1, || guarded(answer(OK.after(20)))).await.failed, 0);
}

#[tokio::test(start_paused = true)]
async fn calls_that_hang_for_ever_do_not_fill_a_limit() {
    let (_test, workers) = (Test::begin(), Workers::new());
    overload(|| guarded(workers.work())).await;
    let (_, tally) = tokio::join!(
        send(3 * SECOND, 60, || priority::with(Priority::High, guarded(answer(HANG)))),
        send(HEAVY, 60, || guarded(workers.work())),
    );
    // The workers can serve 12,000 in that time.
    assert!(tally.served > 10_500 && tally.latency <= 80, "{tally:?}");
}

#[tokio::test(start_paused = true)]
async fn it_limits_an_overload_beside_the_calls_of_an_earlier_hang() {
    let (_test, workers) = (Test::begin(), Workers::new());
    learn_the_latency().await;
    send(LIGHT, 5, || guarded(answer(HANG))).await;
    wait(60 * SECOND).await;
    send(LIGHT, 10, || guarded(workers.work())).await;
    assert_busy_with_a_short_queue(&overload(|| guarded(workers.work())).await);
}

#[tokio::test(start_paused = true)]
async fn with_no_wait_it_refuses_the_excess_at_once() {
    let (_test, workers) = (Test::begin(), Workers::new());
    try_configure("wait = '0s'").unwrap();
    assert_busy_with_a_short_queue(&overload(|| guarded(workers.work())).await);
    assert_eq!(pool("adaptive").snapshot().queued, 0);
}

#[tokio::test(start_paused = true)]
async fn max_bounds_hung_calls_too() {
    let _test = Test::begin();
    try_configure("max = 50").unwrap();
    learn_the_latency().await;
    send(LIGHT, 20, || guarded(answer(HANG))).await;
    let snapshot = pool("adaptive").snapshot();
    assert_eq!((snapshot.in_flight, snapshot.limit), (50, 50));
}

#[tokio::test(start_paused = true)]
async fn it_finds_a_queue_that_a_short_timeout_hides() {
    #[bulkhead(adaptive)]
    #[timeout("100ms")]
    async fn call(workers: Workers) -> Result {
        workers.work().await
    }
    let (_test, workers) = (Test::begin(), Workers::new());
    assert_busy_with_a_short_queue(&overload(|| call(workers.clone())).await);
}

#[tokio::test(start_paused = true)]
async fn it_finds_a_queue_whose_callers_give_up() {
    let (_test, workers) = (Test::begin(), Workers::new());
    let impatient = || {
        let call = guarded(workers.work());
        async { tokio::time::timeout(ms(100), call).await.unwrap_or(Err(Error::Down)) }
    };
    assert_busy_with_a_short_queue(&overload(impatient).await);
}

#[tokio::test(start_paused = true)]
async fn calls_over_the_limit_may_wait() {
    let (_test, workers) = (Test::begin(), Workers::new());
    try_configure("wait = '1s'\nqueue = 20").unwrap();
    let tally = overload(|| guarded(workers.work())).await;
    let snapshot = pool("adaptive").snapshot();
    assert!(tally.served > 950 && tally.latency > 100, "{tally:?}");
    assert!(snapshot.in_flight < 16 && (16..=20).contains(&snapshot.queued), "{snapshot:?}");
}

#[tokio::test(start_paused = true)]
async fn a_waiter_behind_hung_calls_gets_in_with_no_other_traffic() {
    let test = Test::begin();
    let workers = Workers::new();
    overload(|| guarded(workers.work())).await;
    try_configure("wait = '5s'").unwrap();
    wait(100).await;
    while pool("adaptive").snapshot().available > 0 {
        start(guarded(answer(HANG))).await;
    }
    let arrival = test.now();
    assert_eq!(guarded(answer(OK)).await, Ok(1));
    assert!((1..=1500).contains(&(test.now() - arrival)), "it got in only as its wait ended");
}

#[tokio::test(start_paused = true)]
async fn permits_teach_it_as_calls_do() {
    let (_test, workers) = (Test::begin(), Workers::new());
    let handle = Bulkhead::builder("adaptive permits").adaptive(true).register().unwrap();
    let call = || {
        let (permit, work) = (handle.try_acquire(), workers.work());
        async {
            let _permit = permit?;
            work.await
        }
    };
    assert_busy_with_a_short_queue(&overload(call).await);
}

#[tokio::test(start_paused = true)]
async fn each_key_has_a_limit_of_its_own() {
    #[bulkhead(name = "adaptive keys", key = host, adaptive)]
    async fn call(host: &str, body: impl Future<Output = Result>) -> Result {
        body.await
    }
    let (_test, workers) = (Test::begin(), Workers::new());
    let (small, large) = tokio::join!(
        overload(|| call("small", workers.work())),
        overload(|| call("large", answer(OK.after(100)))),
    );
    assert_busy_with_a_short_queue(&small);
    assert_eq!(large.failed, 0);
    assert!(pool("adaptive keys").snapshot().limit < 16);
}

#[tokio::test(start_paused = true)]
async fn a_file_turns_it_off_and_on_and_other_changes_keep_its_limit() {
    let (_test, workers) = (Test::begin(), Workers::new());
    overload(|| guarded(workers.work())).await;
    let found = limit();
    try_configure("max = 500").unwrap();
    assert_eq!(limit(), found);

    Bulkhead::builder("no_max").adaptive(true).register().unwrap();
    let off = Config::from_toml("bulkhead.no_max.adaptive = false").unwrap();
    assert!(registry().configure(off).unwrap_err().to_string().contains("`max`"));
    try_configure("adaptive = false\nmax = 100").unwrap();
    assert_eq!(limit(), 100);
    assert!(overload(|| guarded(workers.work())).await.latency > 400);

    wait(SECOND).await;
    try_configure("adaptive = true\nmax = 100").unwrap();
    assert_busy_with_a_short_queue(&overload(|| guarded(workers.work())).await);
}
