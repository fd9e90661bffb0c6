//! Keys come from outsiders, and cannot grow the memory past its bound.
#![allow(clippy::unused_async, reason = "the bodies stand in for real calls")]

use std::time::Duration;

use allocation_counter::measure;
use resilience_core::State::Open;
use resilience_core::{bulkhead, circuit_breaker, fallback, rate_limit, registry};

use crate::{Error, Result, paused_runtime, run};

const MAX_KEYS: u32 = 1000;
/// Enough keys to fill the table, and for it to settle at its size.
const WARM_UP: u32 = 5 * MAX_KEYS;

/// Makes a call with each of so many distinct keys, and checks that the memory stays flat.
#[track_caller]
fn assert_flat(keys: u32, call: impl Fn(u32)) {
    let held = measure(|| (0..WARM_UP).for_each(&call)).bytes_current;
    let peak_growth = measure(|| (WARM_UP..keys).for_each(&call)).bytes_max;
    println!("{held} bytes held, and at most {peak_growth} more on the way to {keys} keys");
    assert!(held < 2000 * i64::from(MAX_KEYS), "{held} bytes held");
    // Each hash table may double once more, as removals use up its free places.
    assert!(peak_growth < 300_000, "grew by {peak_growth} bytes");
}

#[test]
fn a_million_keys_leave_memory_flat_and_busy_keys_survive() {
    #[circuit_breaker(name = "million", key = host, max_keys = MAX_KEYS, window = 1)]
    async fn call(host: u32) -> Result {
        Ok(host)
    }
    let runtime = paused_runtime();
    let _context = runtime.enter();
    let hosts = registry().circuit_breaker("million").unwrap();
    let in_flight = hosts.for_key("in flight").try_acquire().unwrap();
    hosts.for_key("cooling").try_acquire().unwrap().failure();

    assert_flat(1_000_000, |host| assert_eq!(run(call(host)), Ok(host)));

    in_flight.failure();
    assert_eq!(["in flight", "cooling"].map(|key| hosts.key_state(key)), [Some(Open); 2]);
    let keys = hosts.snapshot().keys.unwrap();
    assert_eq!((keys.tracked, keys.evicted, keys.overflowed), (1000, 1_000_002 - 1000, 0));
}

#[test]
fn memory_stays_flat_when_no_key_can_be_evicted() {
    #[circuit_breaker(name = "all open", key = host, max_keys = MAX_KEYS, window = 1)]
    async fn call(host: u32) -> Result {
        Err(Error::Down)
    }
    let runtime = paused_runtime();
    let _context = runtime.enter();

    assert_flat(100_000, |host| assert_eq!(run(call(host)), Err(Error::Down)));

    let all = registry().circuit_breaker("all open").unwrap().snapshot();
    assert_eq!((all.open_keys, all.keys.unwrap().overflowed), (1000, 100_000 - 1000));
}

#[test]
fn huge_keys_cannot_blow_the_bound() {
    #[bulkhead(name = "huge", key = url, max_keys = MAX_KEYS, max = 1)]
    async fn call(url: &str) -> Result {
        Ok(1)
    }
    let start = "x".repeat(4096);
    assert_flat(10_000, |end| assert_eq!(run(call(&format!("{start}{end}"))), Ok(1)));
    assert_eq!(registry().bulkhead("huge").unwrap().snapshot().keys.unwrap().evicted, 9000);
}

#[test]
fn a_rate_limits_keys_leave_memory_flat_as_their_turns_expire() {
    #[rate_limit(name = "turns", key = user, max_keys = MAX_KEYS, rate = 5)]
    async fn call(user: u32) -> Result {
        Ok(user)
    }
    let runtime = paused_runtime();
    let _context = runtime.enter();
    assert_flat(30_000, |user| {
        if user % 2000 == 0 {
            runtime.block_on(tokio::time::advance(Duration::from_secs(1)));
        }
        let _ = run(call(user));
    });
    let keys = registry().rate_limit("turns").unwrap().snapshot().keys.unwrap();
    assert_eq!((keys.evicted, keys.overflowed), (14_000, 15_000));
}

