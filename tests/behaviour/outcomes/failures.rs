//! What counts as a failure, for the breaker, the retry and the fallback alike.

use resilience_core::State::Closed;
use resilience_core::UnavailableKind::{BulkheadFull, CircuitOpen, RateLimited};
use resilience_core::{Cause, bulkhead, circuit_breaker, fallback, rate_limit, retry};

use crate::support::*;

/// The successes, failures and ignored errors that the shared breaker has counted.
fn counted() -> [u64; 3] {
    let all = breaker("failures").snapshot();
    [all.successes, all.failures, all.ignored]
}

#[circuit_breaker(name = "failures")]
async fn plain(reply: Reply) -> Result {
    answer(reply).await
}

#[tokio::test(start_paused = true)]
async fn a_body_has_one_outcome_however_it_leaves() {
    #[circuit_breaker(name = "failures")]
    async fn call(exit: &str, result: Result) -> Result {
        match exit {
            "return" => return result,
            "?" => _ = result.clone()?,
            _ => {}
        }
        result
    }
    for exit in ["return", "?", "tail"] {
        let _test = Test::begin();
        assert_eq!(call(exit, Ok(1)).await, Ok(1));
        assert_eq!(counted(), [1, 0, 0], "{exit}");
        assert_eq!(call(exit, Err(Error::Down)).await, Err(Error::Down));
        assert_eq!(counted(), [1, 1, 0], "{exit}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_ignored_error_is_not_recorded_retried_or_replaced_wherever_ignore_is_written() {
    #[circuit_breaker(name = "failures", ignore = Error::is_not_found)]
    #[retry]
    #[fallback(value = 0)]
    async fn on_the_breaker(reply: Reply) -> Result {
        answer(reply).await
    }
    #[circuit_breaker(name = "failures")]
    #[retry(ignore = |error| *error == Error::NotFound)]
    #[fallback(value = 0)]
    async fn on_the_retry(reply: Reply) -> Result {
        answer(reply).await
    }
    #[circuit_breaker(name = "failures")]
    #[retry]
    #[fallback(value = 0, ignore = Error::is_not_found)]
    async fn on_the_fallback(reply: Reply) -> Result {
        answer(reply).await
    }
    let test = Test::begin();
    play("N", on_the_breaker).await;
    play("N", on_the_retry).await;
    play("N", on_the_fallback).await;
    assert_eq!((test.bodies(), counted()), (3, [0, 0, 3]));
    assert_eq!(breaker("failures").snapshot().window_calls, 0);
}

#[tokio::test(start_paused = true)]
async fn ignore_does_not_reach_other_functions_of_the_name() {
    #[circuit_breaker(name = "failures", ignore = Error::is_not_found)]
    async fn lenient(reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    play("NN", lenient).await;
    play("N", plain).await;
    assert_eq!(counted(), [0, 1, 2]);
}

#[tokio::test(start_paused = true)]
async fn a_bad_value_is_recorded_and_retried_and_the_caller_gets_the_last() {
    #[circuit_breaker(name = "failures", fail_if = |status| *status >= 500)]
    #[retry]
    async fn call(script: &Script) -> Result {
        script.answer().await
    }
    let _test = Test::begin();
    let statuses = |statuses: [u32; 3]| Script::of(statuses.map(|status| Reply::of(Ok(status))));
    assert_eq!(call(&statuses([500, 502, 503])).await, Ok(503));
    assert_eq!(call(&statuses([500, 200, 503])).await, Ok(200));
    assert_eq!(counted(), [1, 4, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_bad_value_is_handed_to_the_fallback() {
    #[fallback(fn = replace, fail_if = |status| *status >= 500)]
    async fn call(status: u32) -> Result {
        Ok(status)
    }
    async fn replace(status: u32, cause: Cause<u32, Error>) -> u32 {
        assert_eq!(cause, Cause::BadValue(status));
        204
    }
    let _test = Test::begin();
    assert_eq!((call(200).await, call(503).await), (Ok(200), Ok(204)));
}

#[tokio::test(start_paused = true)]
async fn a_panic_is_recorded_but_never_retried_or_replaced() {
    #[circuit_breaker(name = "failures")]
    #[retry]
    #[fallback(value = 0)]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }
    let test = Test::begin();
    assert_panics(call(PANIC)).await;
    assert_panics(call(PANIC.after(10))).await;
    assert_eq!((test.bodies(), counted()), (2, [0, 2, 0]));
}

#[tokio::test(start_paused = true)]
async fn a_panic_elsewhere_in_the_task_is_not_blamed_on_the_dependency() {
    let _test = Test::begin();
    assert_panics(async { tokio::join!(plain(HANG), answer(PANIC.after(10))).0 }).await;
    assert_eq!((counted(), breaker("failures").snapshot().dropped), ([0, 0, 0], 1));
}

#[tokio::test(start_paused = true)]
async fn refusals_by_a_functions_own_policies_are_neither_recorded_nor_retried() {
    #[retry]
    #[circuit_breaker(name = "failures")]
    #[rate_limit(name = "failures", rate = 1)]
    #[bulkhead(name = "failures", max = 1)]
    async fn call() -> Result {
        Ok(1)
    }
    let test = Test::begin();
    let _taken = pool("failures").try_acquire().unwrap();
    for kind in [BulkheadFull, RateLimited] {
        for _ in 0..100 {
            assert_eq!(refusal(call().await), kind);
        }
        let _ = limit("failures").try_acquire();
    }
    assert_eq!(breaker("failures").state(), Closed);
    breaker("failures").force_open();
    assert_eq!(refusal(call().await), CircuitOpen);
    assert_eq!((counted(), test.now()), ([0, 0, 0], 0));
}

#[tokio::test(start_paused = true)]
async fn a_refusal_passed_up_from_another_function_is_an_ordinary_error() {
    #[circuit_breaker(name = "failures.inner")]
    async fn inner() -> Result {
        Ok(1)
    }
    #[circuit_breaker(name = "failures")]
    #[retry]
    #[fallback(value = 0, only_unavailable)]
    async fn outer() -> Result {
        inner().await
    }
    let _test = Test::begin();
    breaker("failures.inner").force_open();
    assert_eq!(unavailable(outer().await).name(), "failures.inner");
    assert_eq!(counted(), [0, 3, 0]);
}
