//! Calls that are made to fail or wait on purpose.

use std::time::Duration;

use resilience_core::UnavailableKind::{self, BulkheadFull, CircuitOpen, TimedOut};
use resilience_core::{
    CircuitBreaker, Drill, DrillError, Trouble, bulkhead, circuit_breaker, fallback, hedge,
    registry, retry, timeout,
};

use crate::support::*;

#[circuit_breaker(name = "drills", window = 4, cooldown = "1s")]
#[bulkhead(max = 1)]
#[timeout("1s")]
async fn call(reply: Reply) -> Result {
    answer(reply).await
}

fn begin(drill: Drill) -> Test {
    let test = Test::begin();
    breaker("drills").start_drill(drill).unwrap();
    test
}

#[track_caller]
fn kind_and_doubt(result: Result) -> (UnavailableKind, bool) {
    let error = unavailable(result);
    (error.kind(), error.may_have_run())
}

#[tokio::test(start_paused = true)]
async fn drilled_failures_open_the_breaker_and_run_no_body_until_the_drill_ends() {
    let test = begin(Drill::fail(100).lasting(ms(10 * SECOND)));
    let mut events = registry().subscribe();
    for _ in 0..4 {
        assert_eq!(kind_and_doubt(call(OK).await), (UnavailableKind::Drill, false));
    }
    assert_eq!((refusal(call(OK).await), test.bodies()), (CircuitOpen, 0));
    wait(SECOND).await;
    let all = breaker("drills").snapshot();
    assert_eq!((all.failures, all.drilled, all.drill_left), (4, 4, Some(ms(9 * SECOND))));

    wait(9 * SECOND).await;
    play("SSSS", call).await;
    assert!(drain(&mut events).iter().any(|event| event.kind.to_string() == "the drill ended"));
    assert_eq!(breaker("drills").snapshot().drill, None);
}

#[tokio::test(start_paused = true)]
async fn it_hits_its_share_of_every_key() {
    let _test = Test::begin();
    let hosts = CircuitBreaker::builder("drills.hosts").keyed().register().unwrap();
    hosts.start_drill(Drill::fail(25)).unwrap();
    fastrand::seed(1);
    let failed = (0..2000).filter(|host| hosts.for_key(host).try_acquire().is_err()).count() as u64;
    assert!((420..580).contains(&failed), "{failed}");
    assert_eq!((hosts.snapshot().drilled, hosts.snapshot().failures), (failed, failed));
}

#[tokio::test(start_paused = true)]
async fn a_retry_repeats_it_and_may_have_run_keeps_to_the_facts() {
    #[retry(jitter = 0)]
    #[circuit_breaker(name = "drills")]
    async fn retried() -> Result {
        answer(DOWN).await
    }
    #[fallback(value = 0)]
    #[circuit_breaker(name = "drills")]
    async fn replaced() -> Result {
        answer(OK).await
    }
    let test = begin(Drill::fail(100));
    assert_eq!(kind_and_doubt(retried().await), (UnavailableKind::Drill, false));
    assert_eq!((test.now(), replaced().await), (300, Ok(0)));

    breaker("drills").reset();
    breaker("drills").stop_drill();
    let running = start(retried()).await;
    breaker("drills").start_drill(Drill::fail(100)).unwrap();
    assert_eq!(kind_and_doubt(running.await.unwrap()), (UnavailableKind::Drill, true));
}

#[tokio::test(start_paused = true)]
async fn a_waiting_call_holds_its_permit_and_then_has_the_rest_of_its_timeout() {
    let test = begin(Drill::delay(100, ms(600)));
    let waiting = start(call(OK.after(300))).await;
    assert_eq!(refusal(call(OK).await), BulkheadFull);
    assert_eq!((waiting.await.unwrap(), test.starts()), (Ok(1), vec![600]));
    assert_eq!(kind_and_doubt(call(OK.after(500)).await), (TimedOut, true));
    assert_eq!(test.now(), 1900);
}

#[tokio::test(start_paused = true)]
async fn a_wait_beyond_the_timeout_times_out_as_a_real_one_would() {
    let test = begin(Drill::delay(100, Duration::MAX));
    for _ in 0..4 {
        assert_eq!(kind_and_doubt(call(OK).await), (TimedOut, false));
    }
    assert_eq!((test.now(), test.bodies()), (4000, 0));
    let all = breaker("drills").snapshot();
    assert_eq!(all.trouble, Some(Trouble::Timeouts));
    assert!(all.latency_median >= Some(ms(SECOND)));
}

#[tokio::test(start_paused = true)]
async fn no_call_waits_beyond_the_end_of_the_drill() {
    let test = begin(Drill::delay(100, Duration::MAX).lasting(ms(HOUR)));
    assert!(breaker("drills").try_acquire().is_ok());
    assert_eq!(breaker("drills").call(answer(OK)).await, Ok(1));
    assert_eq!(test.starts(), [u128::from(HOUR)]);
}

#[tokio::test(start_paused = true)]
async fn a_hedge_overtakes_a_call_that_waits() {
    #[hedge(idempotent, after = "10ms")]
    #[circuit_breaker(name = "drills")]
    async fn hedged() -> Result {
        answer(OK).await
    }
    let test = begin(Drill::delay(100, ms(SECOND)));
    let running = start(hedged()).await;
    breaker("drills").stop_drill();
    assert_eq!((running.await.unwrap(), test.starts()), (Ok(1), vec![10]));
}

#[test]
fn a_blocking_call_fails_or_blocks() {
    let _test = begin(Drill::fail(100));
    let breaker = breaker("drills");
    assert_eq!(refusal(breaker.call_sync(|| Ok(1))), UnavailableKind::Drill);
    breaker.start_drill(Drill::delay(100, ms(20))).unwrap();
    let began = std::time::Instant::now();
    assert!(breaker.call_sync(|| Result::Ok(began.elapsed())).unwrap() >= ms(20));
}

#[test]
fn a_drill_that_is_out_of_range_is_refused() {
    let _test = Test::begin();
    let hosts = CircuitBreaker::builder("drills.hosts").keyed().register().unwrap();
    for (drill, error) in [
        (Drill::fail(0), DrillError::Percent),
        (Drill::fail(101), DrillError::Percent),
        (Drill::fail(1).lasting(ms(HOUR + 1)), DrillError::Duration),
        (Drill::fail(1).lasting(Duration::ZERO), DrillError::Duration),
        (Drill::delay(1, Duration::ZERO), DrillError::Wait),
    ] {
        assert_eq!(hosts.start_drill(drill), Err(error));
    }
    assert_eq!(hosts.snapshot().drill, None);
}

#[test]
fn a_drill_for_one_key_spares_the_others_and_does_not_name_it() {
    let _test = Test::begin();
    let hosts = CircuitBreaker::builder("drills.hosts").keyed().register().unwrap();
    let hits = || ["private", "other"].map(|key| hosts.for_key(key).try_acquire().is_err());

    hosts.for_key("private").start_drill(Drill::fail(100)).unwrap();
    assert_eq!(hits(), [true, false]);
    assert_eq!(
        hosts.snapshot().drill.as_ref().unwrap().to_string(),
        "100% of one key's calls fail"
    );

    hosts.start_drill(Drill::fail(100)).unwrap();
    assert_eq!(hits(), [true, true]);
    hosts.stop_drill();
    assert_eq!(hits(), [false, false]);
}
