//! The same policies without macros, in async and in synchronous code.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use resilience_core::State::{Closed, HalfOpen, Open};
use resilience_core::UnavailableKind::{BulkheadFull, CircuitOpen, RateLimited, TimedOut};
use resilience_core::{
    Bulkhead, CircuitBreaker, RateLimit, Retry, Timeout, circuit_breaker, registry,
};

use crate::support::*;

#[circuit_breaker(name = "handles.shared", window = 2)]
async fn annotated(reply: Reply) -> Result {
    answer(reply).await
}

#[tokio::test(start_paused = true)]
async fn a_builder_without_settings_refers_to_an_attributes_instance() {
    let _test = Test::begin();
    let breaker = CircuitBreaker::builder("handles.shared").register().unwrap();
    play("F", annotated).await;
    assert_eq!(breaker.call(answer(DOWN)).await, Err(Error::Down));
    assert_eq!(refusal(annotated(OK).await), CircuitOpen);
}

#[test]
fn a_builder_must_agree_with_other_declarations_or_it_changes_nothing() {
    let _test = Test::begin();
    let builder = || CircuitBreaker::builder("handles.shared");
    assert!(builder().window(2).register().is_ok());
    let (error, line) = (builder().window(3).register().unwrap_err().to_string(), line!());
    assert!(error.contains(&format!("but 3 at {}:{line}", file!())), "{error}");
    assert!(builder().window(2).probes(1).register().is_err());
    assert!(builder().keyed().register().is_err());
    assert_eq!(breaker("handles.shared").snapshot().settings.probes, 3);
    assert_eq!(registry().check(), Ok(()));
}

