//! From open back to closed: cooldowns, probes and late results.

use futures_util::future::join_all;
use resilience_core::State::{Closed, HalfOpen, Open};
use resilience_core::UnavailableKind::{BulkheadFull, CircuitOpen, RateLimited};
use resilience_core::{CircuitBreaker, bulkhead, circuit_breaker, rate_limit, registry};

use crate::support::*;

const COOLDOWN: u64 = 30 * SECOND;

#[circuit_breaker(
    name = "recovery.three",
    window = 5,
    probes = 3,
    cooldown = "30s",
    slow_call = "1h"
)]
async fn three_probes(reply: Reply) -> Result {
    answer(reply).await
}

#[circuit_breaker(name = "recovery.one", window = 1, probes = 1, cooldown = "30s", probe_lease = "5s", ignore = Error::is_not_found)]
async fn one_probe(reply: Reply) -> Result {
    answer(reply).await
}

/// Opens a breaker and waits out its cooldown.
async fn half_open(name: &str) -> CircuitBreaker {
    let breaker = breaker(name);
    while let Ok(permit) = breaker.try_acquire() {
        permit.failure();
    }
    wait(COOLDOWN).await;
    breaker
}

async fn assert_one_probe_closes_it() {
    assert_eq!(breaker("recovery.one").state(), HalfOpen);
    play("S", one_probe).await;
    assert_eq!(breaker("recovery.one").state(), Closed);
}

#[tokio::test(start_paused = true)]
async fn it_reads_half_open_without_traffic_and_reading_uses_no_probe() {
    let _test = Test::begin();
    let breaker = breaker("recovery.one");
    play("F", one_probe).await;
    wait(COOLDOWN - 1).await;
    assert_eq!((breaker.state(), breaker.snapshot().cooldown_left), (Open, Some(ms(1))));
    wait(1).await;
    for _ in 0..10 {
        assert_eq!((breaker.state(), breaker.snapshot().state), (HalfOpen, HalfOpen));
    }
    assert_one_probe_closes_it().await;
}

#[tokio::test(start_paused = true)]
async fn probes_under_the_rate_close_it_with_an_empty_window() {
    let _test = Test::begin();
    let breaker = half_open("recovery.three").await;
    play("SS", three_probes).await;
    assert_eq!(breaker.state(), HalfOpen);
    play("F", three_probes).await;
    assert_eq!((breaker.state(), breaker.snapshot().window_calls), (Closed, 0));
}

#[tokio::test(start_paused = true)]
async fn probes_at_the_rate_open_it_for_another_cooldown() {
    let _test = Test::begin();
    let breaker = half_open("recovery.three").await;
    play("FSF", three_probes).await;
    assert_eq!((breaker.state(), breaker.snapshot().cooldown_left), (Open, Some(ms(COOLDOWN))));
}

#[tokio::test(start_paused = true)]
async fn slow_probes_open_it_again() {
    let _test = Test::begin();
    let breaker = half_open("recovery.three").await;
    for reply in [OK.after(2 * HOUR), OK, OK.after(2 * HOUR)] {
        assert_eq!(three_probes(reply).await, Ok(1));
    }
    assert_eq!(breaker.state(), Open);
}

#[tokio::test(start_paused = true)]
async fn a_thousand_callers_race_for_three_probes_and_three_run() {
    let test = Test::begin();
    let breaker = half_open("recovery.three").await;
    join_all((0..1000).map(|_| tokio::spawn(three_probes(OK.after(10))))).await;
    assert_eq!(test.bodies(), 3);
    // One refusal is the one that ended `half_open`.
    assert_eq!((breaker.state(), breaker.snapshot().rejected), (Closed, 1 + 997));
}

#[tokio::test(start_paused = true)]
async fn a_probe_that_has_reported_keeps_its_slot() {
    let _test = Test::begin();
    half_open("recovery.three").await;
    play("SS", three_probes).await;
    start(three_probes(HANG)).await;
    assert_eq!(refusal(three_probes(OK).await), CircuitOpen);
}

