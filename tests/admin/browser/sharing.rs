//! Priorities, tenants and several providers. A service that has none of them is told nothing of them.

use std::io;
use std::time::Duration;

use futures_util::FutureExt;
use resilience_core::{Bulkhead, Priority, circuit_breaker, failover};
use serde_json::json;

use super::driver::{FIRST, OPENED, at_both_sizes};
use crate::support::Server;

const CELLS: &str =
    "$$('.breakdown tbody tr').map((row) => [...row.cells].map((cell) => cell.textContent).join())";

#[failover(name = "models", over = ["north", "south"], as = provider, idempotent)]
#[circuit_breaker(name = "model", key = provider, key_labels = 2, window = 2, cooldown = "1h")]
async fn complete() -> io::Result<()> {
    if provider == "north" { Err(io::Error::other("down")) } else { Ok(()) }
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_fair_bulkhead_shows_each_tenants_share() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        let pool = Bulkhead::builder("pool").max(10).wait(Duration::from_secs(60)).fair();
        let pool = pool.register().unwrap();
        let tenants = [0, 0, 0, 0, 1, 2, 3, 4, 5, 6].map(|tenant| pool.for_tenant(tenant));
        let _running = tenants.each_ref().map(|tenant| tenant.try_acquire().unwrap());
        let mut waiting = Box::pin(tenants[0].acquire());
        assert!(waiting.as_mut().now_or_never().is_none());
        browser.visit(&server).await;
        browser.open_first_row().await;
        browser.see(".breakdown", "Tenant").await;
        let shares = [
            "#1,4,40%,1",
            "#2,1,10%,0",
            "#3,1,10%,0",
            "#4,1,10%,0",
            "#5,1,10%,0",
            "2 others,2,20%,0",
        ];
        assert_eq!(browser.eval(CELLS).await, json!(shares));
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_bulkhead_speaks_of_priorities_only_once_they_are_used() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        let pool = Bulkhead::builder("pool").max(1).register().unwrap();
        let _running = pool.try_acquire().unwrap();
        pool.try_acquire().unwrap_err();
        browser.visit(&server).await;
        browser.open_first_row().await;
        let plain = browser.text(OPENED).await.to_lowercase();
        assert!(!plain.contains("priority") && !plain.contains("tenant"), "{plain}");

        pool.with_priority(Priority::Low).try_acquire().unwrap_err();
        browser.see(OPENED, "By priority: 1 low, 1 normal, 0 high.").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_failover_shows_its_rescues_and_its_breaker_names_the_labelled_key_that_is_open() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        for _ in 0..5 {
            complete().await.unwrap();
        }
        browser.visit(&server).await;
        browser.see(FIRST, "1 of 2 keys open: north.").await;
        browser.see("#list > details:nth-child(2)", "▲Failing over").await;
        browser.see("#list", "A later target answered 5 of 5 calls").await;
        browser.open_first_row().await;
        browser.see(".breakdown", "north").await;
        assert_eq!(browser.eval(CELLS).await, json!(["north,5,2,3", "south,5,0,0"]));
    })
    .await;
}
