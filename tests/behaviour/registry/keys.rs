//! One state for each key, and which keys are forgotten.

use resilience_core::State::{Closed, Disabled, ForcedOpen, Open};
use resilience_core::UnavailableKind::{BulkheadFull, CircuitOpen, RateLimited};
use resilience_core::{Handle, KeyedPolicy, bulkhead, circuit_breaker, rate_limit};

use crate::support::*;

#[circuit_breaker(name = "keys", key = host, max_keys = 3, window = 1, probes = 1)]
async fn deliver(host: &str, reply: Reply) -> Result {
    answer(reply).await
}

#[bulkhead(name = "keys", key = tenant, max_keys = 2, max = 1)]
async fn export(tenant: u64, reply: Reply) -> Result {
    answer(reply).await
}

#[rate_limit(name = "keys", key = user, max_keys = 2, rate = 1, per = "1m")]
async fn log_in(user: &str) -> Result {
    Ok(1)
}

async fn visit(hosts: &[&str], letters: &str) {
    for host in hosts {
        play(letters, async |reply| deliver(host, reply).await).await;
    }
}

fn tracked<P: KeyedPolicy>(handle: &Handle<P>) -> Vec<String> {
    let mut keys: Vec<_> = handle.keys().into_iter().map(|(key, _)| key).collect();
    keys.sort();
    keys
}

#[tokio::test(start_paused = true)]
async fn one_host_trips_and_recovers_while_another_stays_closed() {
    let _test = Test::begin();
    let hosts = breaker("keys");
    visit(&["a"], "F").await;
    visit(&["b"], "SS").await;
    assert_eq!(refusal(deliver("a", OK).await), CircuitOpen);
    assert_eq!(["a", "b", "c"].map(|host| hosts.key_state(host)), [Some(Open), Some(Closed), None]);
    wait(30 * SECOND).await;
    visit(&["a"], "S").await;
    assert_eq!(hosts.key_state("a"), Some(Closed));
}

#[tokio::test(start_paused = true)]
async fn each_key_has_its_own_permits_and_turns() {
    let _test = Test::begin();
    start(export(1, HANG)).await;
    assert_eq!((refusal(export(1, OK).await), export(2, OK).await), (BulkheadFull, Ok(1)));
    log_in("a").await.unwrap();
    assert_eq!((refusal(log_in("a").await), log_in("b").await), (RateLimited, Ok(1)));
}

#[tokio::test(start_paused = true)]
async fn functions_of_one_name_share_a_key_whatever_its_type() {
    #[circuit_breaker(name = "keys", key = shard + 1)]
    async fn by_number(shard: u8) -> Result {
        Ok(1)
    }
    let _test = Test::begin();
    visit(&["7"], "F").await;
    assert_eq!((refusal(by_number(6).await), by_number(7).await), (CircuitOpen, Ok(1)));
}

#[tokio::test(start_paused = true)]
async fn the_least_recently_used_key_is_evicted_and_reading_is_no_use() {
    let _test = Test::begin();
    let hosts = breaker("keys");
    visit(&["a", "b", "c", "a"], "S").await;
    assert_eq!(hosts.key_state("b"), Some(Closed));
    visit(&["d"], "S").await;
    assert_eq!(tracked(&hosts), ["a", "c", "d"]);
    visit(&["e"], "S").await;
    assert_eq!(tracked(&hosts), ["a", "d", "e"]);
}

#[tokio::test(start_paused = true)]
async fn keys_in_flight_or_cooling_down_are_kept_until_that_ends() {
    let _test = Test::begin();
    let running = start(deliver("running", HANG)).await;
    visit(&["cooling"], "F").await;
    visit(&["a", "b", "c", "d"], "S").await;
    assert_eq!(tracked(&breaker("keys")), ["cooling", "d", "running"]);
    cancel(running).await;
    wait(30 * SECOND).await;
    visit(&["x", "y", "z"], "F").await;
    assert_eq!(tracked(&breaker("keys")), ["x", "y", "z"]);
}

#[tokio::test(start_paused = true)]
async fn the_overflow_breaker_never_opens_by_itself() {
    let _test = Test::begin();
    visit(&["a", "b", "c"], "F").await;
    visit(&["d", "e"], "FFFFS").await;
    let keys = breaker("keys").snapshot().keys.unwrap();
    assert_eq!((keys.tracked, keys.evicted, keys.overflowed), (3, 0, 10));
}