#[tokio::test(start_paused = true)]
async fn each_failed_trial_doubles_the_cooldown_until_closing_resets_it() {
    #[circuit_breaker(window = 1, probes = 1, cooldown = "1s", max_cooldown = "5s")]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    for cooldowns in [&[1000, 2000, 4000, 5000, 5000][..], &[1000, 2000]] {
        for &cooldown in cooldowns {
            play("F", call).await;
            assert_eq!(unavailable(call(OK).await).retry_after(), Some(ms(cooldown)));
            wait(cooldown).await;
        }
        play("S", call).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_dropped_probe_gives_its_slot_back() {
    let _test = Test::begin();
    half_open("recovery.one").await;
    give_up_after(10, one_probe(HANG)).await;
    assert_one_probe_closes_it().await;
}

#[tokio::test(start_paused = true)]
async fn an_ignored_probe_gives_its_slot_back() {
    let _test = Test::begin();
    half_open("recovery.one").await;
    play("NNN", one_probe).await;
    assert_one_probe_closes_it().await;
}

#[tokio::test(start_paused = true)]
async fn a_probe_that_an_inner_policy_refuses_gives_its_slot_back() {
    #[circuit_breaker(name = "recovery.one")]
    #[rate_limit(name = "recovery.full", rate = 1)]
    #[bulkhead(name = "recovery.full", max = 1)]
    async fn call() -> Result {
        Ok(1)
    }
    let _test = Test::begin();
    half_open("recovery.one").await;
    let _taken = pool("recovery.full").try_acquire().unwrap();
    assert_eq!(refusal(call().await), BulkheadFull);
    limit("recovery.full").try_acquire().unwrap();
    assert_eq!(refusal(call().await), RateLimited);
    assert_one_probe_closes_it().await;
}

#[tokio::test(start_paused = true)]
async fn a_hung_probe_gives_its_slot_back_when_its_lease_ends() {
    let _test = Test::begin();
    half_open("recovery.one").await;
    start(one_probe(HANG)).await;
    wait(4999).await;
    assert_eq!(refusal(one_probe(OK).await), CircuitOpen);
    wait(1).await;
    assert_one_probe_closes_it().await;
}

#[tokio::test(start_paused = true)]
async fn a_probe_past_its_lease_counts_only_before_the_verdict() {
    for (successor_takes, verdict) in [(9 * SECOND, Open), (SECOND, Closed)] {
        let _test = Test::begin();
        let breaker = half_open("recovery.one").await;
        let overdue = start(one_probe(DOWN.after(8 * SECOND))).await;
        wait(6 * SECOND).await;
        assert_eq!(one_probe(OK.after(successor_takes)).await, Ok(1));
        assert_eq!(overdue.await.unwrap(), Err(Error::Down));
        assert_eq!(breaker.state(), verdict);
    }
}

#[tokio::test(start_paused = true)]
async fn a_probe_whose_classifier_panics_does_not_wedge_it() {
    #[circuit_breaker(name = "recovery.one", ignore = |_| panic!("a bug in the classifier"))]
    async fn call() -> Result {
        Err(Error::Down)
    }
    let _test = Test::begin();
    let breaker = half_open("recovery.one").await;
    assert_panics(call()).await;
    assert_eq!(breaker.state(), Open);
    wait(COOLDOWN).await;
    assert_one_probe_closes_it().await;
}

#[tokio::test(start_paused = true)]
async fn a_call_from_inside_a_probe_rides_on_it() {
    #[circuit_breaker(name = "recovery.one")]
    async fn outer() -> Result {
        assert_eq!(one_probe(DOWN.after(10)).await, Err(Error::Down));
        one_probe(OK.after(10)).await
    }
    let _test = Test::begin();
    let breaker = half_open("recovery.one").await;
    let (probe, neighbour) = tokio::join!(biased; outer(), one_probe(OK));
    assert_eq!((probe, refusal(neighbour)), (Ok(1), CircuitOpen));
    assert_eq!(breaker.state(), Closed);
}

#[tokio::test(start_paused = true)]
async fn a_probe_of_another_breaker_gives_no_ride() {
    #[circuit_breaker(name = "recovery.three")]
    async fn outer() -> Result {
        one_probe(OK).await
    }
    let _test = Test::begin();
    half_open("recovery.one").await;
    half_open("recovery.three").await;
    start(one_probe(HANG)).await;
    assert_eq!(unavailable(outer().await).name(), "recovery.one");
}

#[tokio::test(start_paused = true)]
async fn a_call_from_before_the_trip_changes_only_the_counters() {
    for (reply, counters) in [(OK, (1, 1)), (DOWN, (0, 2))] {
        let _test = Test::begin();
        let late = start(one_probe(reply.after(COOLDOWN + 10))).await;
        let breaker = half_open("recovery.one").await;
        let probe = start(one_probe(HANG)).await;
        let _ = late.await.unwrap();
        assert_eq!((breaker.snapshot().successes, breaker.snapshot().failures), counters);
        assert_eq!(refusal(one_probe(OK).await), CircuitOpen, "it freed a slot");
        cancel(probe).await;
        assert_one_probe_closes_it().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_from_before_the_trip_cannot_open_a_recovered_breaker() {
    let _test = Test::begin();
    let late = start(one_probe(DOWN.after(HOUR))).await;
    let breaker = half_open("recovery.one").await;
    assert_one_probe_closes_it().await;
    assert_eq!(late.await.unwrap(), Err(Error::Down));
    assert_eq!((breaker.state(), breaker.snapshot().window_calls), (Closed, 0));
}

#[tokio::test(start_paused = true)]
async fn failures_still_in_flight_neither_reopen_it_nor_extend_the_cooldown() {
    let _test = Test::begin();
    let mut events = registry().subscribe();
    join_all((1..=6).map(|n| three_probes(DOWN.after(n * SECOND)))).await;
    let snapshot = breaker("recovery.three").snapshot();
    assert_eq!((snapshot.failures, snapshot.cooldown_left), (6, Some(ms(COOLDOWN - SECOND))));
    assert_eq!(drain(&mut events).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn failed_trials_do_not_hide_why_it_first_opened() {
    use resilience_core::{CircuitBreaker, Reason::FailureRate};

    let _test = Test::begin();
    let breaker =
        CircuitBreaker::builder("first").window(2).failure_rate(50).probes(1).register().unwrap();
    breaker.try_acquire().unwrap().success();
    breaker.try_acquire().unwrap().failure();
    wait(30 * SECOND).await;
    breaker.try_acquire().unwrap().failure();
    let snapshot = breaker.snapshot();
    assert!(matches!(snapshot.reason, Some(FailureRate { failures: 1, calls: 2, .. })));
    assert_eq!(snapshot.since, ms(30 * SECOND));
    assert!(matches!(snapshot.failed_trial, Some(FailureRate { failures: 1, calls: 1, .. })));
}
