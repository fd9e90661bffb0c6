//! Who is blamed when a deadline passes.

use resilience_core::UnavailableKind::TimedOut;
use resilience_core::deadline::within;
use resilience_core::{State, circuit_breaker, retry, timeout};

use crate::support::*;

/// Failures and dropped calls.
fn counts(name: &str) -> (u64, u64) {
    let all = breaker(name).snapshot();
    (all.failures, all.dropped)
}

#[tokio::test(start_paused = true)]
async fn total_blames_an_attempt_that_had_half_of_it() {
    #[retry(delay = "0s")]
    #[circuit_breaker(name = "blame.own")]
    #[timeout(total = "1s")]
    async fn call(script: &Script) -> Result {
        script.answer().await
    }
    let _test = Test::begin();
    assert_eq!(refusal(call(&Script::of([DOWN.after(500), HANG])).await), TimedOut);
    assert_eq!(counts("blame.own"), (2, 0));
    assert_eq!(refusal(call(&Script::of([DOWN.after(501), HANG])).await), TimedOut);
    assert_eq!(counts("blame.own"), (3, 1));
}

#[circuit_breaker(name = "blame.inner")]
async fn inner(reply: Reply) -> Result {
    answer(reply).await
}

#[timeout(total = "200ms")]
async fn outer(reply: Reply) -> Result {
    inner(reply).await
}

#[tokio::test(start_paused = true)]
async fn calls_that_a_callers_deadline_cuts_short_are_dropped_and_not_failed() {
    let _test = Test::begin();
    for _ in 0..50 {
        inner(OK.after(1)).await.unwrap();
        within(ms(200), inner(HANG)).await.unwrap_err();
        outer(HANG).await.unwrap_err();
        // As when a client leaves just before the deadline that it sent.
        give_up_after(190, async { within(ms(200), inner(HANG)).await? }).await;
    }
    assert_eq!((breaker("blame.inner").state(), counts("blame.inner")), (State::Closed, (0, 150)));
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_arrives_as_the_deadline_passes_is_a_drop() {
    let _test = Test::begin();
    assert_eq!(outer(DOWN.after(180)).await, Err(Error::Down));
    assert_eq!(counts("blame.inner"), (0, 1));
    assert_eq!(outer(DOWN.after(179)).await, Err(Error::Down));
    assert_eq!(counts("blame.inner"), (1, 1));
}