#[test]
fn a_builder_refuses_bad_settings_by_name_and_registers_nothing() {
    let _test = Test::begin();
    let breaker = || CircuitBreaker::builder("handles.bad");
    for (refused, cause) in [
        (breaker().failure_rate(0).register().err(), "failure_rate"),
        (breaker().failure_rate(101).register().err(), "failure_rate"),
        (breaker().window(100_001).register().err(), "window"),
        (breaker().window(ms(1500)).register().err(), "window"),
        (breaker().window(5).min_calls(6).register().err(), "min_calls"),
        (breaker().slow_call_rate(10).register().err(), "slow_call"),
        (breaker().cooldown(Duration::MAX).register().err(), "cooldown"),
        (breaker().cooldown(ms(2)).max_cooldown(ms(1)).register().err(), "max_cooldown"),
        (breaker().max_keys(5).register().err(), "key"),
        (CircuitBreaker::builder("").register().err(), "empty"),
        (Bulkhead::builder("handles.bad").register().err(), "`max`"),
        (Bulkhead::builder("handles.bad").max(1).queue(1).register().err(), "wait"),
        (RateLimit::builder("handles.bad").rate(0).register().err(), "rate"),
        (Retry::builder("handles.bad").attempts(0).register().err(), "attempts"),
        (Timeout::builder("handles.bad").after(ms(0)).register().err(), "after"),
    ] {
        let message = refused.expect(cause).to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert!(registry().circuit_breaker("handles.bad").is_none());
    assert_eq!(registry().check(), Ok(()));
}

#[tokio::test(start_paused = true)]
async fn call_wraps_a_future_in_each_policy() {
    let test = Test::begin();
    let timeout = Timeout::builder("handles").after(ms(50)).register().unwrap();
    assert_eq!((refusal(timeout.call(answer(HANG)).await), test.now()), (TimedOut, 50));

    let pool = Bulkhead::builder("handles").max(1).register().unwrap();
    let (first, second) =
        tokio::join!(biased; pool.call(answer(OK.after(1))), pool.call(answer(OK)));
    assert_eq!((first, refusal(second)), (Ok(1), BulkheadFull));

    let limit = RateLimit::builder("handles").rate(1).register().unwrap();
    assert_eq!(limit.call(answer(OK)).await, Ok(1));
    assert_eq!(refusal(limit.call(answer(OK)).await), RateLimited);

    let retry = Retry::builder("handles").register().unwrap();
    let script = Script::of([DOWN, DOWN, OK, DOWN, NOT_FOUND]);
    assert_eq!(retry.call(|| script.answer()).await, Ok(1));
    let is_down = |error: &Error| *error == Error::Down;
    assert_eq!(retry.call_when(|| script.answer(), is_down).await, Err(Error::NotFound));
}

#[tokio::test(start_paused = true)]
async fn acquire_waits_where_try_acquire_refuses() {
    let test = Test::begin();
    let limit = RateLimit::builder("handles").rate(1).wait(ms(SECOND)).register().unwrap();
    limit.try_acquire().unwrap();
    assert_eq!(limit.try_acquire().unwrap_err().kind(), RateLimited);
    assert_eq!((limit.acquire().await, test.now()), (Ok(()), 1000));

    let pool = Bulkhead::builder("handles").max(1).wait(ms(SECOND)).register().unwrap();
    let permit = pool.acquire().await.unwrap();
    assert_eq!(pool.try_acquire().unwrap_err().kind(), BulkheadFull);
    tokio::spawn(async move {
        wait(300).await;
        drop(permit);
    });
    let _permit = pool.acquire().await.unwrap();
    assert_eq!((test.now(), pool.snapshot().in_flight), (1300, 1));
}

#[test]
fn a_permit_reports_each_outcome_once() {
    let _test = Test::begin();
    let breaker = CircuitBreaker::builder("handles").register().unwrap();
    let permit = || breaker.try_acquire().unwrap();
    permit().success();
    permit().failure();
    permit().ignore();
    drop(permit());
    let all = breaker.snapshot();
    assert_eq!([all.successes, all.failures, all.ignored, all.dropped], [1; 4]);
    assert_eq!(all.window_calls, 2);
}

#[tokio::test(start_paused = true)]
async fn a_permit_outlives_its_handle_and_times_the_whole_stream() {
    let _test = Test::begin();
    let builder = CircuitBreaker::builder("handles").window(1).slow_call(ms(SECOND));
    let permit = builder.register().unwrap().try_acquire().unwrap();
    wait(2 * SECOND).await;
    tokio::spawn(async move { permit.success() }).await.unwrap();
    assert_eq!(breaker("handles").state(), Open);
}

#[test]
fn synchronous_code_needs_no_runtime() {
    let _test = Test::begin();
    let breaker =
        CircuitBreaker::builder("handles").window(2).cooldown(ms(HOUR)).register().unwrap();
    let retry = Retry::builder("handles").attempts(5).delay(ms(0)).register().unwrap();
    let attempt = || breaker.call_sync(|| Err::<(), _>(Error::Down));
    assert_eq!(refusal(retry.call_sync(attempt, |error| *error == Error::Down)), CircuitOpen);
    assert_eq!((breaker.snapshot().failures, retry.snapshot().retries), (2, 2));
}

#[test]
fn a_panic_in_synchronous_code_is_a_failure() {
    let _test = Test::begin();
    let breaker =
        CircuitBreaker::builder("handles").window(1).cooldown(ms(HOUR)).register().unwrap();
    let call = || breaker.call_sync(|| -> Result { panic!("a bug in the body") });
    assert!(catch_unwind(AssertUnwindSafe(call)).is_err());
    assert_eq!(breaker.state(), Open);
}

#[tokio::test(start_paused = true)]
async fn a_synchronous_call_rides_on_the_probe_around_it() {
    let _test = Test::begin();
    let breaker = CircuitBreaker::builder("handles").window(1).probes(1).register().unwrap();
    breaker.try_acquire().unwrap().failure();
    wait(30 * SECOND).await;
    assert_eq!(breaker.state(), HalfOpen);
    assert_eq!(breaker.call_sync(|| breaker.call_sync(|| Result::Ok(1))), Ok(1));
    assert_eq!(breaker.state(), Closed);
}

#[test]
fn a_permit_keeps_its_key_from_being_evicted() {
    let _test = Test::begin();
    let pool = Bulkhead::builder("handles").max(1).keyed().max_keys(1).register().unwrap();
    let _permit = pool.for_key("a").try_acquire().unwrap();
    drop(pool.for_key("b").try_acquire().unwrap());
    drop(pool.for_key("c").try_acquire().unwrap());
    assert_eq!(["a", "b"].map(|key| pool.key_state(key)), [Some(1), None]);
    assert!(pool.for_key("a").try_acquire().is_err());
}
