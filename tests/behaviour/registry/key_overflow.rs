//! More keys than `max_keys`.

use resilience_core::State::{Closed, Open};
use resilience_core::{Bulkhead, CircuitBreaker, RateLimit};

use crate::support::*;

fn three_a_second(max_keys: u32) -> RateLimit {
    RateLimit::builder("crowded").rate(3).max_keys(max_keys).keyed().register().unwrap()
}

/// Takes all the turns that a key can get.
fn turns(limit: &RateLimit, key: &str) -> usize {
    (0..10).filter(|_| limit.for_key(key).try_acquire().is_ok()).count()
}

#[tokio::test(start_paused = true)]
async fn a_key_keeps_to_its_rate_as_it_leaves_the_overflow_and_returns() {
    let _test = Test::begin();
    let limit = three_a_second(1);
    turns(&limit, "resident");
    wait(900).await;
    assert_eq!((turns(&limit, "a"), limit.key_state("a")), (3, None));
    wait(100).await;
    assert_eq!((turns(&limit, "a"), limit.key_state("a")), (0, Some(0)));
    wait(900).await;
    assert_eq!(turns(&limit, "a"), 3);

    wait(999).await;
    drop(limit.for_key("rival"));
    assert_eq!(turns(&limit, "a"), 0);
    wait(1).await;
    let _rival = limit.for_key("rival");
    assert_eq!((turns(&limit, "a"), limit.key_state("a")), (3, None));
}

#[tokio::test(start_paused = true)]
async fn a_handle_from_the_overflow_and_a_later_one_share_their_keys_rate() {
    let _test = Test::begin();
    let limit = three_a_second(1);
    let resident = limit.for_key("resident");
    let early = limit.for_key("a");
    drop(resident);
    assert_eq!(turns(&limit, "a"), 3);
    assert!(early.try_acquire().is_err());
}

#[tokio::test(start_paused = true)]
async fn a_key_beyond_max_keys_keeps_to_its_permits() {
    let _test = Test::begin();
    let pool = Bulkhead::builder("crowded").max(1).max_keys(1).keyed().register().unwrap();
    let resident = pool.for_key("resident");
    let permit = pool.for_key("a").try_acquire().unwrap();
    drop(resident);
    assert!(pool.for_key("a").try_acquire().is_err());
    drop(permit);
    let _permit = pool.for_key("a").try_acquire().unwrap();
    assert_eq!(pool.key_state("a"), Some(1));
}

#[tokio::test(start_paused = true)]
async fn a_little_junk_beyond_max_keys_crowds_few_other_keys() {
    let _test = Test::begin();
    let limit = three_a_second(10_000);
    for junk in 0..10_003 {
        (0..3).for_each(|_| _ = limit.for_key(junk).try_acquire());
    }
    let is_refused = |user: &u32| limit.for_key(format!("user {user}")).try_acquire().is_err();
    // One in 340 is expected.
    assert!((0..100).filter(is_refused).count() < 10);
}

#[tokio::test(start_paused = true)]
async fn a_dead_host_opens_among_more_hosts_than_max_keys_that_are_called_in_turn() {
    let _test = Test::begin();
    let hosts = CircuitBreaker::builder("crowded").window(3).keyed().register().unwrap();
    for host in (0..3).flat_map(|_| 0..10_001) {
        let permit = hosts.for_key(host).try_acquire().unwrap();
        if host == 17 { permit.failure() } else { permit.success() }
    }
    assert_eq!(hosts.key_state(17), Some(Open));
}

#[tokio::test(start_paused = true)]
async fn a_key_with_failures_goes_when_no_healthy_one_can_or_after_an_hour() {
    let _test = Test::begin();
    let hosts = CircuitBreaker::builder("crowded").max_keys(2).keyed().register().unwrap();
    for host in ["a", "b", "c"] {
        hosts.for_key(host).try_acquire().unwrap().failure();
    }
    drop(hosts.for_key("d"));
    drop(hosts.for_key("e"));
    let is_kept = |host| hosts.key_state(host).is_some();
    assert_eq!(["a", "b", "c", "d", "e"].map(is_kept), [false, false, true, false, true]);
    wait(HOUR).await;
    drop(hosts.for_key("f"));
    assert_eq!(["c", "e"].map(is_kept), [false, true]);
}

#[tokio::test(start_paused = true)]
async fn a_busy_host_in_the_overflow_can_open_once_there_is_room() {
    let _test = Test::begin();
    let builder = CircuitBreaker::builder("crowded").window(1).max_keys(1);
    let hosts = builder.keyed().register().unwrap();
    let resident = hosts.for_key("resident");
    let early = hosts.for_key("a");
    early.try_acquire().unwrap().failure();
    assert_eq!(early.state(), Closed);
    drop(resident);
    hosts.for_key("a").try_acquire().unwrap().failure();
    assert_eq!((hosts.key_state("a"), early.state()), (Some(Open), Open));
}

#[tokio::test(start_paused = true)]
async fn every_key_with_a_call_in_flight_has_its_own_permits() {
    let _test = Test::begin();
    let pool = Bulkhead::builder("crowded").max(2).keyed().register().unwrap();
    let permits: Vec<_> =
        (0..20_000).filter_map(|user| pool.for_key(user).try_acquire().ok()).collect();
    assert_eq!((permits.len(), pool.key_state(19_999)), (20_000, Some(1)));

    drop(permits);
    (20_000..20_020).for_each(|user| drop(pool.for_key(user)));
    let keys = pool.snapshot().keys.unwrap();
    assert_eq!((keys.tracked, keys.overflowed), (10_000, 0));
}

#[tokio::test(start_paused = true)]
async fn an_idle_key_among_many_gets_each_token_back_on_time() {
    let _test = Test::begin();
    let limit = three_a_second(50_000);
    let crowd = || (0..15_000).for_each(|user| drop(limit.for_key(user).try_acquire()));
    limit.for_key("a").try_acquire().unwrap();
    wait(400).await;
    limit.for_key("a").cost(2).try_acquire().unwrap();
    crowd();
    assert_eq!((limit.key_state("a"), limit.keys().len()), (Some(0), 15_001));
    wait(599).await;
    assert_eq!(turns(&limit, "a"), 0);
    crowd();
    wait(1).await;
    assert_eq!(turns(&limit, "a"), 1);
    crowd();
    wait(400).await;
    assert_eq!(turns(&limit, "a"), 2);
}

#[tokio::test(start_paused = true)]
async fn an_idle_key_among_many_follows_new_settings() {
    let _test = Test::begin();
    let limit = three_a_second(50_000);
    turns(&limit, "a");
    (0..15_000).for_each(|user| drop(limit.for_key(user).try_acquire()));
    let config = resilience_core::Config::from_toml("[rate_limit.crowded]\nrate = 4\nper = '1m'");
    resilience_core::registry().configure(config.unwrap()).unwrap();
    wait(2 * SECOND).await;
    (15_000..30_000).for_each(|user| drop(limit.for_key(user).try_acquire()));
    assert_eq!(turns(&limit, "a"), 1);
}
