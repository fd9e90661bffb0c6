//! Letting calls back in after an outage.

use futures_util::future::join_all;
use resilience_core::State::Closed;
use resilience_core::UnavailableKind::CircuitOpen;
use resilience_core::{CircuitBreaker, circuit_breaker};

use crate::support::*;

#[circuit_breaker(name = "ramp", failure_rate = 50, window = 10)]
async fn call(reply: Reply) -> Result {
    answer(reply).await
}

fn limit() -> Option<u64> {
    breaker("ramp").snapshot().ramp_limit
}

/// Takes a breaker through an outage that refuses so many calls, and closes it.
async fn recover(breaker: &CircuitBreaker, refusals: u32) {
    while let Ok(permit) = breaker.try_acquire() {
        permit.failure();
    }
    (1..refusals).for_each(|_| assert!(breaker.try_acquire().is_err()));
    wait(500).await;
    while breaker.state() != Closed {
        breaker.try_acquire().unwrap().success();
    }
}

/// How many of a hundred calls at once are served.
async fn herd(takes: u64) -> usize {
    join_all((0..100).map(|_| call(OK.after(takes)))).await.iter().flatten().count()
}

#[tokio::test(start_paused = true)]
async fn after_a_small_outage_a_hundred_calls_at_once_are_all_admitted() {
    let _test = Test::begin();
    recover(&breaker("ramp"), 199).await;
    assert_eq!((limit(), herd(10).await), (None, 100));
}

#[tokio::test(start_paused = true)]
async fn after_a_large_one_they_are_let_in_as_fast_as_they_are_answered() {
    let _test = Test::begin();
    recover(&breaker("ramp"), 200).await;
    assert_eq!((breaker("ramp").state(), limit()), (Closed, Some(6)));

    let mut served = vec![herd(10).await];
    while served.last() != Some(&100) && served.len() < 20 {
        served.push(herd(10).await);
    }
    assert!(served[0] == 6 && served.is_sorted() && served.len() < 13, "{served:?}");
    wait(5 * SECOND).await;
    assert_eq!(limit(), None);
}

/// The calls that are refused of 200 a second, over 20 s.
async fn refused_in_steady_traffic(takes: impl Fn(u32) -> u64) -> u64 {
    let before = breaker("ramp").snapshot().rejected;
    for n in 0..4000 {
        start(call(OK.after(takes(n)))).await;
        wait(5).await;
    }
    breaker("ramp").snapshot().rejected - before
}

#[tokio::test(start_paused = true)]
async fn quick_answers_that_come_first_do_not_make_the_usual_ones_slow() {
    let _test = Test::begin();
    recover(&breaker("ramp"), 200).await;
    let refused = refused_in_steady_traffic(|n| if n % 7 < 3 { 5 } else { 500 }).await;
    assert!(refused < 400, "{refused}");
}

#[tokio::test(start_paused = true)]
async fn long_calls_need_not_wait_for_many_round_trips() {
    let _test = Test::begin();
    recover(&breaker("ramp"), 200).await;
    let refused = refused_in_steady_traffic(|_| 4 * SECOND).await;
    assert!(refused < 1200, "{refused}");
}

#[tokio::test(start_paused = true)]
async fn time_does_not_raise_the_limit_while_calls_are_given_up() {
    let _test = Test::begin();
    let breaker =
        CircuitBreaker::builder("strained").hang(resilience_core::Timing::Off).register().unwrap();
    recover(&breaker, 200).await;
    for _ in 0..10 {
        let running: Vec<_> = (0..20).filter_map(|_| breaker.try_acquire().ok()).collect();
        assert_eq!(running.len(), 6);
        wait(500).await;
    }
}

#[tokio::test(start_paused = true)]
async fn its_refusal_has_no_wait_and_calls_that_hang_hold_it_only_for_ramp_up() {
    let _test = Test::begin();
    let breaker = CircuitBreaker::builder("short").ramp_up(ms(3 * SECOND)).register().unwrap();
    recover(&breaker, 200).await;
    let _hung = [(); 6].map(|()| breaker.try_acquire().unwrap());

    wait(3 * SECOND - 1).await;
    let refusal = breaker.try_acquire().unwrap_err();
    assert_eq!((refusal.kind(), refusal.retry_after()), (CircuitOpen, None));
    wait(1).await;
    assert!(breaker.try_acquire().is_ok());
}

#[tokio::test(start_paused = true)]
async fn every_way_to_end_gives_the_slot_back() {
    let _test = Test::begin();
    recover(&breaker("ramp"), 200).await;
    for _ in 0..3 {
        give_up_after(1, call(HANG)).await;
        assert_panics(call(PANIC)).await;
        breaker("ramp").try_acquire().unwrap().ignore();
    }
    assert_eq!(herd(10).await, 6);
}

#[tokio::test(start_paused = true)]
async fn a_call_inside_an_admitted_one_needs_no_slot() {
    #[circuit_breaker(name = "ramp")]
    async fn outer() -> Result {
        wait(1).await;
        call(OK.after(1)).await
    }
    let _test = Test::begin();
    recover(&breaker("ramp"), 200).await;
    assert_eq!(join_all((0..6).map(|_| outer())).await, vec![Ok(1); 6]);
}

#[tokio::test(start_paused = true)]
async fn failures_during_it_open_the_breaker_again() {
    let _test = Test::begin();
    recover(&breaker("ramp"), 200).await;
    play(&"F".repeat(10), call).await;
    assert_eq!((refusal(call(OK).await), limit()), (CircuitOpen, None));
}

#[tokio::test(start_paused = true)]
async fn reset_skips_it_a_written_cooldown_has_none_and_each_key_has_its_own() {
    let _test = Test::begin();
    recover(&breaker("ramp"), 200).await;
    breaker("ramp").reset();
    assert_eq!(herd(10).await, 100);

    let written = CircuitBreaker::builder("written").cooldown(ms(500)).register().unwrap();
    recover(&written, 1000).await;
    assert_eq!(written.snapshot().ramp_limit, None);

    let hosts = CircuitBreaker::builder("hosts").keyed().register().unwrap();
    recover(&hosts.for_key("a"), 200).await;
    recover(&hosts.for_key("b"), 10).await;
    let admitted = |key| {
        (0..10).filter_map(|_| hosts.for_key(key).try_acquire().ok()).collect::<Vec<_>>().len()
    };
    assert_eq!((admitted("a"), admitted("b"), hosts.snapshot().ramp_limit), (6, 10, Some(6)));
}
