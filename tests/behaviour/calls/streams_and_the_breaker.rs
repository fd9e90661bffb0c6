//! What a long stream must not teach a breaker, and how it probes.

use futures_util::{Stream, StreamExt, stream};
use resilience_core::State::{Closed, HalfOpen, Open};
use resilience_core::UnavailableKind::CircuitOpen;
use resilience_core::circuit_breaker;

use crate::support::*;

async fn open(opening: Reply, items: Vec<Reply>) -> Result<impl Stream<Item = Result>> {
    answer(opening).await?;
    Ok(stream::iter(items).then(answer))
}

#[circuit_breaker(
    name = "flow.trial",
    window = 1,
    cooldown = "1s",
    probes = 1,
    probe_lease = "20s",
    stream
)]
async fn probed(opening: Reply, items: Vec<Reply>) -> Result<impl Stream<Item = Result> + Unpin> {
    open(opening, items).await
}

async fn half_open() {
    breaker("flow.trial").reset();
    assert!(probed(DOWN, vec![]).await.is_err());
    wait(SECOND).await;
}

#[tokio::test(start_paused = true)]
async fn a_probe_is_judged_by_its_first_item() {
    let _test = Test::begin();
    for (first, second, state) in [(OK, DOWN, Closed), (DOWN, OK, Open)] {
        half_open().await;
        let mut items = probed(OK, vec![first, second]).await.unwrap();
        assert_eq!(refusal(probed(OK, vec![]).await.map(drop)), CircuitOpen);
        items.next().await;
        assert_eq!(breaker("flow.trial").state(), state);
        items.count().await;
        assert_eq!(breaker("flow.trial").state(), state);
    }
}

#[tokio::test(start_paused = true)]
async fn a_quiet_probe_passes_when_its_lease_ends_and_a_dropped_one_proves_nothing() {
    let _test = Test::begin();
    half_open().await;
    drop(probed(OK, vec![HANG]).await.unwrap());
    let _quiet = probed(OK, vec![HANG]).await.unwrap();
    wait(19_999).await;
    assert_eq!(breaker("flow.trial").state(), HalfOpen);
    wait(1).await;
    assert_eq!(breaker("flow.trial").state(), Closed);
}

#[circuit_breaker(name = "flow.auto", slow_call = "1s", stream)]
async fn watch(opening: Reply, items: Vec<Reply>) -> Result<impl Stream<Item = Result>> {
    open(opening, items).await
}

#[tokio::test(start_paused = true)]
async fn time_after_the_opening_is_neither_slow_nor_hung_nor_usual() {
    let _test = Test::begin();
    let mut readers = Vec::new();
    for _ in 0..30 {
        let items = watch(OK.after(5), vec![OK.after(600 * SECOND)]).await.unwrap();
        readers.push(start(items.count()).await);
    }
    wait(300 * SECOND).await;
    assert_eq!(breaker("flow.auto").state(), Closed);
    for reader in readers {
        reader.await.unwrap();
    }
    let all = breaker("flow.auto").snapshot();
    assert_eq!((all.state, all.successes, all.slow_calls), (Closed, 30, 0));

    for _ in 0..5 {
        start(async { watch(HANG, vec![]).await.map(drop) }).await;
    }
    wait(6 * SECOND).await;
    assert_eq!(breaker("flow.auto").state(), HalfOpen, "openings of 5 ms are what is usual");
}

#[tokio::test(start_paused = true)]
async fn a_slow_opening_is_slow() {
    let _test = Test::begin();
    drop(watch(OK.after(2000), vec![]).await.unwrap());
    assert_eq!(breaker("flow.auto").snapshot().slow_calls, 1);
}

#[tokio::test(start_paused = true)]
async fn a_few_failed_openings_among_endless_streams_do_not_open_it_but_an_outage_does() {
    // With a written rate, the successes that go on do not keep it closed.
    #[circuit_breaker(failure_rate = 50, stream)]
    async fn watch(opening: Reply, items: Vec<Reply>) -> Result<impl Stream<Item = Result>> {
        open(opening, items).await
    }
    let _test = Test::begin();
    let mut running = Vec::new();
    for index in 0..2000 {
        running.extend(watch(if index % 4 == 0 { DOWN } else { OK }, vec![HANG]).await);
        wait(100).await;
    }
    assert_eq!(running.len(), 1500);

    let mut failures = 0;
    while watch(DOWN, vec![]).await.map(drop) == Err(Error::Down) {
        failures += 1;
        wait(100).await;
    }
    assert!(failures <= 25, "it took {failures} failures");
}

#[tokio::test(start_paused = true)]
async fn streams_that_break_after_an_item_keep_it_open_until_they_last() {
    let _test = Test::begin();
    let mut random = fastrand::Rng::with_seed(1);
    let mut admitted = Vec::new();
    for (seconds, last) in [(60, OK), (600, DOWN), (90, OK), (60, OK)] {
        let mut opened = 0;
        for _ in 0..10 * seconds {
            let last = last.clone().after(random.u64(3 * SECOND..15 * SECOND));
            if let Ok(items) = watch(OK.after(5), vec![OK.after(20), last]).await {
                start(items.count()).await;
                opened += 1;
            }
            wait(100).await;
        }
        admitted.push(opened * 10 / seconds);
    }
    assert!(matches!(admitted[..], [100, 0..=25, _, 100]), "{admitted:?} percent");
}

#[tokio::test(start_paused = true)]
async fn streams_that_all_break_at_once_can_reconnect_at_once() {
    let _test = Test::begin();
    for n in 0..600 {
        let items = watch(OK, vec![OK, DOWN.after((600 - n) * 100)]).await.unwrap();
        start(items.count()).await;
        wait(100).await;
    }
    wait(100).await;
    assert_eq!(breaker("flow.auto").snapshot().failures, 600);
    assert_eq!(breaker("flow.auto").state(), Closed);
}

#[tokio::test(start_paused = true)]
async fn old_streams_that_one_restart_breaks_are_back_after_one_cooldown() {
    let _test = Test::begin();
    for _ in 0..100 {
        start(watch(OK, vec![OK, DOWN.after(600 * SECOND)]).await.unwrap().count()).await;
    }
    wait(600 * SECOND + 1).await;
    assert_eq!(breaker("flow.auto").state(), Open);
    wait(500).await;
    for _ in 0..100 {
        start(watch(OK, vec![OK, HANG]).await.unwrap().count()).await;
    }
}
