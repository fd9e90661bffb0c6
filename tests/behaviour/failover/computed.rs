//! Settings that come from the target, and costs that are settled there.

use std::time::Duration;

use resilience_core::{UnavailableKind, failover, hedge, rate_limit, timeout};

use super::{Host, HostRules, REVOKED, calls, hosts};
use crate::support::*;

#[failover(over = hosts, as = host, rules = HostRules)]
#[rate_limit(key = host.id, rate = 10 * host.id, per = "1h", cost = 8, settle = |_| 1)]
async fn metered(hosts: &[Host]) -> Result {
    host.call().await
}

#[tokio::test(start_paused = true)]
async fn each_target_has_its_own_rate_and_settles_its_own_cost() {
    let _test = Test::begin();
    let hosts = hosts([OK, OK, OK]);
    while metered(&hosts).await.is_ok() {}
    assert_eq!(calls(&hosts), [0, 3, 13]);
}

#[tokio::test(start_paused = true)]
async fn with_settle_a_revoked_key_still_moves_on() {
    let _test = Test::begin();
    assert_eq!(metered(&hosts([OK, REVOKED, OK])).await, Ok(2));
}

#[failover(over = hosts.iter().zip(limits), as = target, idempotent)]
#[timeout(after = ms(*target.1))]
async fn timed(hosts: &[Host], limits: &[u64]) -> Result {
    target.0.call().await
}

#[tokio::test(start_paused = true)]
async fn each_target_has_its_own_timeout() {
    let test = Test::begin();
    assert_eq!(timed(&hosts([HANG, HANG, OK]), &[100, 500, 1]).await, Ok(2));
    assert_eq!(test.starts(), [0, 100, 600]);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_of_zero_is_a_refusal_by_its_target() {
    let _test = Test::begin();
    let hosts = hosts([DOWN, OK]);
    assert_eq!(timed(&hosts, &[0, 100]).await, Ok(1));
    assert_eq!(timed(&hosts, &[100, 0]).await, Err(Error::Down));
    assert_eq!(refusal(timed(&hosts, &[0, 0]).await), UnavailableKind::TimedOut);
    assert_eq!(calls(&hosts), [1, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_hedge_passes_over_a_target_with_a_timeout_of_zero() {
    #[failover(over = hosts, as = host)]
    #[hedge(after = "10ms", budget = 100, idempotent)]
    #[timeout(after = ms(if host.id == 1 { 0 } else { 100 }))]
    async fn hedged(hosts: &[Host]) -> Result {
        host.call().await
    }
    let test = Test::begin();
    let hosts = hosts([HANG, OK, OK]);
    assert_eq!((hedged(&hosts).await, calls(&hosts), test.now()), (Ok(2), [1, 0, 1], 10));
}

#[tokio::test(start_paused = true)]
async fn a_hedge_has_the_timeout_of_its_own_target() {
    #[failover(over = hosts, as = host, idempotent)]
    #[hedge(after = "10ms", budget = 100, idempotent)]
    #[timeout(after = Duration::from_millis(100) * (host.id + 1))]
    async fn hedged(hosts: &[Host]) -> Result {
        host.call().await
    }
    let test = Test::begin();
    assert_eq!(hedged(&hosts([HANG, HANG, OK])).await, Ok(2));
    assert_eq!(test.starts(), [0, 10, 210]);
}