#[tokio::test(start_paused = true)]
async fn a_bulkheads_key_beyond_max_keys_is_still_limited_and_counted() {
    let _test = Test::begin();
    let first = start(export(1, HANG)).await;
    start(export(2, HANG)).await;
    start(export(3, HANG)).await;
    assert_eq!(refusal(export(3, OK).await), BulkheadFull);
    assert_eq!(pool("keys").snapshot().in_flight, 3);
    cancel(first).await;
    assert_eq!(export(4, OK).await, Ok(1));
    assert_eq!(tracked(&pool("keys")), ["2", "3", "4"]);
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_keys_cannot_buy_back_a_spent_turn() {
    let test = Test::begin();
    let mut admitted = 0;
    for user in 0..5000 {
        admitted += log_in(&user.to_string()).await.unwrap_or(0);
    }
    assert!(admitted <= 2 + 1024, "two keys and the overflow admitted {admitted}");
    assert_eq!((refusal(log_in("0").await), test.now()), (RateLimited, 0));
    wait(60 * SECOND).await;
    assert_eq!((log_in("a").await, log_in("b").await), (Ok(1), Ok(1)));
    assert_eq!(tracked(&limit("keys")), ["a", "b"]);
}

#[tokio::test(start_paused = true)]
async fn huge_keys_are_kept_short_and_still_told_apart() {
    let _test = Test::begin();
    let [sick, healthy] = ["a", "b"].map(|end| "€".repeat(100_000) + end);
    visit(&[&sick], "F").await;
    visit(&[&healthy], "S").await;
    assert_eq!(refusal(deliver(&sick, OK).await), CircuitOpen);
    assert_eq!(breaker("keys").key_state(&sick), Some(Open));
    let lengths: Vec<_> = tracked(&breaker("keys")).iter().map(String::len).collect();
    assert!(matches!(lengths[..], [..=256, ..=256]), "{lengths:?}");
}

#[tokio::test(start_paused = true)]
async fn control_by_hand_reaches_old_new_and_overflowing_keys() {
    let _test = Test::begin();
    let hosts = breaker("keys");
    visit(&["old"], "S").await;
    hosts.force_open();
    for host in ["old", "new"] {
        assert_eq!(refusal(deliver(host, OK).await), CircuitOpen);
    }
    let _held = ["x", "y", "z"].map(|host| hosts.for_key(host));
    assert_eq!(refusal(deliver("overflowing", OK).await), CircuitOpen);
    assert_eq!((hosts.state(), hosts.key_state("overflowing")), (ForcedOpen, None));
    hosts.disable();
    visit(&["x", "overflowing"], "FFS").await;
    assert_eq!(hosts.key_state("x"), Some(Disabled));
}

#[tokio::test(start_paused = true)]
async fn reset_closes_every_key_and_frees_them_for_eviction() {
    let _test = Test::begin();
    let hosts = breaker("keys");
    visit(&["a", "b", "c", "overflowing"], "F").await;
    hosts.reset();
    assert!(hosts.keys().iter().all(|(_, state)| *state == Closed));
    visit(&["d"], "F").await;
    assert_eq!(hosts.key_state("d"), Some(Open));
}

#[tokio::test(start_paused = true)]
async fn counters_are_summed_for_the_name_and_outlive_eviction() {
    let _test = Test::begin();
    visit(&["a", "b", "c", "d", "e"], "SS").await;
    visit(&["f", "g"], "F").await;
    let all = breaker("keys").snapshot();
    assert_eq!((all.successes, all.failures, all.open_keys, all.state), (10, 2, 2, Open));
    assert_eq!(all.keys.unwrap().evicted, 4);
}

#[tokio::test(start_paused = true)]
async fn one_call_looks_at_a_bounded_number_of_busy_keys() {
    let _test = Test::begin();
    let builder = resilience_core::CircuitBreaker::builder("search").max_keys(1501);
    let hosts = builder.keyed().register().unwrap();
    let _busy: Vec<_> = (0..1500).map(|key| hosts.for_key(key)).collect();
    drop(hosts.for_key("idle"));

    drop(hosts.for_key("first"));
    assert_eq!((hosts.key_state("first"), hosts.key_state("idle")), (None, Some(Closed)));
    drop(hosts.for_key("second"));
    assert_eq!((hosts.key_state("second"), hosts.key_state("idle")), (Some(Closed), None));
}

#[tokio::test(start_paused = true)]
async fn a_name_is_half_open_while_a_key_is_but_not_for_ever() {
    use resilience_core::State::{Closed, HalfOpen, Open};

    let _test = Test::begin();
    let hosts =
        resilience_core::CircuitBreaker::builder("trial").window(1).keyed().register().unwrap();
    let trip = |key| hosts.for_key(key).try_acquire().unwrap().failure();
    trip("a");
    wait(30 * SECOND).await;
    assert_eq!(hosts.state(), HalfOpen);
    trip("b");
    assert_eq!((hosts.state(), hosts.snapshot().since), (Open, ms(30 * SECOND)));
    wait(500 * SECOND).await;
    hosts.for_key("b").try_acquire().unwrap().failure();
    wait(600 * SECOND - 1).await;
    assert_eq!(hosts.state(), HalfOpen);
    wait(1).await;
    assert_eq!((hosts.state(), hosts.key_state("b")), (Closed, Some(HalfOpen)));
}

#[tokio::test(start_paused = true)]
async fn a_changed_max_keys_takes_effect_at_once() {
    let _test = Test::begin();
    let pool = resilience_core::Bulkhead::builder("resized").max(1).keyed().register().unwrap();
    (0..5).for_each(|key| drop(pool.for_key(key)));
    let config = resilience_core::Config::from_toml("bulkhead.resized.max_keys = 2").unwrap();
    resilience_core::registry().configure(config).unwrap();
    assert_eq!((pool.keys().len(), pool.key_state(4)), (2, Some(0)));
}
