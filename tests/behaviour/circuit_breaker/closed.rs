//! When a closed breaker opens, and when it must not.

use resilience_core::State::{Closed, Open};
use resilience_core::UnavailableKind::CircuitOpen;
use resilience_core::{Reason, Window, circuit_breaker};

use crate::support::*;

#[circuit_breaker(name = "closed.ten", window = 10, failure_rate = 50)]
async fn last_ten(reply: Reply) -> Result {
    answer(reply).await
}

#[circuit_breaker(name = "closed.slow", window = 4, slow_call = "1s")]
async fn timed(reply: Reply) -> Result {
    answer(reply).await
}

#[circuit_breaker(name = "closed.seconds", window = "3s", min_calls = 2, failure_rate = 100)]
async fn last_three_seconds(reply: Reply) -> Result {
    answer(reply).await
}

#[circuit_breaker(name = "closed.row", consecutive_failures = 3, ignore = Error::is_not_found)]
async fn three_in_a_row(reply: Reply) -> Result {
    answer(reply).await
}

#[tokio::test(start_paused = true)]
async fn old_failures_slide_out_of_a_count_window() {
    let _test = Test::begin();
    let breaker = breaker("closed.ten");
    play("FFSSSSSSSS", last_ten).await;
    assert_eq!((breaker.state(), breaker.snapshot().window_failures), (Closed, 2));
    play("FFFF", last_ten).await;
    assert_eq!((breaker.state(), breaker.snapshot().window_failures), (Closed, 4));
    play("F", last_ten).await;
    assert_eq!(breaker.state(), Open);
    assert!(matches!(
        breaker.snapshot().reason,
        Some(Reason::FailureRate { failures: 5, calls: 10, .. })
    ));
}

#[tokio::test(start_paused = true)]
async fn a_long_healthy_past_does_not_delay_opening() {
    let _test = Test::begin();
    let breaker = breaker("closed.ten");
    play(&"S".repeat(10_000), last_ten).await;
    play("FFFF", last_ten).await;
    assert_eq!(breaker.state(), Closed);
    play("F", last_ten).await;
    assert_eq!((breaker.state(), breaker.snapshot().successes), (Open, 10_000));
}

#[tokio::test(start_paused = true)]
async fn the_success_that_reaches_min_calls_can_open_it() {
    #[circuit_breaker(name = "closed.minimum", min_calls = 4)]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    let breaker = breaker("closed.minimum");
    play("FFF", call).await;
    assert_eq!((breaker.state(), breaker.snapshot().failure_rate), (Closed, None));
    play("S", call).await;
    assert_eq!((breaker.state(), breaker.snapshot().failure_rate), (Open, Some(75.0)));
}

#[tokio::test(start_paused = true)]
async fn an_open_breaker_refuses_at_once_without_running_the_body() {
    let test = Test::begin();
    play("FFFFFFFFFF", last_ten).await;
    assert_eq!(refusal(last_ten(OK.after(SECOND)).await), CircuitOpen);
    assert_eq!((test.bodies(), test.now()), (10, 0));
}

#[tokio::test(start_paused = true)]
async fn by_default_half_of_twenty_calls_open_it_for_half_a_second() {
    #[circuit_breaker(name = "closed.defaults")]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    let settings = breaker("closed.defaults").snapshot().settings;
    assert_eq!((settings.window, settings.min_calls), (Window::Auto, 20));
    assert_eq!((settings.slow_call, settings.slow_call_rate), (None, 50));
    assert_eq!((settings.consecutive_failures, settings.max_cooldown), (None, ms(30 * SECOND)));
    assert_eq!((settings.probes, settings.probe_lease), (3, resilience_core::Timing::Auto));
    play(&"FS".repeat(10), call).await;
    assert_eq!(unavailable(call(OK).await).retry_after(), Some(ms(500)));
}

#[tokio::test(start_paused = true)]
async fn climbing_latency_opens_it_without_any_error() {
    let _test = Test::begin();
    let breaker = breaker("closed.slow");
    for latency in [400, 700, 1000, 1001] {
        assert_eq!(timed(OK.after(latency)).await, Ok(1));
    }
    assert_eq!((breaker.state(), breaker.snapshot().slow_calls), (Closed, 1));
    assert_eq!(timed(OK.after(1500)).await, Ok(1));
    assert_eq!((breaker.state(), breaker.snapshot().failures), (Open, 0));
    assert!(matches!(
        breaker.snapshot().reason,
        Some(Reason::SlowCallRate { slow: 2, calls: 4, .. })
    ));
}

