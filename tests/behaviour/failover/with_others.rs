//! A failover beside a retry, a fallback, critical calls, deadlines and streams.

use futures_util::{Stream, StreamExt, stream};
use resilience_core::{
    Cause, UnavailableKind, bulkhead, circuit_breaker, deadline, failover, fallback, retry,
};

use super::{Host, HostRules, LOST, REVOKED, calls, hosts};
use crate::support::*;

#[retry(attempts = 2, delay = "100ms", jitter = 0)]
#[failover(over = hosts, as = host, rules = HostRules)]
#[circuit_breaker(key = host.id, consecutive_failures = 3, cooldown = "1h")]
async fn retried(hosts: &[Host]) -> Result {
    host.call().await
}

#[tokio::test(start_paused = true)]
async fn a_retry_goes_through_all_targets_again() {
    let test = Test::begin();
    assert_eq!(retried(&hosts([DOWN, DOWN])).await, Err(Error::Down));
    assert_eq!(test.starts(), [0, 0, 100, 100]);
}

#[tokio::test(start_paused = true)]
async fn a_retry_obeys_the_failure_of_every_target() {
    let [throttled, is_final] = [429, 501].map(|status| Reply::of(Err(Error::Busy(status))));
    for (first, starts) in [
        (throttled, vec![0, 0, 5000, 5000]),
        (is_final, vec![0, 0]),
        (REVOKED, vec![0, 0, 100, 100]),
    ] {
        let test = Test::begin();
        assert_eq!(retried(&hosts([first, DOWN])).await, Err(Error::Down));
        assert_eq!(test.starts(), starts);
    }
}

#[tokio::test(start_paused = true)]
async fn when_is_asked_about_every_real_failure() {
    #[retry(attempts = 2, when = |cause| matches!(cause, Cause::Error(Error::Down)))]
    #[failover(over = hosts, as = host, rules = HostRules)]
    async fn call(hosts: &[Host]) -> Result {
        host.call().await
    }
    for (first, bodies) in [(Reply::of(Err(Error::Busy(1))), 2), (DOWN, 4), (REVOKED, 4)] {
        let test = Test::begin();
        assert_eq!((call(&hosts([first, DOWN])).await, test.bodies()), (Err(Error::Down), bodies));
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_finds_its_targets_after_its_delay() {
    #[retry(attempts = 2, delay = "100ms", jitter = 0)]
    #[failover(over = &hosts[usize::from(test.now() >= 100)..][..1], as = host)]
    async fn call(hosts: &[Host], test: &Test) -> Result {
        host.call().await
    }
    let test = Test::begin();
    assert_eq!((call(&hosts([DOWN, OK]), &test).await, test.now()), (Ok(1), 100));
}

#[tokio::test(start_paused = true)]
async fn the_open_breaker_of_one_target_does_not_end_the_retries() {
    let _test = Test::begin();
    let hosts = hosts([DOWN, DOWN]);
    for _ in 0..2 {
        retried(&hosts[1..]).await.unwrap_err();
    }
    assert_eq!((retried(&hosts).await, calls(&hosts)), (Err(Error::Down), [2, 3]));
}

#[tokio::test(start_paused = true)]
async fn a_failure_in_doubt_stops_the_retry_too() {
    let test = Test::begin();
    assert_eq!(
        (retried(&hosts([DOWN, LOST, OK])).await, test.bodies()),
        (Err(Error::Busy(500)), 2)
    );
}

#[tokio::test(start_paused = true)]
async fn the_fallback_answers_when_no_target_does() {
    #[fallback(value = spare)]
    #[failover(over = hosts, as = host, rules = HostRules)]
    async fn call(hosts: &[Host], spare: u32) -> Result {
        host.call().await
    }
    let _test = Test::begin();
    assert_eq!(call(&hosts([DOWN, OK]), 9).await, Ok(1));
    assert_eq!((call(&hosts([DOWN, DOWN]), 9).await, call(&[], 9).await), (Ok(9), Ok(9)));
    assert_eq!(call(&hosts([REVOKED]), 9).await, Err(Error::Busy(401)));
}

#[failover(over = hosts, as = host)]
#[circuit_breaker(key = host.id, critical, consecutive_failures = 1)]
async fn charge(hosts: &[Host]) -> Result {
    host.call().await
}

#[fallback(value = 9)]
async fn faked(call: impl Future<Output = Result>) -> Result {
    call.await
}

#[tokio::test(start_paused = true)]
async fn a_critical_call_moves_on_only_from_a_refusal() {
    let _test = Test::begin();
    let hosts = hosts([DOWN, OK]);
    assert_eq!(faked(charge(&hosts)).await, Err(Error::Down));
    assert_eq!((faked(charge(&hosts)).await, calls(&hosts)), (Ok(1), [1, 1]));
    assert_eq!(refusal(faked(charge(&[])).await), UnavailableKind::NoTargets);
}

#[tokio::test(start_paused = true)]
async fn a_critical_failure_in_the_body_is_made_up_for_only_by_a_success() {
    #[circuit_breaker(critical)]
    async fn pay(host: &Host) -> Result {
        host.call().await
    }
    #[fallback(value = 9)]
    #[failover(over = hosts, as = host, idempotent)]
    async fn repeated(hosts: &[Host]) -> Result {
        if host.id == 0 { pay(host).await } else { host.call().await }
    }
    #[failover(over = hosts, as = host)]
    async fn once(hosts: &[Host]) -> Result {
        pay(host).await
    }
    let _test = Test::begin();
    assert_eq!(once(&hosts([DOWN, OK])).await, Err(Error::Down));
    assert_eq!(repeated(&hosts([DOWN, DOWN])).await, Err(Error::Down));
    let then_fails = async { repeated(&hosts([DOWN, OK])).await.and(Err(Error::Down)) };
    assert_eq!(faked(then_fails).await, Ok(9));
}

#[failover(over = hosts, as = host, idempotent)]
#[bulkhead(name = "failover_pool", key = host.id, max = 1, wait = "0s")]
async fn pooled(hosts: &[Host]) -> Result {
    host.call().await
}

#[tokio::test(start_paused = true)]
async fn a_dropped_call_frees_its_target_and_tries_no_other() {
    let _test = Test::begin();
    let hosts = hosts([DOWN, HANG, OK]);
    give_up_after(10, pooled(&hosts)).await;
    deadline::within(ms(10), pooled(&hosts)).await.unwrap_err();
    assert_eq!(calls(&hosts), [2, 2, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_stream_holds_the_permit_of_the_target_that_opened_it() {
    #[failover(over = hosts, as = host, stream)]
    #[bulkhead(key = host.id, max = 1, wait = "0s")]
    async fn open(hosts: &[Host]) -> Result<impl Stream<Item = Result> + use<>> {
        Ok(stream::iter([Ok(host.call().await?)]))
    }
    let _test = Test::begin();
    let hosts = hosts([DOWN, OK, OK]);
    let (first, second) = (open(&hosts).await.unwrap(), open(&hosts).await.unwrap());
    assert_eq!(first.chain(second).collect::<Vec<_>>().await, [Ok(1), Ok(2)]);
    assert_eq!(open(&hosts).await.unwrap().collect::<Vec<_>>().await, [Ok(1)]);
}
