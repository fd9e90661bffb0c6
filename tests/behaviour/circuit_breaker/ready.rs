//! Waiting for a breaker to admit calls.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use resilience_core::{State, circuit_breaker};

use crate::support::*;

#[circuit_breaker(name = "ready.mail", window = 2, cooldown = "30s", probes = 1)]
async fn send(reply: Reply) -> Result {
    answer(reply).await
}

async fn ready() {
    breaker("ready.mail").ready().await;
}

#[tokio::test(start_paused = true)]
async fn it_waits_for_the_cooldown_and_takes_no_slot() {
    let test = Test::begin();
    ready().await;
    play("FF", send).await;
    ready().await;
    ready().await;
    assert_eq!((test.now(), send(OK).await), (30_000, Ok(1)));
    assert_eq!(breaker("ready.mail").snapshot().rejected, 0);
}

#[tokio::test(start_paused = true)]
async fn it_waits_for_a_probe_that_holds_the_only_slot() {
    let test = Test::begin();
    play("FF", send).await;
    ready().await;
    let _probe = start(send(DOWN.after(5 * SECOND))).await;
    ready().await;
    assert_eq!((test.now(), breaker("ready.mail").state()), (65_000, State::HalfOpen));

    let probe = start(send(HANG)).await;
    let waiter = start(ready()).await;
    wait(50).await;
    assert!(!waiter.is_finished());
    cancel(probe).await;
    waiter.await.unwrap();
    assert!(test.now() <= 65_050);
}

#[tokio::test(start_paused = true)]
async fn waiters_are_woken_and_do_not_poll() {
    let test = Test::begin();
    play("FF", send).await;
    ready().await;
    let probe = start(send(HANG)).await;
    let polls = Arc::new(AtomicU32::new(0));
    let waiters = (0..3000).map(|_| {
        let (polls, mut ready) = (Arc::clone(&polls), Box::pin(ready()));
        tokio::spawn(poll_fn(move |context| {
            polls.fetch_add(1, Relaxed);
            ready.as_mut().poll(context)
        }))
    });
    let waiters: Vec<_> = waiters.collect();
    wait(900).await;
    assert!(polls.load(Relaxed) <= 3000 + 10, "{polls:?}");

    cancel(probe).await;
    futures_util::future::join_all(waiters).await;
    assert_eq!(test.now(), 30_900);
}

#[tokio::test(start_paused = true)]
async fn a_reset_ends_the_wait_at_once() {
    let test = Test::begin();
    breaker("ready.mail").force_open();
    let waiter = start(ready()).await;
    wait(HOUR).await;
    assert!(!waiter.is_finished());
    breaker("ready.mail").reset();
    waiter.await.unwrap();
    assert_eq!(test.now(), HOUR.into());
}

#[tokio::test(start_paused = true)]
async fn each_key_has_its_own_wait() {
    #[circuit_breaker(name = "ready.keyed", key = host, window = 1, cooldown = "9s")]
    async fn call(host: &str) -> Result {
        answer(DOWN).await
    }
    let test = Test::begin();
    call("a").await.unwrap_err();
    breaker("ready.keyed").for_key("b").ready().await;
    assert_eq!(test.now(), 0);
    breaker("ready.keyed").for_key("a").ready().await;
    assert_eq!(test.now(), 9000);
}

#[tokio::test(start_paused = true)]
async fn a_worker_that_waits_loses_no_job_in_an_outage() {
    #[circuit_breaker(name = "ready.worker")]
    async fn deliver(is_down: bool) -> Result {
        answer(if is_down { DOWN } else { OK }).await
    }
    let test = Test::begin();
    let (mut jobs, mut delivered) = ((0..300).collect::<VecDeque<_>>(), Vec::new());
    while let Some(&job) = jobs.front() {
        breaker("ready.worker").ready().await;
        if deliver(test.now() < 60_000).await.is_ok() {
            delivered.push(job);
            jobs.pop_front();
        } else {
            wait(100).await;
        }
    }
    assert_eq!(delivered, (0..300).collect::<Vec<_>>());
    assert!(test.bodies() < 300 + 300, "{} calls", test.bodies());
    assert_eq!(breaker("ready.worker").snapshot().rejected, 0);
}
