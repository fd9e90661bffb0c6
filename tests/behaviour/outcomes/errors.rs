//! What `Unavailable` tells a caller, and how it gets there.

use std::io;

use resilience_core::UnavailableKind::{BulkheadFull, CircuitOpen, RateLimited, TimedOut};
use resilience_core::{
    Unavailable, bulkhead, circuit_breaker, fallback, rate_limit, retry, timeout,
};

use crate::support::*;

#[retry(attempts = 2, jitter = 0, idempotent)]
#[circuit_breaker(name = "errors.breaker", window = 2, cooldown = "30s")]
#[rate_limit(name = "errors.limit", rate = 2, per = "1m")]
#[bulkhead(name = "errors.pool", max = 1)]
#[timeout("1s", name = "errors.timeout")]
async fn call(reply: Reply) -> Result {
    answer(reply).await
}

#[tokio::test(start_paused = true)]
async fn an_open_breaker_tells_the_cooldown_that_is_left() {
    let _test = Test::begin();
    play("F", call).await;
    wait(12 * SECOND).await;
    let error = unavailable(call(OK).await);
    assert_eq!((error.kind(), error.name()), (CircuitOpen, "errors.breaker"));
    assert_eq!((error.retry_after(), error.may_have_run()), (Some(ms(18 * SECOND)), false));
    assert_eq!(error.to_string(), "circuit breaker `errors.breaker` is open");
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_tells_the_wait_for_the_next_turn() {
    let _test = Test::begin();
    play("SS", call).await;
    wait(15 * SECOND).await;
    let error = unavailable(call(OK).await);
    assert_eq!((error.kind(), error.name()), (RateLimited, "errors.limit"));
    assert_eq!((error.retry_after(), error.may_have_run()), (Some(ms(45 * SECOND)), false));
}

#[tokio::test(start_paused = true)]
async fn a_full_bulkhead_knows_no_wait() {
    let _test = Test::begin();
    let _taken = pool("errors.pool").try_acquire().unwrap();
    let error = unavailable(call(OK).await);
    assert_eq!((error.kind(), error.name()), (BulkheadFull, "errors.pool"));
    assert_eq!((error.retry_after(), error.may_have_run()), (None, false));
}

#[tokio::test(start_paused = true)]
async fn after_a_timeout_the_outcome_is_unknown() {
    let _test = Test::begin();
    let error = unavailable(call(HANG).await);
    assert_eq!((error.kind(), error.name()), (TimedOut, "errors.timeout"));
    assert_eq!((error.retry_after(), error.may_have_run()), (None, true));
}

#[tokio::test(start_paused = true)]
async fn a_refused_retry_remembers_that_an_earlier_attempt_ran() {
    let test = Test::begin();
    let retrying = start(call(DOWN)).await;
    breaker("errors.breaker").force_open();
    let error = unavailable(retrying.await.unwrap());
    assert_eq!((error.kind(), error.may_have_run(), test.bodies()), (CircuitOpen, true, 1));
}

#[tokio::test(start_paused = true)]
async fn it_converts_to_the_usual_error_types() {
    type Boxed = Box<dyn std::error::Error + Send + Sync>;
    #[timeout("1s")]
    async fn hang<E: From<Unavailable>>() -> std::result::Result<(), E> {
        std::future::pending().await
    }
    let _test = Test::begin();
    let plain = hang::<Unavailable>().await.unwrap_err();
    assert_eq!(hang::<Error>().await, Err(Error::Unavailable(plain.clone())));
    assert_eq!(hang::<anyhow::Error>().await.unwrap_err().downcast_ref(), Some(&plain));
    assert_eq!(hang::<Boxed>().await.unwrap_err().downcast_ref(), Some(&plain));
    let io = hang::<io::Error>().await.unwrap_err();
    assert_eq!(io.kind(), io::ErrorKind::TimedOut);
    assert_eq!(io.get_ref().unwrap().downcast_ref(), Some(&plain));
}

#[tokio::test(start_paused = true)]
async fn no_conversion_is_needed_where_it_cannot_reach_the_caller() {
    #[derive(Debug, PartialEq)]
    struct Foreign;
    #[retry]
    async fn retried() -> std::result::Result<u32, Foreign> {
        Err(Foreign)
    }
    #[resilience_core::bulkhead(max = 1)]
    #[fallback(value = 7)]
    async fn answered() -> std::result::Result<u32, Foreign> {
        Err(Foreign)
    }
    let _test = Test::begin();
    assert_eq!((retried().await, answered().await), (Err(Foreign), Ok(7)));
}