#[test]
fn stale_values_leave_memory_flat_at_their_capacity() {
    #[fallback(stale = "1h", scope = (), capacity = MAX_KEYS, ignore = |_| false)]
    #[bulkhead(max = 1)]
    async fn call(sku: u32) -> Result {
        Ok(sku)
    }
    assert_flat(30_000, |sku| assert_eq!(run(call(sku)), Ok(sku)));
}

#[test]
fn a_keys_window_and_log_grow_with_its_use() {
    #[circuit_breaker(key = host, window = "1h")]
    async fn windowed(host: u32) -> Result {
        Ok(host)
    }
    #[rate_limit(key = host, rate = 1000, per = "1h")]
    async fn logged(host: u32) -> Result {
        Ok(host)
    }
    let runtime = paused_runtime();
    let _context = runtime.enter();
    let calls: [fn(u32) -> Result; 2] = [|host| run(windowed(host)), |host| run(logged(host))];
    let held = calls.map(|call| {
        measure(|| (0..10_000).for_each(|host| assert_eq!(call(host), Ok(host)))).bytes_current
    });
    println!("10,000 keys hold {held:?} bytes");
    assert!(held.iter().all(|&bytes| bytes < 15_000_000), "{held:?}");
}

#[test]
fn a_bare_breakers_key_takes_at_most_a_kibibyte() {
    #[circuit_breaker(key = host)]
    async fn call(host: u32) -> Result {
        crate::pending_once().await;
        Ok(host)
    }
    let runtime = paused_runtime();
    let _context = runtime.enter();
    assert_eq!(run(call(0)), Ok(0));

    let use_keys = || (0..30 * 10_000).for_each(|n| assert!(run(call(n % 10_000)).is_ok()));
    let each = measure(use_keys).bytes_current / 10_000;
    assert!(each <= 1024, "{each} bytes");
}

#[test]
fn a_key_that_has_spent_five_tokens_takes_at_most_200_bytes() {
    const USERS: u32 = 100_000;
    #[rate_limit(key = user, rate = 5, per = "1h")]
    async fn call(user: u32) -> Result {
        Ok(user)
    }
    let runtime = paused_runtime();
    let _context = runtime.enter();
    let mut refused = 0;
    let held = measure(|| {
        for _ in 0..5 {
            runtime.block_on(tokio::time::advance(Duration::from_secs(1)));
            refused += (0..USERS).filter(|&user| run(call(user)).is_err()).count();
        }
    });
    let each = held.bytes_current / i64::from(USERS);
    println!("{each} bytes for each key");
    assert_eq!(refused, 0);
    assert!(each <= 200, "{each} bytes");

    // Finding a key again allocates nothing, and it has forgotten none of its tokens.
    let again = measure(|| assert!((0..USERS).all(|user| run(call(user)).is_err())));
    assert!(again.count_total < 10, "{} allocations", again.count_total);
}

#[test]
fn a_rate_limit_frees_expired_keys_long_before_max_keys() {
    #[rate_limit(key = user, rate = 5)]
    async fn call(user: u32) -> Result {
        Ok(user)
    }
    let runtime = paused_runtime();
    let _context = runtime.enter();
    let call_as = |user| {
        if user % 2000 == 0 {
            runtime.block_on(tokio::time::advance(Duration::from_secs(1)));
        }
        assert_eq!(run(call(user)), Ok(user));
    };
    (0..20_000).for_each(call_as);
    let growth = measure(|| (20_000..80_000).for_each(call_as)).bytes_max;
    // The hash table may double once more.
    assert!(growth < 400_000, "grew by {growth} bytes");
}

#[test]
fn a_healthy_call_with_a_long_tuple_as_its_key_allocates_nothing() {
    #[circuit_breaker(key = (host, 443), key_labels = 1)]
    async fn call(host: &str) -> Result {
        Ok(1)
    }
    let runtime = paused_runtime();
    let _context = runtime.enter();
    let host = "a,".repeat(500);
    let calls = || (0..1000).for_each(|_| assert_eq!(run(call(&host)), Ok(1)));
    calls();
    assert_eq!(measure(calls).count_total, 0);
}
