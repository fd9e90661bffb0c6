//! A healthy call allocates nothing.

use std::time::Duration;

use allocation_counter::measure;
use resilience_core::{
    Bulkhead, CircuitBreaker, Priority, bulkhead, circuit_breaker, failover, fallback, hedge,
    priority, rate_limit, registry, retry, timeout,
};

use crate::{Result, paused_runtime, pending_once, run};

/// A thread gets its counters on its first call, and its lane to a breaker's window once that holds
/// `min_calls`.
const WARM_UP: u32 = 20;

/// The allocations of 5,000 calls after the warm-up. They are spread over 50 seconds, so that every
/// window and log fills up and wraps round.
fn allocations(call: impl AsyncFn() -> Result) -> u64 {
    allocations_after(0, call)
}

/// The same, after so many more calls at that pace.
fn allocations_after(skipped: usize, call: impl AsyncFn() -> Result) -> u64 {
    let runtime = paused_runtime();
    let _context = runtime.enter();
    let _subscriber = registry().subscribe();
    for _ in 0..WARM_UP {
        assert_eq!(run(call()), Ok(1));
    }
    let next = |_| {
        runtime.block_on(tokio::time::advance(Duration::from_millis(10)));
        measure(|| assert_eq!(run(call()), Ok(1))).count_total
    };
    (0..skipped + 5000).map(next).collect::<Vec<_>>()[skipped..].iter().sum()
}

async fn body() -> Result {
    pending_once().await;
    Ok(1)
}

#[test]
fn the_count_sees_an_allocation() {
    assert_eq!(allocations(async || Box::pin(body()).await), 5000);
}

#[test]
fn a_hedge_that_is_not_needed_a_total_and_several_quotas_allocate_nothing() {
    #[hedge(idempotent)]
    #[timeout(total = "1s")]
    #[rate_limit(name = "footprint.calls", rate = 200)]
    #[rate_limit(name = "footprint.tokens", rate = 9000, cost = tokens)]
    async fn complete(tokens: u32) -> Result {
        body().await
    }
    assert_eq!(allocations(async || complete(20).await), 0);
}

#[test]
fn a_failover_allocates_nothing() {
    #[retry]
    #[failover(over = hosts, as = host, spread)]
    #[hedge(idempotent)]
    #[circuit_breaker(key = host)]
    async fn hedged(hosts: &[&str]) -> Result {
        body().await
    }
    #[failover(over = hosts, as = host)]
    #[bulkhead(key = host, max = 1)]
    async fn plain(hosts: &[&str]) -> Result {
        body().await
    }
    assert_eq!(allocations_after(1000, async || hedged(&["a", "b"]).await), 0);
    assert_eq!(allocations(async || plain(&["a", "b"]).await), 0);
}

#[test]
fn a_call_inside_another_of_its_block_allocates_nothing() {
    struct Client;

    #[retry]
    #[circuit_breaker]
    #[bulkhead(max = 1)]
    impl Client {
        async fn outer(&self) -> Result {
            self.inner().await
        }

        async fn inner(&self) -> Result {
            body().await
        }
    }
    assert_eq!(allocations(async || Client.outer().await), 0);
}

#[test]
fn all_six_attributes_allocate_nothing() {
    #[fallback(fn = list_price)]
    #[retry(idempotent)]
    #[circuit_breaker]
    #[rate_limit(rate = 200)]
    #[bulkhead(max = 10)]
    #[timeout("1s")]
    async fn price(_sku: &str) -> Result {
        body().await
    }
    fn list_price(sku: &str) -> Option<u32> {
        sku.parse().ok()
    }
    assert_eq!(allocations(async || price("tea").await), 0);
}

#[test]
fn time_windows_high_rates_and_every_optional_setting_allocate_nothing() {
    #[fallback(value = 0, ignore = |_| false, fail_if = |value| *value == 0)]
    #[retry(max_elapsed = "1m", idempotent)]
    #[circuit_breaker(window = "30s", slow_call = "1s", consecutive_failures = 5)]
    #[rate_limit(rate = 100_000, per = "15s", wait = "1s")]
    #[bulkhead(max = 10, wait = "1s")]
    #[timeout("1s")]
    async fn call() -> Result {
        body().await
    }
    assert_eq!(allocations(call), 0);
}

#[test]
fn known_keys_of_any_length_allocate_nothing_once_their_windows_have_filled() {
    #[fallback(value = 0)]
    #[retry(idempotent)]
    #[circuit_breaker(key = host, window = "10s")]
    #[rate_limit(key = user, rate = 200)]
    #[bulkhead(key = host, max = 10)]
    #[timeout("1s")]
    async fn call(host: &str, user: u64) -> Result {
        body().await
    }
    let long = "x".repeat(1000);
    assert_eq!(
        allocations_after(1000, async || call("a", 7).await.and(run(call(&long, u64::MAX)))),
        0
    );
}

#[test]
fn priorities_and_new_tenants_allocate_nothing() {
    #[bulkhead(name = "footprint.fair", max = 1000, fair = tenant, priority = Priority::High)]
    async fn call(tenant: u64) -> Result {
        body().await
    }
    let new_tenant = async || priority::with(Priority::Low, call(fastrand::u64(..))).await;
    assert_eq!(allocations(new_tenant), 0);

    // Among this many running calls, a tenant is counted in another way.
    let pool = registry().bulkhead("footprint.fair").unwrap();
    let _held: Vec<_> = (0..100).map(|tenant| pool.for_tenant(tenant).try_acquire()).collect();
    assert_eq!(allocations_after(1000, new_tenant), 0);
}

#[test]
fn an_adaptive_bulkhead_allocates_nothing() {
    #[circuit_breaker]
    #[bulkhead(adaptive)]
    async fn call() -> Result {
        body().await
    }
    #[bulkhead(key = host, adaptive, wait = "1s")]
    async fn keyed(host: &str) -> Result {
        body().await
    }
    assert_eq!([allocations(call), allocations(async || keyed("a").await)], [0, 0]);
}

#[test]
fn calls_through_handles_allocate_nothing() {
    let breaker = CircuitBreaker::builder("handle").register().unwrap();
    let pool = Bulkhead::builder("handle").max(1).register().unwrap();
    assert_eq!(allocations(async || breaker.call(pool.call(body())).await), 0);
}

#[test]
fn a_refusal_allocates_nothing() {
    #[circuit_breaker(name = "open")]
    #[fallback(value = 1)]
    async fn call() -> Result {
        body().await.map(|_| 0)
    }
    registry().circuit_breaker("open").unwrap().force_open();
    assert_eq!(allocations(call), 0);
}

#[test]
fn a_high_rate_keeps_its_log_within_what_it_reserved() {
    // Each stretch has three times as many calls as the log has entries.
    #[rate_limit(rate = 1_000_000, per = "30s")]
    async fn call() -> Result {
        body().await
    }
    assert_eq!(allocations(call), 0);
}

#[test]
fn a_bare_breaker_allocates_nothing_through_hours_of_light_traffic() {
    #[circuit_breaker]
    async fn call() -> Result {
        body().await
    }
    #[circuit_breaker(key = 7)]
    async fn keyed() -> Result {
        body().await
    }
    assert_eq!([allocations(call), allocations(keyed)], [0, 0]);

    let runtime = paused_runtime();
    let _context = runtime.enter();
    for _ in 0..500 {
        runtime.block_on(tokio::time::advance(Duration::from_secs(37)));
        assert_eq!(measure(|| assert_eq!(run(call()).and(run(keyed())), Ok(1))).count_total, 0);
    }
}
