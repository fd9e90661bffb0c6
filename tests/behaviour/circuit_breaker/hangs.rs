//! Silence: what starts a trial, what ends it, and what must not.

use futures_util::future::join_all;
use resilience_core::State::{Closed, HalfOpen, Open};
use resilience_core::UnavailableKind::CircuitOpen;
use resilience_core::{
    CircuitBreaker, EventKind, Reason, Timing, circuit_breaker, registry, timeout,
};

use crate::support::*;

#[circuit_breaker(name = "hangs", ignore = Error::is_not_found)]
async fn call(reply: Reply) -> Result {
    answer(reply).await
}

fn hangs() -> CircuitBreaker {
    breaker("hangs")
}

async fn warm_up() {
    for _ in 0..30 {
        assert_eq!(call(OK.after(5)).await, Ok(1));
    }
}

async fn start_all(calls: u32, reply: &Reply) {
    for _ in 0..calls {
        start(call(reply.clone())).await;
    }
}

/// Five calls run on, and for five seconds nothing is answered.
async fn fall_silent(reply: &Reply) {
    warm_up().await;
    start_all(5, reply).await;
    wait(5 * SECOND - 1).await;
    assert_eq!(hangs().state(), Closed);
    wait(1).await;
    assert_eq!(hangs().state(), HalfOpen);
}

