//! How often a body runs again, and when.

use std::collections::BTreeSet;
use std::time::Duration;

use resilience_core::UnavailableKind::{BulkheadFull, TimedOut};
use resilience_core::{Cause, bulkhead, circuit_breaker, registry, retry, timeout};

use crate::support::*;

#[retry(name = "retry.defaults")]
async fn by_default(reply: Reply) -> Result {
    answer(reply).await
}

#[retry(name = "retry.steady", attempts = 4, jitter = 0, max_delay = "5s", retry_after = server_delay)]
async fn steady(script: &Script) -> Result {
    script.answer().await
}

fn server_delay(cause: &Cause<u32, Error>) -> Option<Duration> {
    let Cause::Error(Error::Busy(millis)) = cause else { return None };
    Some(ms(*millis))
}

fn busy(millis: u64) -> Reply {
    Reply::of(Err(Error::Busy(millis)))
}

fn gaps(starts: &[u128]) -> Vec<u128> {
    starts.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

#[tokio::test(start_paused = true)]
async fn it_stops_at_the_first_success() {
    let test = Test::begin();
    assert_eq!(steady(&Script::of([DOWN, DOWN, OK])).await, Ok(1));
    assert_eq!(test.starts(), [0, 100, 300]);
    let all = registry().retry("retry.steady").unwrap().snapshot();
    assert_eq!((all.retries, all.successes_with_retry, all.successes_without_retry), (2, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn the_caller_gets_the_last_attempts_own_error_without_a_further_delay() {
    let test = Test::begin();
    assert_eq!(steady(&Script::of([DOWN, DOWN, DOWN, NOT_FOUND])).await, Err(Error::NotFound));
    assert_eq!((test.starts(), test.now()), (vec![0, 100, 300, 700], 700));
}

#[tokio::test(start_paused = true)]
async fn delays_grow_by_the_multiplier_up_to_the_cap() {
    #[retry(attempts = 6, delay = "10ms", multiplier = 3, max_delay = "200ms", jitter = 0)]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }
    let test = Test::begin();
    play("F", call).await;
    assert_eq!(gaps(&test.starts()), [10, 30, 90, 200, 200]);
}

#[tokio::test(start_paused = true)]
async fn by_default_jitter_shortens_each_delay_by_up_to_half() {
    let test = Test::begin();
    fastrand::seed(1);
    play(&"F".repeat(40), by_default).await;
    assert_eq!(test.bodies(), 3 * 40);
    let mut first_delays = BTreeSet::new();
    for call in test.starts().chunks(3).map(gaps) {
        assert!((50..=100).contains(&call[0]) && (100..=200).contains(&call[1]), "{call:?}");
        first_delays.insert(call[0]);
    }
    assert!(first_delays.first() < Some(&60) && first_delays.last() > Some(&90));
}

#[tokio::test(start_paused = true)]
async fn ten_thousand_attempts_do_not_overflow_the_delay() {
    #[retry(attempts = 10_000, multiplier = 1000, max_delay = "1s", jitter = 0, budget = "off")]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }
    let test = Test::begin();
    play("F", call).await;
    assert_eq!((test.bodies(), test.now()), (10_000, 100 + 9998 * 1000));
}

#[tokio::test(start_paused = true)]
async fn a_delay_that_would_pass_max_elapsed_is_not_slept() {
    #[retry(attempts = 10, jitter = 0, max_elapsed = "1s")]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }
    for (takes, starts, end) in
        [(100, [0, 200, 500, 1000].as_slice(), 1100), (101, &[0, 201, 502], 603)]
    {
        let test = Test::begin();
        assert_eq!(call(DOWN.after(takes)).await, Err(Error::Down));
        assert_eq!((&*test.starts(), test.now()), (starts, end));
    }
}

#[tokio::test(start_paused = true)]
async fn when_narrows_the_failures_that_are_retried() {
    #[retry(when = |cause| matches!(cause, Cause::Error(Error::Down)))]
    #[timeout("1s")]
    async fn call(script: &Script) -> Result {
        script.answer().await
    }
    let _test = Test::begin();
    assert_eq!(refusal(call(&Script::of([HANG, OK])).await), TimedOut);
    assert_eq!(call(&Script::of([NOT_FOUND, OK])).await, Err(Error::NotFound));
    assert_eq!(call(&Script::of([DOWN, OK])).await, Ok(1));
}

#[tokio::test(start_paused = true)]
async fn the_servers_own_delay_replaces_the_back_off() {
    let test = Test::begin();
    assert_eq!(steady(&Script::of([busy(3000), busy(5), busy(5000), OK])).await, Ok(1));
    assert_eq!(gaps(&test.starts()), [3000, 5, 5000]);
}

#[tokio::test(start_paused = true)]
async fn a_requested_delay_of_zero_leaves_the_back_off() {
    let test = Test::begin();
    assert_eq!(steady(&Script::of([busy(0), busy(0), busy(0), OK])).await, Ok(1));
    assert_eq!(gaps(&test.starts()), [100, 200, 400]);
}

/// Tells 80 callers at once to come back after `millis`, and gives the times at which they do.
async fn returns_after(millis: u64, call: impl AsyncFn(&Script) -> Result) -> BTreeSet<u128> {
    let test = Test::begin();
    fastrand::seed(1);
    let callers = (0..80).map(|_| async { call(&Script::of([busy(millis), OK])).await });
    assert_eq!(futures_util::future::join_all(callers).await, vec![Ok(1); 80]);
    test.starts().into_iter().skip(80).collect()
}

#[retry(retry_after = server_delay)]
async fn obedient(script: &Script) -> Result {
    script.answer().await
}

#[tokio::test(start_paused = true)]
async fn callers_that_are_given_the_same_delay_return_apart_and_never_early() {
    // The second delay is the default `max_delay`.
    for millis in [1000, 10_000] {
        let (times, asked) = (returns_after(millis, obedient).await, u128::from(millis));
        assert!(times.len() > 40, "{times:?}");
        assert!(times.iter().all(|time| (asked..=asked * 11 / 10).contains(time)), "{times:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn jitter_never_costs_a_retry_whose_requested_delay_fits_the_time_left() {
    #[retry(retry_after = server_delay, max_elapsed = "5040ms")]
    async fn with_max_elapsed(script: &Script) -> Result {
        script.answer().await
    }
    #[timeout(total = "5040ms")]
    async fn with_deadline(script: &Script) -> Result {
        obedient(script).await
    }
    for times in
        [returns_after(5000, with_max_elapsed).await, returns_after(5000, with_deadline).await]
    {
        assert!(times.len() > 10, "{times:?}");
        assert!(times.iter().all(|time| (5000..=5020).contains(time)), "{times:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_delay_beyond_max_delay_ends_the_retries() {
    let test = Test::begin();
    for millis in [5001, u64::MAX] {
        assert_eq!(steady(&Script::of([busy(millis), OK])).await, Err(Error::Busy(millis)));
    }
    assert_eq!(test.now(), 0);
}

#[tokio::test(start_paused = true)]
async fn no_retry_is_scheduled_once_an_attempt_opens_the_breaker() {
    #[retry(attempts = 5, jitter = 0)]
    #[circuit_breaker(window = 2)]
    async fn call() -> Result {
        answer(DOWN).await
    }
    let test = Test::begin();
    assert_eq!(call().await, Err(Error::Down));
    assert_eq!((test.starts(), test.now()), (vec![0, 100], 100));
}

#[tokio::test(start_paused = true)]
async fn a_refused_attempt_is_the_last() {
    #[retry(attempts = 5, jitter = 0)]
    #[bulkhead(name = "retry.pool", max = 1)]
    async fn call() -> Result {
        answer(DOWN).await
    }
    let test = Test::begin();
    let retrying = start(call()).await;
    let _taken = pool("retry.pool").try_acquire().expect("no permit is held during the delay");
    assert_eq!((refusal(retrying.await.unwrap()), test.now()), (BulkheadFull, 100));
}

#[tokio::test(start_paused = true)]
async fn a_call_dropped_during_its_delay_never_runs_again() {
    let test = Test::begin();
    give_up_after(10, by_default(DOWN)).await;
    wait(HOUR).await;
    assert_eq!(test.bodies(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_ignored_error_is_not_counted_as_a_failure() {
    #[retry(name = "ignoring", ignore = Error::is_not_found, idempotent)]
    #[resilience_core::timeout(name = "ignoring", after = "1s")]
    async fn find() -> Result {
        answer(NOT_FOUND).await
    }

    let _test = Test::begin();
    find().await.unwrap_err();
    let registry = resilience_core::registry();
    let (retry, timeout) = (
        registry.retry("ignoring").unwrap().snapshot(),
        registry.timeout("ignoring").unwrap().snapshot(),
    );
    assert_eq!((retry.ignored, retry.failures_without_retry), (1, 0));
    assert_eq!((timeout.ignored, timeout.failures), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_half_open_breaker_lets_retries_go_on() {
    #[retry]
    #[resilience_core::circuit_breaker(name = "retry.trial", window = 1)]
    async fn probe(script: &Script) -> Result {
        script.answer().await
    }

    let _test = Test::begin();
    probe(&Script::of([DOWN])).await.unwrap_err();
    wait(30 * SECOND).await;
    assert_eq!(probe(&Script::of([DOWN, OK])).await, Ok(1));
}

#[tokio::test(start_paused = true)]
async fn the_multiplier_can_be_a_decimal_wherever_it_is_written() {
    const GROWTH: f64 = 1.5;
    #[retry(name = "retry_decimal", attempts = 4, multiplier = 1.5, jitter = 0)]
    async fn call() -> Result {
        answer(DOWN).await
    }
    #[retry(name = "retry_decimal", attempts = 4, multiplier = GROWTH, jitter = 0)]
    async fn same() -> Result {
        answer(DOWN).await
    }
    let test = Test::begin();
    let builder = resilience_core::Retry::builder("retry_decimal").attempts(4).jitter(0);
    let handle = builder.multiplier(1.5).register().unwrap();
    assert_eq!((call().await, test.starts()), (Err(Error::Down), vec![0, 100, 250, 475]));

    let file = resilience_core::Config::from_toml("retry.retry_decimal.multiplier = 1.1").unwrap();
    resilience_core::registry().configure(file).unwrap();
    assert_eq!((same().await, test.now()), (Err(Error::Down), 475 + 100 + 110 + 121));
    assert_eq!(handle.snapshot().settings.multiplier.to_string(), "1.1");
}
