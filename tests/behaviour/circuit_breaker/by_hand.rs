//! States that an operator sets.

use resilience_core::State::{Closed, Disabled, ForcedOpen, MetricsOnly, Open};
use resilience_core::UnavailableKind::CircuitOpen;
use resilience_core::circuit_breaker;

use crate::support::*;

#[circuit_breaker(name = "by_hand", window = 2, probes = 1, cooldown = "1s", max_cooldown = "1m")]
async fn call(reply: Reply) -> Result {
    answer(reply).await
}

#[tokio::test(start_paused = true)]
async fn forced_open_still_refuses_after_an_hour() {
    let _test = Test::begin();
    let breaker = breaker("by_hand");
    breaker.force_open();
    wait(HOUR).await;
    let refused = unavailable(call(OK).await);
    assert_eq!((refused.kind(), refused.retry_after()), (CircuitOpen, None));
    assert_eq!(breaker.state(), ForcedOpen);
    breaker.reset();
    play("S", call).await;
}

#[tokio::test(start_paused = true)]
async fn disabled_lets_all_through_and_records_nothing() {
    let _test = Test::begin();
    let breaker = breaker("by_hand");
    play("FF", call).await;
    breaker.disable();
    play("FFFFSS", call).await;
    let all = breaker.snapshot();
    assert_eq!((all.state, all.window_calls, all.failures, all.successes), (Disabled, 0, 2, 0));
}

#[tokio::test(start_paused = true)]
async fn metrics_only_records_but_never_opens() {
    let _test = Test::begin();
    let breaker = breaker("by_hand");
    breaker.metrics_only();
    play("SFFFF", call).await;
    let all = breaker.snapshot();
    assert_eq!((all.state, all.failure_rate, all.failures), (MetricsOnly, Some(100.0), 4));
}

#[tokio::test(start_paused = true)]
async fn reset_empties_the_window_and_keeps_the_counters() {
    let _test = Test::begin();
    let breaker = breaker("by_hand");
    play("F", call).await;
    breaker.reset();
    play("F", call).await;
    let all = breaker.snapshot();
    assert_eq!((all.state, all.window_calls, all.failures), (Closed, 1, 2));
    play("F", call).await;
    assert_eq!(breaker.state(), Open);
}

#[tokio::test(start_paused = true)]
async fn reset_forgets_a_doubled_cooldown() {
    let _test = Test::begin();
    let breaker = breaker("by_hand");
    play("FF", call).await;
    wait(SECOND).await;
    play("F", call).await;
    assert_eq!(breaker.snapshot().cooldown_left, Some(ms(2 * SECOND)));
    breaker.reset();
    play("FF", call).await;
    assert_eq!(breaker.snapshot().cooldown_left, Some(ms(SECOND)));
}

#[tokio::test(start_paused = true)]
async fn a_passing_probe_does_not_undo_force_open() {
    let _test = Test::begin();
    play("FF", call).await;
    wait(SECOND).await;
    let probe = start(call(OK.after(10))).await;
    breaker("by_hand").force_open();
    assert_eq!(probe.await.unwrap(), Ok(1));
    assert_eq!(breaker("by_hand").state(), ForcedOpen);
}

#[tokio::test(start_paused = true)]
async fn a_failure_from_before_a_reset_stays_out_of_the_new_window() {
    let _test = Test::begin();
    let late = start(call(DOWN.after(10))).await;
    breaker("by_hand").reset();
    assert_eq!(late.await.unwrap(), Err(Error::Down));
    let all = breaker("by_hand").snapshot();
    assert_eq!((all.window_calls, all.failures), (0, 1));
}
