//! Work in another task or thread that takes its caller's context along.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, channel};

use resilience_core::UnavailableKind::TimedOut;
use resilience_core::{
    Bulkhead, bulkhead, circuit_breaker, context, deadline, fallback, retry, timeout,
};
use tokio::sync::oneshot;

use crate::support::*;

#[circuit_breaker(critical)]
async fn charge(reply: Reply) -> Result {
    answer(reply).await
}

#[retry(when = |_| true)]
#[fallback(value = 7)]
async fn checkout(is_critical: bool, reply: Reply) -> Result {
    let work = async move { if is_critical { charge(reply).await } else { answer(reply).await } };
    let task = tokio::spawn(context::carry(work));
    tokio::time::timeout(ms(SECOND), task).await.map_err(|_| Error::Down)?.unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_spawned_task_reports_as_if_it_were_awaited_in_place() {
    for (is_critical, result, runs) in [(true, Err(Error::Down), 1), (false, Ok(7), 3)] {
        let test = Test::begin();
        assert_eq!((checkout(is_critical, DOWN).await, test.bodies()), (result, runs));
    }
}

#[tokio::test(start_paused = true)]
async fn unfinished_work_counts_as_dropped_and_in_doubt() {
    for (is_critical, result) in [(true, Err(Error::Down)), (false, Ok(7))] {
        let test = Test::begin();
        assert_eq!((checkout(is_critical, HANG).await, test.bodies()), (result, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_spawned_task_starts_no_body_after_the_deadline() {
    let test = Test::begin();
    let late = async {
        wait(2 * SECOND).await;
        (deadline::remaining(), charge(OK).await)
    };
    let spawn = async { Some(tokio::spawn(context::carry(late))) };
    let (left, result) = deadline::within(ms(SECOND), spawn).await.unwrap().unwrap().await.unwrap();
    let error = unavailable(result);
    assert_eq!(
        (left, error.kind(), error.may_have_run(), test.bodies()),
        (Some(ms(0)), TimedOut, false, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn a_critical_blocking_call_is_neither_repeated_nor_covered() {
    #[circuit_breaker(critical, blocking)]
    fn charge(charges: &AtomicU32) -> Result {
        charges.fetch_add(1, Relaxed);
        Err(Error::Down)
    }
    #[retry]
    #[fallback(value = 7)]
    async fn checkout(charges: Arc<AtomicU32>) -> Result {
        context::spawn_blocking(move || charge(&charges)).await.unwrap()
    }
    let charges = Arc::default();
    assert_eq!(
        (checkout(Arc::clone(&charges)).await, charges.load(Relaxed)),
        (Err(Error::Down), 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_critical_blocking_call_that_still_runs_is_not_covered() {
    #[circuit_breaker(critical, blocking)]
    fn charge(has_started: oneshot::Sender<()>, may_end: &Receiver<()>) -> Result {
        has_started.send(()).unwrap();
        may_end.recv().map(|()| 1).map_err(|_| Error::Down)
    }
    #[fallback(value = 7)]
    async fn checkout(may_end: Receiver<()>) -> Result {
        let (started, has_started) = oneshot::channel();
        context::spawn_blocking(move || charge(started, &may_end));
        has_started.await.unwrap();
        Err(Error::Down)
    }
    let (_end, may_end) = channel();
    assert_eq!(checkout(may_end).await, Err(Error::Down));
}

#[tokio::test]
async fn blocking_calls_that_wait_for_a_permit_do_not_start_after_their_deadline() {
    static BODIES: AtomicU32 = AtomicU32::new(0);
    #[bulkhead(name = "carried.resize", max = 1, wait = "1h", blocking)]
    fn resize() -> Result {
        Ok(BODIES.fetch_add(1, Relaxed))
    }
    #[timeout(total = "50ms")]
    async fn thumbnail(done: oneshot::Sender<Result>) -> Result {
        context::spawn_blocking(move || done.send(resize())).await.unwrap().unwrap();
        Ok(1)
    }
    let pool: Bulkhead = pool("carried.resize");
    let _busy = pool.try_acquire().unwrap();
    let (done, result) = oneshot::channel();
    let _ = thumbnail(done).await;
    // On a very busy machine the deadline passes before the thread is asked for.
    if let Ok(result) = result.await {
        assert_eq!(refusal(result), TimedOut);
    }
    assert_eq!((BODIES.load(Relaxed), pool.snapshot().queued), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_critical_call_that_still_queues_is_not_covered() {
    #[circuit_breaker(critical)]
    #[bulkhead(name = "carried.payment", max = 1, wait = "1h")]
    async fn charge() -> Result {
        answer(DOWN).await
    }
    #[timeout("100ms")]
    #[fallback(value = 7)]
    async fn checkout() -> Result {
        tokio::spawn(context::carry(charge())).await.unwrap()
    }
    let _test = Test::begin();
    let _busy = pool("carried.payment").try_acquire().unwrap();
    assert_eq!(refusal(checkout().await), TimedOut);
}

struct Store;

#[retry(attempts = 2, when = |_| true)]
#[circuit_breaker(name = "carried.store", cooldown = "1s", probes = 1)]
impl Store {
    async fn one(&self, reply: Reply) -> Result {
        answer(reply).await
    }

    async fn create_and_read(&self, read: Reply) -> Result {
        let both = async { Store.one(OK).await.and(Store.one(read).await) };
        tokio::spawn(context::carry(both)).await.unwrap()
    }
}

#[tokio::test(start_paused = true)]
async fn a_blocks_retry_does_not_repeat_a_method_that_has_carried_work() {
    let test = Test::begin();
    assert_eq!((Store.create_and_read(DOWN).await, test.bodies()), (Err(Error::Down), 3));
}

#[tokio::test(start_paused = true)]
async fn carried_work_shares_its_callers_probe() {
    let _test = Test::begin();
    while let Ok(permit) = breaker("carried.store").try_acquire() {
        permit.failure();
    }
    wait(SECOND).await;
    assert_eq!(Store.create_and_read(OK).await, Ok(1));
    assert_eq!(breaker("carried.store").state(), resilience_core::State::Closed);
}
