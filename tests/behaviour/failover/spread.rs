//! `spread` over a pool of hosts.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use futures_util::{StreamExt, stream};
use resilience_core::{circuit_breaker, failover};

use crate::support::*;

#[derive(Default)]
struct Pool {
    sick: RefCell<Range<usize>>,
    reached: [Cell<u32>; 10],
}

impl Pool {
    #[failover(over = 0..10_usize, as = host, spread)]
    #[circuit_breaker(key = host)]
    async fn call(&self) -> Result {
        self.reached[host].set(self.reached[host].get() + 1);
        wait(5).await;
        if self.sick.borrow().contains(&host) { Err(Error::Down) } else { Ok(1) }
    }

    /// Makes 1,000 calls a second, which must all succeed. Gives the calls that reached each host.
    async fn load(&self, seconds: u64) -> [u32; 10] {
        let ticks = stream::iter(0..seconds * 1000).then(|_| wait(1));
        ticks.for_each_concurrent(None, async |()| assert_eq!(self.call().await, Ok(1))).await;
        self.reached.each_ref().map(Cell::take)
    }
}

#[tokio::test(start_paused = true)]
async fn sick_hosts_are_ejected_and_return() {
    let _test = Test::begin();
    fastrand::seed(1);
    let pool = Pool::default();
    let healthy = pool.load(5).await;
    assert!(healthy.iter().all(|calls| (400..600).contains(calls)), "{healthy:?}");

    pool.sick.replace(3..5);
    pool.load(2).await;
    let sick = pool.load(60).await;
    assert!(sick[3] + sick[4] <= 60_000 / 50, "{sick:?}");

    pool.sick.take();
    pool.load(30).await;
    let recovered = pool.load(5).await;
    assert!(recovered.iter().all(|calls| (400..600).contains(calls)), "{recovered:?}");
}

#[tokio::test(start_paused = true)]
async fn each_target_is_tried_once_from_any_start() {
    #[failover(over = (0..count).filter(|_| true), as = host, spread)]
    async fn call(count: u32, tried: &mut Vec<u32>) -> Result {
        tried.push(host);
        Err(Error::Down)
    }
    let _test = Test::begin();
    for count in (0..5).cycle().take(100) {
        let mut tried = Vec::new();
        call(count, &mut tried).await.unwrap_err();
        tried.sort_unstable();
        assert_eq!(tried, (0..count).collect::<Vec<_>>());
    }
}
