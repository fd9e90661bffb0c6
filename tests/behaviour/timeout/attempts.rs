//! When a body is cut short.

use std::sync::Arc;
use std::time::Duration;

use resilience_core::UnavailableKind::{CircuitOpen, TimedOut};
use resilience_core::{circuit_breaker, fallback, registry, retry, timeout};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn only_a_body_that_runs_past_the_limit_is_cut_short() {
    const LIMIT: Duration = Duration::from_secs(2);
    #[timeout(name = "timeout.constant", after = LIMIT)]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }
    let test = Test::begin();
    assert_eq!((refusal(call(OK.after(2001)).await), test.now()), (TimedOut, 2000));
    assert_eq!(call(OK.after(2000)).await, Ok(1));
    assert_eq!(call(DOWN.after(1999)).await, Err(Error::Down));
    let all = registry().timeout("timeout.constant").unwrap().snapshot();
    assert_eq!((all.successes, all.failures, all.timed_out), (1, 1, 1));
}

#[tokio::test(start_paused = true)]
async fn the_body_is_dropped_before_the_next_attempt_and_the_fallback() {
    #[retry(idempotent)]
    #[timeout("1s")]
    #[fallback(value = Arc::strong_count(pool) - 1)]
    async fn connections_held(pool: &Arc<()>) -> Result<usize> {
        assert_eq!(Arc::strong_count(pool), 1);
        let _connection = Arc::clone(pool);
        std::future::pending().await
    }
    let _test = Test::begin();
    assert_eq!(connections_held(&Arc::new(())).await, Ok(0));
}

#[tokio::test(start_paused = true)]
async fn each_attempt_has_the_whole_time() {
    #[retry(jitter = 0, idempotent)]
    #[timeout("1s")]
    async fn call(script: &Script) -> Result {
        script.answer().await
    }
    let test = Test::begin();
    assert_eq!(call(&Script::of([HANG, HANG, OK.after(900)])).await, Ok(1));
    assert_eq!(test.starts(), [0, 1100, 2300]);
}

#[tokio::test(start_paused = true)]
async fn timeouts_open_a_breaker() {
    #[circuit_breaker(window = 2)]
    #[timeout("1s")]
    async fn call() -> Result {
        answer(HANG).await
    }
    let _test = Test::begin();
    for kind in [TimedOut, TimedOut, CircuitOpen] {
        assert_eq!(refusal(call().await), kind);
    }
}

#[tokio::test(start_paused = true)]
async fn the_time_is_not_renewed_when_the_body_makes_progress() {
    #[timeout("1s")]
    async fn trickle() -> Result {
        for _ in 0..100 {
            wait(300).await;
        }
        Ok(1)
    }
    let test = Test::begin();
    assert_eq!((refusal(trickle().await), test.now()), (TimedOut, 1000));
}

#[tokio::test(start_paused = true)]
async fn a_body_that_always_spends_the_tasks_budget_still_times_out() {
    #[timeout("1s")]
    async fn busy() -> Result {
        for _ in 0..100_000 {
            tokio::task::coop::consume_budget().await;
        }
        Ok(1)
    }
    let _test = Test::begin();
    let call = start(busy()).await;
    tokio::time::advance(ms(SECOND)).await;
    assert_eq!(refusal(call.await.unwrap()), TimedOut);
}