#[tokio::test(start_paused = true)]
async fn it_opens_for_silence_once_the_probes_hang_too_and_recovers() {
    let _test = Test::begin();
    let mut events = registry().subscribe();
    fall_silent(&HANG).await;
    start_all(3, &HANG).await;
    wait(SECOND).await;
    assert_eq!(refusal(call(OK).await), CircuitOpen);

    wait(4 * SECOND).await;
    assert_eq!((hangs().state(), hangs().snapshot().opened_by_silence), (Open, 1));
    wait(500).await;
    play("S", call).await;

    let changes = drain(&mut events).into_iter().filter_map(|event| match event.kind {
        EventKind::StateChanged { .. } => Some(event.kind.to_string()),
        _ => None,
    });
    assert_eq!(
        changes.collect::<Vec<_>>(),
        [
            "closed -> half_open: silence: 5 calls hung, and none was answered",
            "half_open -> open: silence: 3 calls hung, and none was answered",
            "open -> half_open: the cooldown ended",
            "half_open -> closed: a call was answered",
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn five_slow_reports_do_not_keep_the_next_call_out_and_any_answer_ends_the_trial() {
    for letter in ["S", "F", "N"] {
        let _test = Test::begin();
        fall_silent(&OK.after(60 * SECOND)).await;
        play(letter, call).await;
        assert_eq!(hangs().snapshot().reason, Some(Reason::Answered));
    }
}

#[tokio::test(start_paused = true)]
async fn a_suspicion_costs_the_next_burst_no_call() {
    let burst = || async { join_all((0..100).map(|_| call(OK.after(5)))).await };
    let _test = Test::begin();
    fall_silent(&HANG).await;
    assert_eq!((burst().await, hangs().state()), (vec![Ok(1); 100], Closed));

    // One fan-out was cancelled, and nothing happened for a day.
    join_all((0..10).map(|_| tokio::time::timeout(ms(SECOND), call(HANG)))).await;
    wait(24 * HOUR).await;
    assert_eq!((burst().await, hangs().state()), (vec![Ok(1); 100], Closed));
}

#[tokio::test(start_paused = true)]
async fn a_suspicion_lapses_though_one_probe_hung() {
    let _test = Test::begin();
    fall_silent(&HANG).await;
    give_up_after(SECOND, call(HANG)).await;
    wait(60 * SECOND).await;
    assert_eq!((hangs().state(), hangs().snapshot().reason), (Closed, Some(Reason::Lapsed)));
}

#[tokio::test(start_paused = true)]
async fn hung_bursts_are_stopped_but_still_probed() {
    let test = Test::begin();
    warm_up().await;
    let mut sent = Vec::new();
    for _ in 0..4 {
        let before = test.bodies();
        start_all(100, &HANG).await;
        sent.push(test.bodies() - before);
        wait(50 * SECOND).await;
    }
    assert_eq!(sent, [100, 100, 3, 3]);
}

#[tokio::test(start_paused = true)]
async fn late_errors_do_not_close_it_once_the_probes_have_hung() {
    let _test = Test::begin();
    let connect_timeout = DOWN.after(30 * SECOND);
    fall_silent(&connect_timeout).await;
    start_all(3, &connect_timeout).await;
    wait(5 * SECOND).await;
    assert_eq!(hangs().state(), Open);
    wait(21 * SECOND).await;
    assert_eq!((hangs().snapshot().failures, hangs().state()), (5, HalfOpen));
}

#[tokio::test(start_paused = true)]
async fn calls_that_hang_do_not_hide_those_that_fail() {
    let _test = Test::begin();
    warm_up().await;
    for n in 0..300 {
        start(call(if n % 5 == 0 { DOWN } else { HANG })).await;
        wait(10).await;
    }
    assert!(hangs().snapshot().opened_by_errors > 0);
}

#[tokio::test(start_paused = true)]
async fn a_late_success_closes_it_and_teaches_the_longer_latency() {
    let _test = Test::begin();
    let slow = OK.after(20 * SECOND);
    fall_silent(&slow).await;
    start_all(3, &slow).await;
    wait(15 * SECOND + 1).await;
    assert_eq!(hangs().state(), Closed);

    wait(10 * SECOND).await;
    start_all(20, &slow).await;
    wait(19 * SECOND).await;
    assert_eq!((hangs().state(), hangs().snapshot().rejected), (Closed, 0));
}

#[tokio::test(start_paused = true)]
async fn a_client_that_drops_ten_slow_calls_does_not_keep_the_next_one_out() {
    for at_once in [true, false] {
        let _test = Test::begin();
        warm_up().await;
        let impatient = (0..10).map(|_| tokio::time::timeout(ms(SECOND), call(HANG)));
        if at_once {
            join_all(impatient).await;
            wait(SECOND).await;
        } else {
            for call in impatient {
                let _ = call.await;
            }
        }
        assert_eq!((call(OK.after(5)).await, hangs().state()), (Ok(1), Closed), "{at_once}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_callers_timeout_or_deadline_does_not_hide_a_hang() {
    #[timeout("2s")]
    async fn after() -> Result {
        call(HANG).await
    }
    #[timeout(total = "2s")]
    async fn total() -> Result {
        call(HANG).await
    }
    for is_deadline in [false, true] {
        let test = Test::begin();
        warm_up().await;
        for _ in 0..6000 {
            start(async move { if is_deadline { total().await } else { after().await } }).await;
            wait(100).await;
        }
        assert!(test.bodies() < 6000 / 5, "{}", test.bodies());
        assert!(hangs().snapshot().opened_by_silence > 0);
    }
}

#[tokio::test(start_paused = true)]
async fn one_quick_call_at_start_up_does_not_make_long_ones_hung() {
    let _test = Test::begin();
    assert_eq!(call(OK.after(50)).await, Ok(1));
    for n in 0..600 {
        start(call(OK.after((20 + n * 7 % 41) * SECOND))).await;
        wait(200).await;
    }
    assert_eq!((hangs().snapshot().rejected, hangs().snapshot().reason), (0, None));
}

#[tokio::test(start_paused = true)]
async fn hung_calls_among_answered_ones_are_no_silence() {
    let _test = Test::begin();
    warm_up().await;
    for _ in 0..30 {
        start_all(10, &HANG).await;
        give_up_after(SECOND, call(HANG)).await;
        play("N", call).await;
    }
    assert_eq!(hangs().snapshot().reason, None);
}

#[tokio::test(start_paused = true)]
async fn healthy_calls_of_ninety_seconds_are_all_admitted_from_a_cold_start() {
    let test = Test::begin();
    for _ in 0..300 {
        start(call(OK.after(90 * SECOND))).await;
        wait(2 * SECOND).await;
    }
    assert_eq!((test.bodies(), hangs().snapshot().reason), (300, None));
}

#[tokio::test(start_paused = true)]
async fn a_call_is_not_hung_within_its_own_timeout() {
    #[circuit_breaker(name = "hangs")]
    #[timeout("1m")]
    async fn patient() -> Result {
        answer(OK.after(50 * SECOND)).await
    }
    let _test = Test::begin();
    warm_up().await;
    for _ in 0..10 {
        start(patient()).await;
    }
    wait(49 * SECOND).await;
    assert_eq!(hangs().state(), Closed);
}

#[tokio::test(start_paused = true)]
async fn a_hang_is_found_just_after_traffic_so_heavy_that_few_calls_were_timed() {
    #[circuit_breaker(name = "hangs")]
    async fn quick() -> Result {
        tokio::task::yield_now().await;
        Ok(1)
    }
    let _test = Test::begin();
    for _ in 0..20_000 {
        quick().await.unwrap();
    }
    start_all(2 * 255 + 7, &HANG).await;
    wait(5 * SECOND).await;
    assert_eq!(hangs().state(), HalfOpen);
}

#[tokio::test(start_paused = true)]
async fn a_suspicion_that_no_call_confirms_lapses() {
    let _test = Test::begin();
    fall_silent(&HANG).await;
    wait(60 * SECOND).await;
    assert_eq!((hangs().state(), hangs().snapshot().reason), (Closed, Some(Reason::Lapsed)));
}

#[tokio::test(start_paused = true)]
async fn hang_can_be_written_or_turned_off_and_each_key_has_its_own() {
    let _test = Test::begin();
    let written = CircuitBreaker::builder("written").hang(ms(SECOND)).keyed().register().unwrap();
    let off = CircuitBreaker::builder("off").hang(Timing::Off).register().unwrap();
    off.try_acquire().unwrap().success();
    let hold = |breaker: &CircuitBreaker| [(); 5].map(|()| breaker.try_acquire().unwrap());
    let _held = [hold(&written.for_key("a")), hold(&off)];
    written.for_key("b").try_acquire().unwrap().success();

    wait(SECOND).await;
    assert_eq!(["a", "b"].map(|key| written.key_state(key)), [Some(HalfOpen), Some(Closed)]);
    wait(HOUR).await;
    assert_eq!(off.snapshot().reason, None);
}

#[tokio::test(start_paused = true)]
async fn each_hang_of_a_crash_loop_is_found_as_soon_as_the_first() {
    let test = Test::begin();
    let mut sent = Vec::new();
    for _ in 0..5 {
        let mut before = 0;
        for (calls, reply) in [(400, OK.after(5)), (600, HANG)] {
            before = test.bodies();
            for _ in 0..calls {
                start(tokio::time::timeout(ms(SECOND), call(reply.clone()))).await;
                wait(50).await;
            }
        }
        sent.push(test.bodies() - before);
    }
    assert!(sent.iter().all(|&calls| calls <= sent[0] * 3 / 2), "{sent:?}");
}