#[tokio::test(start_paused = true)]
async fn a_slow_failure_counts_towards_both_rates() {
    let _test = Test::begin();
    assert_eq!(timed(DOWN.after(2000)).await, Err(Error::Down));
    let snapshot = breaker("closed.slow").snapshot();
    assert_eq!((snapshot.window_failures, snapshot.window_slow_calls), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn callers_own_timeouts_cannot_hide_a_hang() {
    let _test = Test::begin();
    for _ in 0..4 {
        give_up_after(2000, timed(HANG)).await;
    }
    let snapshot = breaker("closed.slow").snapshot();
    assert_eq!((snapshot.state, snapshot.dropped, snapshot.failures), (Open, 4, 0));
}

#[tokio::test(start_paused = true)]
async fn clients_that_disconnect_cannot_open_it() {
    let _test = Test::begin();
    for _ in 0..5000 {
        give_up_after(10, timed(OK.after(20))).await;
    }
    let snapshot = breaker("closed.slow").snapshot();
    assert_eq!((snapshot.state, snapshot.dropped, snapshot.window_calls), (Closed, 5000, 0));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_never_polled_leaves_no_trace() {
    let test = Test::begin();
    drop(last_ten(DOWN));
    assert_eq!((test.bodies(), breaker("closed.ten").snapshot().dropped), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn failures_in_a_row_open_it_below_min_calls() {
    let _test = Test::begin();
    let breaker = breaker("closed.row");
    play("FFSFFSFF", three_in_a_row).await;
    assert_eq!(breaker.state(), Closed);
    play("F", three_in_a_row).await;
    assert_eq!(breaker.snapshot().reason, Some(Reason::ConsecutiveFailures(3)));
}

#[tokio::test(start_paused = true)]
async fn a_success_breaks_a_run_of_failures_in_a_full_window_too() {
    let _test = Test::begin();
    play(&"S".repeat(100), three_in_a_row).await;
    play("FFSFFSFF", three_in_a_row).await;
    assert_eq!(breaker("closed.row").state(), Closed);
}

#[tokio::test(start_paused = true)]
async fn unrecorded_calls_do_not_break_a_run_of_failures() {
    let _test = Test::begin();
    play("FNF", three_in_a_row).await;
    give_up_after(1, three_in_a_row(HANG)).await;
    play("F", three_in_a_row).await;
    assert_eq!(breaker("closed.row").state(), Open);
}

#[tokio::test(start_paused = true)]
async fn a_time_window_holds_whole_seconds_counted_from_the_breakers_creation() {
    for (second_failure, state) in [(2999, Open), (3000, Closed)] {
        let _test = Test::begin();
        wait(900).await;
        play("F", last_three_seconds).await;
        wait(second_failure - 900).await;
        play("F", last_three_seconds).await;
        assert_eq!(breaker("closed.seconds").state(), state, "at {second_failure} ms");
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_belongs_to_the_second_in_which_it_ends() {
    let _test = Test::begin();
    assert_eq!(last_three_seconds(DOWN.after(10 * SECOND)).await, Err(Error::Down));
    wait(2 * SECOND).await;
    play("F", last_three_seconds).await;
    assert_eq!(breaker("closed.seconds").state(), Open);
}

#[tokio::test(start_paused = true)]
async fn a_time_window_empties_without_traffic() {
    let _test = Test::begin();
    play("SFS", last_three_seconds).await;
    assert_eq!(breaker("closed.seconds").snapshot().window_calls, 3);
    wait(3 * SECOND).await;
    assert_eq!(breaker("closed.seconds").snapshot().window_calls, 0);
}

#[tokio::test(start_paused = true)]
async fn each_way_for_a_call_to_end_has_its_own_exact_counter() {
    let _test = Test::begin();
    for _ in 0..2 {
        give_up_after(1, three_in_a_row(HANG)).await;
    }
    play("SSSSSNNNNFFF", three_in_a_row).await;
    assert_eq!(refusal(three_in_a_row(OK).await), CircuitOpen);
    let all = breaker("closed.row").snapshot();
    assert_eq!(
        [all.successes, all.ignored, all.failures, all.dropped, all.rejected],
        [5, 4, 3, 2, 1]
    );
}
