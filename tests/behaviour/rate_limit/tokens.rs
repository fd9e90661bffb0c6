//! Turns, and waiting for them.

use futures_util::future::join_all;
use resilience_core::UnavailableKind::RateLimited;
use resilience_core::rate_limit;

use crate::support::*;

#[rate_limit(rate = 2)]
async fn two_a_second() -> Result {
    answer(OK).await
}

#[rate_limit(name = "rate.patient", rate = 1, wait = "3s")]
async fn patient() -> Result {
    answer(OK).await
}

#[track_caller]
fn assert_within_rate(starts: &[u128], rate: usize) {
    for stretch in starts.windows(rate + 1) {
        assert!(stretch[rate] - stretch[0] >= 1000, "too many from {} ms", stretch[0]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_edge_of_a_second_admits_no_second_burst() {
    let test = Test::begin();
    for pause in [990, 0, 0, 20, 0, 979, 1, 0, 0] {
        wait(pause).await;
        let _ = two_a_second().await;
    }
    assert_eq!(test.starts(), [990, 990, 1990, 1990]);
}

#[tokio::test(start_paused = true)]
async fn idle_time_saves_up_no_more_than_one_burst() {
    let test = Test::begin();
    wait(HOUR).await;
    join_all((0..100).map(|_| two_a_second())).await;
    assert_eq!(test.bodies(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_call_is_refused_exactly_when_the_last_stretch_is_full() {
    let test = Test::begin();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..1000 {
        wait(random.u64(0..700)).await;
        let recent = test.starts().iter().filter(|&&start| test.now() - start < 1000).count();
        assert_eq!(two_a_second().await.is_ok(), recent < 2, "at {} ms", test.now());
    }
}

#[tokio::test(start_paused = true)]
async fn waiters_get_their_turns_in_order_of_arrival() {
    let test = Test::begin();
    let mut calls = Vec::new();
    for _ in 0..4 {
        calls.push(start(patient()).await);
    }
    assert_eq!(limit("rate.patient").snapshot().waiting, 3);
    for (call, turn) in calls.into_iter().zip([0, 1000, 2000, 3000]) {
        assert_eq!((call.await.unwrap(), test.now()), (Ok(1), turn));
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_whose_turn_would_come_too_late_is_refused_at_once() {
    let test = Test::begin();
    for _ in 0..4 {
        start(patient()).await;
    }
    let refused = unavailable(patient().await);
    assert_eq!((refused.kind(), refused.retry_after()), (RateLimited, Some(ms(4000))));
    assert_eq!(test.now(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_dropped_waiter_spends_no_turn() {
    let test = Test::begin();
    patient().await.unwrap();
    give_up_after(500, patient()).await;
    assert_eq!(limit("rate.patient").snapshot().waiting, 0);
    patient().await.unwrap();
    assert_eq!(test.starts(), [0, 1000]);
}

#[tokio::test(start_paused = true)]
async fn a_waiter_keeps_its_turn_when_one_ahead_leaves() {
    let test = Test::begin();
    patient().await.unwrap();
    let (leaving, staying) = (start(patient()).await, start(patient()).await);
    cancel(leaving).await;
    let newcomer = start(patient()).await;
    assert_eq!(staying.await.unwrap(), Ok(1));
    assert!(test.now() <= 2000);
    assert_eq!(newcomer.await.unwrap(), Ok(1));
    assert_within_rate(&test.starts(), 1);
}

#[tokio::test(start_paused = true)]
async fn waiters_that_wake_late_do_not_pass_in_a_burst() {
    let test = Test::begin();
    let mut calls = Vec::new();
    for _ in 0..3 {
        calls.push(start(patient()).await);
    }
    tokio::time::advance(ms(2100)).await;
    join_all(calls).await;
    assert_eq!(test.starts(), [0, 2100, 3100]);
}

#[tokio::test(start_paused = true)]
async fn a_high_rate_is_never_exceeded_and_almost_all_of_it_is_usable() {
    #[rate_limit(rate = 3000)]
    async fn call() -> Result {
        answer(OK).await
    }
    let test = Test::begin();
    let mut random = fastrand::Rng::with_seed(3);
    while test.now() < 4000 {
        for _ in 0..random.u32(0..5) {
            let _ = call().await;
        }
        tokio::time::advance(std::time::Duration::from_micros(250)).await;
    }
    assert_within_rate(&test.starts(), 3000);
    assert!(test.bodies() >= 11_900, "{}", test.bodies());
}

#[tokio::test(start_paused = true)]
async fn a_high_rate_allows_its_whole_burst_and_serves_waiters() {
    #[rate_limit(rate = 2000, wait = "1s")]
    async fn call() -> Result {
        answer(OK).await
    }
    let test = Test::begin();
    join_all((0..4500).map(|_| tokio::spawn(call()))).await;
    assert_eq!(test.starts(), [vec![0; 2000], vec![1000; 2000]].concat());
}

#[tokio::test(start_paused = true)]
async fn waiters_move_up_when_those_ahead_give_up() {
    let test = Test::begin();
    patient().await.unwrap();
    let [first, second, third] =
        [start(patient()).await, start(patient()).await, start(patient()).await];
    cancel(second).await;
    cancel(first).await;
    patient().await.unwrap();
    third.await.unwrap().unwrap();
    assert_eq!(test.starts(), [0, 1000, 2000]);
}

#[tokio::test(start_paused = true)]
async fn waiters_that_an_open_breaker_refuses_take_no_turns() {
    #[resilience_core::circuit_breaker(name = "rate.guarded")]
    #[rate_limit(name = "rate.guarded", rate = 1, wait = "3s")]
    async fn guarded() -> Result {
        answer(OK).await
    }

    let test = Test::begin();
    guarded().await.unwrap();
    let waiters = [start(guarded()).await, start(guarded()).await, start(guarded()).await];
    breaker("rate.guarded").force_open();
    assert!(join_all(waiters).await.into_iter().all(|waiter| waiter.unwrap().is_err()));
    let admitted =
        resilience_core::registry().rate_limit("rate.guarded").unwrap().snapshot().admitted;
    assert_eq!((test.now(), admitted), (1000, 1));
}

#[tokio::test(start_paused = true)]
async fn a_waiter_that_is_polled_first_does_not_pass_one_ahead_of_it() {
    let test = Test::begin();
    patient().await.unwrap();
    let (mut first, mut second) = (Box::pin(patient()), Box::pin(patient()));
    assert!(futures_util::poll!(&mut first).is_pending());
    assert!(futures_util::poll!(&mut second).is_pending());
    wait(SECOND).await;
    assert!(futures_util::poll!(&mut second).is_pending());
    first.await.unwrap();
    second.await.unwrap();
    assert_eq!(test.starts(), [0, 1000, 2000]);
}

#[tokio::test(start_paused = true)]
async fn a_very_high_rate_returns_no_token_early_and_few_late() {
    #[rate_limit(rate = 8200, per = "20ms")]
    async fn spends() -> Result {
        Ok(1)
    }
    #[rate_limit(rate = 8200, per = "20ms")]
    #[resilience_core::bulkhead(max = 1)]
    async fn holds_first() -> Result {
        Ok(1)
    }
    let test = Test::begin();
    let mut random = fastrand::Rng::with_seed(7);
    for is_held in [false, true] {
        // How many calls were admitted at each time.
        let mut admitted = Vec::<(u128, u32)>::new();
        for _ in 0..150 {
            wait(random.u64(1..12)).await;
            let unspent_within = |span| {
                let recent = admitted.iter().filter(|(time, _)| test.now() - time < span);
                8200_u32.saturating_sub(recent.map(|(_, calls)| calls).sum())
            };
            // A token can also be late by a slice of `per`, which is less than a millisecond.
            let (free, surely_free) = (unspent_within(20), unspent_within(21));
            let wanted = if random.bool() { random.u32(1..20) } else { random.u32(1..8200) };
            let mut got = 0;
            while got < wanted && if is_held { holds_first().await } else { spends().await }.is_ok()
            {
                got += 1;
            }
            let least = wanted.min(surely_free.saturating_sub(7));
            assert!((least..=free).contains(&got), "{got} of {free} at {} ms", test.now());
            admitted.push((test.now(), got));
        }
    }
}
