//! What keeps a hedge from adding to an outage.

use resilience_core::{State, bulkhead, circuit_breaker, hedge, rate_limit, registry};
use tokio::task::JoinSet;

use crate::load::{HEAVY, LIGHT, Workers, send};
use crate::support::*;

#[tokio::test(start_paused = true)]
async fn when_every_call_is_slow_it_spends_its_reserve_and_stops() {
    #[hedge(name = "harm.budget", idempotent, after = "10ms")]
    async fn call() -> Result {
        answer(OK.after(50)).await
    }
    let test = Test::begin();
    for _ in 0..1000 {
        call().await.unwrap();
    }
    assert!((1010..=1012).contains(&test.bodies()), "{}", test.bodies());
    let all = registry().hedge("harm.budget").unwrap().snapshot();
    assert_eq!(all.hedges + all.budget_exhausted, 1000);
}

#[tokio::test(start_paused = true)]
async fn a_calm_past_pays_for_no_storm_and_hedges_return_after_it() {
    #[hedge(name = "harm.onset", idempotent, after = "100ms")]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }
    let hedges_among = async |replies: Vec<Reply>| {
        let hedges = || registry().hedge("harm.onset").unwrap().snapshot().hedges;
        let (before, mut calls) = (hedges(), JoinSet::new());
        for reply in replies {
            calls.spawn(call(reply));
            wait(2).await;
        }
        calls.join_all().await;
        hedges() - before
    };
    let _test = Test::begin();
    assert_eq!(hedges_among(vec![OK.after(20); 10_000]).await, 0);
    let at_onset = hedges_among(vec![OK.after(3000); 1000]).await;
    assert!((10..=30).contains(&at_onset), "{at_onset}");
    let one_in_fifty = (1..=1000).map(|n| OK.after(if n % 50 == 0 { 3000 } else { 20 }));
    assert_eq!(hedges_among(one_in_fifty.collect()).await, 20);
}

#[tokio::test(start_paused = true)]
async fn a_burst_pays_for_its_own_stragglers_however_slow_its_calls() {
    #[hedge(name = "harm.burst", idempotent, after = "10s")]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    let replies = (1..=1000).map(|n| OK.after(if n % 20 == 0 { 60_000 } else { 3000 + n }));
    replies.map(call).collect::<JoinSet<_>>().join_all().await;
    assert_eq!(registry().hedge("harm.burst").unwrap().snapshot().hedges, 50);
}

#[tokio::test(start_paused = true)]
async fn cache_hits_and_old_failures_pay_for_no_hedges() {
    #[hedge(name = "harm.idle", idempotent, after = "100ms")]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    for reply in [OK, DOWN.after(1)] {
        for _ in 0..2000 {
            let _ = call(reply.clone()).await;
        }
        wait(3600 * SECOND).await;
        assert_eq!(registry().hedge("harm.idle").unwrap().snapshot().budget_left, Some(10));
    }
}

#[tokio::test(start_paused = true)]
async fn one_keys_refusals_cost_the_others_no_hedge() {
    #[hedge(name = "harm.keys", idempotent, after = "100ms")]
    #[rate_limit(key = tenant, rate = 1, per = "1h")]
    async fn call(tenant: u32) -> Result {
        answer(OK.after(500)).await
    }
    let _test = Test::begin();
    call(0).await.unwrap();
    call(0).await.unwrap_err();
    assert_eq!(registry().hedge("harm.keys").unwrap().snapshot().budget_left, Some(10));
}

#[tokio::test(start_paused = true)]
async fn it_takes_no_permit_of_an_adaptive_bulkhead_that_is_limiting() {
    #[bulkhead(name = "harm.scarce", adaptive)]
    async fn load(work: impl Future<Output = Result>) -> Result {
        work.await
    }
    #[hedge(idempotent, after = "100ms")]
    #[bulkhead(name = "harm.scarce")]
    async fn call() -> Result {
        answer(OK.after(200)).await
    }
    let (test, workers) = (Test::begin(), Workers::new());
    send(LIGHT, 3, || load(workers.work())).await;
    send(HEAVY, 10, || load(workers.work())).await;
    wait(100).await;
    call().await.unwrap();
    assert_eq!(test.bodies(), 1);

    wait(2 * SECOND).await;
    call().await.unwrap();
    assert_eq!(test.bodies(), 1 + 2);
}

#[tokio::test(start_paused = true)]
async fn it_never_queues_and_its_refusal_ends_nothing() {
    #[hedge(name = "harm.full", idempotent, after = "10ms")]
    #[bulkhead(name = "harm.full", max = 1, wait = "1h")]
    async fn pooled() -> Result {
        answer(OK.after(5000)).await
    }
    #[hedge(idempotent, after = "10ms")]
    #[rate_limit(rate = 1, wait = "1h")]
    async fn paced() -> Result {
        answer(OK.after(5000)).await
    }
    let test = Test::begin();
    assert_eq!((pooled().await, paced().await, test.starts()), (Ok(1), Ok(1), vec![0, 5000]));
    assert_eq!(registry().hedge("harm.full").unwrap().snapshot().budget_left, Some(10));
    assert_eq!(pool("harm.full").snapshot().rejected, 0);
}

#[tokio::test(start_paused = true)]
async fn time_in_a_queue_starts_no_hedge() {
    #[hedge(idempotent, after = "100ms")]
    #[rate_limit(name = "harm.queue", rate = 2, wait = "1h")]
    async fn call() -> Result {
        answer(OK.after(500)).await
    }
    let test = Test::begin();
    limit("harm.queue").cost(2).try_acquire().unwrap();
    call().await.unwrap();
    assert_eq!(test.starts(), [1000, 1100]);
}

#[tokio::test(start_paused = true)]
async fn it_starts_only_while_the_breaker_is_closed_and_not_ramping_up() {
    #[hedge(idempotent, after = "10ms", budget = "off")]
    #[circuit_breaker(name = "harm.states", window = 1)]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }
    let test = Test::begin();
    for _ in 0..300 {
        call(DOWN).await.unwrap_err();
    }
    wait(SECOND).await;
    for _ in 0..4 {
        call(OK.after(50)).await.unwrap();
    }
    assert!(breaker("harm.states").snapshot().ramp_limit.is_some());
    assert_eq!(test.bodies(), 1 + 4);

    breaker("harm.states").reset();
    call(OK.after(50)).await.unwrap();
    assert_eq!(test.bodies(), 1 + 4 + 2);
}

#[tokio::test(start_paused = true)]
async fn losers_have_not_hung_even_to_a_breaker_further_in() {
    #[circuit_breaker(name = "harm.stuck")]
    async fn stuck_replica() -> Result {
        answer(HANG).await
    }
    #[hedge(idempotent, after = "500ms", budget = "off")]
    async fn call(is_first: &std::cell::Cell<bool>) -> Result {
        if is_first.take() { stuck_replica().await } else { Ok(2) }
    }
    let _test = Test::begin();
    for _ in 0..30 {
        assert_eq!(call(&true.into()).await, Ok(2));
    }
    let all = breaker("harm.stuck").snapshot();
    assert_eq!((all.state, all.dropped), (State::Closed, 30));
}

#[tokio::test(start_paused = true)]
async fn a_race_that_is_dropped_or_panics_gives_everything_back() {
    #[hedge(idempotent, after = "10ms")]
    #[bulkhead(name = "harm.dropped", max = 2)]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }
    let test = Test::begin();
    give_up_after(50, call(HANG)).await;
    assert_panics(call(PANIC.after(50))).await;
    assert_eq!((test.bodies(), pool("harm.dropped").snapshot().in_flight), (4, 0));
}
