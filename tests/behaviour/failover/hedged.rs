//! A hedge under a failover takes the next target.

use resilience_core::{bulkhead, circuit_breaker, failover, hedge};

use super::{Host, HostRules, REVOKED, calls, hosts};
use crate::support::*;

#[failover(over = hosts, as = host, rules = HostRules)]
#[hedge(idempotent, after = "50ms")]
#[circuit_breaker(key = host.id, consecutive_failures = 1, cooldown = "1h")]
#[bulkhead(key = host.id, max = 1, wait = "0s")]
async fn hedged(hosts: &[Host]) -> Result {
    host.call().await
}

#[tokio::test(start_paused = true)]
async fn a_hedge_goes_to_the_next_target() {
    let test = Test::begin();
    assert_eq!(hedged(&hosts([HANG, OK, OK])).await, Ok(1));
    assert_eq!(test.starts(), [0, 50]);
}

#[tokio::test(start_paused = true)]
async fn the_last_target_is_not_hedged() {
    let test = Test::begin();
    assert_eq!(hedged(&hosts([DOWN, OK.after(200)])).await, Ok(1));
    assert_eq!(test.starts(), [0, 0]);
}

#[tokio::test(start_paused = true)]
async fn after_a_race_that_fails_no_target_is_tried_twice() {
    let test = Test::begin();
    let hosts = hosts([DOWN.after(100), REVOKED, HANG, OK]);
    assert_eq!((hedged(&hosts).await, calls(&hosts)), (Ok(3), [1; 4]));
    assert_eq!(test.starts(), [0, 50, 100, 150]);
}

#[tokio::test(start_paused = true)]
async fn a_hedge_passes_over_a_target_whose_breaker_is_open() {
    let _test = Test::begin();
    let hosts = hosts([HANG, DOWN, OK]);
    hedged(&hosts[1..2]).await.unwrap_err();
    assert_eq!((hedged(&hosts).await, calls(&hosts)), (Ok(2), [1, 1, 1]));
}

#[tokio::test(start_paused = true)]
async fn a_target_without_room_for_a_hedge_is_still_tried_after_a_failure() {
    let test = Test::begin();
    let hosts = hosts([DOWN.after(100), OK.after(70)]);
    assert_eq!(tokio::join!(hedged(&hosts[1..]), hedged(&hosts)), (Ok(1), Ok(1)));
    assert_eq!(test.starts(), [0, 0, 100]);
}
