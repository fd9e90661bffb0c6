//! What the page says as an outage goes on, changes and ends.

use std::io;
use std::time::Duration;

use futures_util::future::join_all;
use resilience_core::{CircuitBreaker, State, circuit_breaker, fallback, timeout};
use serde_json::json;
use tokio::time::{advance, sleep};

use super::driver::{FIRST, at_both_sizes};
use super::proxy::Proxy;
use crate::support::{Server, admin, breaker, hang_until, isolate, pass, trip};

const WHY: &str = "#list > details:first-child .why";
const NAMES: &str =
    "$$('#list .title bdi').map((name) => name.textContent.split('::').pop()).sort()";

#[fallback(stale = "1m", scope = (), skip(is_up), ignore = |_| false)]
#[timeout(name = "tariffs", after = "1s")]
async fn cached(is_up: bool) -> io::Result<u32> {
    live(is_up).await
}

/// Nothing but its body ties it to the breaker.
#[fallback(value = 0)]
async fn or_zero(is_up: bool) -> io::Result<u32> {
    live(is_up).await
}

#[circuit_breaker(name = "tariffs", window = 2, cooldown = "1h")]
async fn live(is_up: bool) -> io::Result<u32> {
    if is_up { Ok(450) } else { Err(io::Error::other("down")) }
}

#[fallback(value = ())]
#[circuit_breaker(name = "tips", window = 2, cooldown = "1h")]
async fn unrelated() -> io::Result<()> {
    Err(io::Error::other("down"))
}

#[circuit_breaker(name = "ledger", window = 4, cooldown = "10s", hang = "off")]
#[timeout(name = "ledger", after = "1s")]
async fn book(hangs: bool) -> io::Result<()> {
    if hangs { std::future::pending().await } else { Err(io::Error::other("status 503")) }
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn the_latency_is_of_the_same_minute_as_the_calls_beside_it() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        let call = |millis| {
            db.call(async move {
                sleep(Duration::from_millis(millis)).await;
                io::Result::Ok(())
            })
        };
        for _ in 0..200 {
            call(13).await.unwrap();
        }
        for _ in 0..35 {
            call(2000).await.unwrap();
        }
        browser.visit(&server).await;
        assert_eq!(browser.text(".footnote").await, "median 2.1s, p99 2.1s");
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn after_a_hang_turns_into_errors_the_row_leads_with_the_errors() {
    at_both_sizes(async |browser| {
        let db =
            CircuitBreaker::builder("db").cooldown(Duration::from_secs(1000)).register().unwrap();
        hang_until(&db, State::Open).await;
        advance(Duration::from_secs(1000)).await;
        trip(&db);
        let server = Server::start().await;
        browser.visit(&server).await;
        let present = "Calls fail with errors: in the last probes, 3 of 3 calls failed.";
        assert_eq!(browser.text(WHY).await, present);
        assert_eq!(browser.text(".gauge b").await, "100% failed");
        browser.see(&format!("{FIRST} .note"), "calls hung, and none was answered.").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn the_filter_finds_the_fallbacks_further_out_and_the_banner_says_stale() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        browser.visit(&server).await;
        browser.type_in("#filter", "tariffs").await;
        browser.see("#shown", "3 of").await;
        assert_eq!(browser.eval(NAMES).await, json!(["cached", "tariffs", "tariffs"]));

        cached(true).await.unwrap();
        for _ in 0..3 {
            assert_eq!((cached(false).await.unwrap(), or_zero(false).await.unwrap()), (450, 0));
            unrelated().await.unwrap();
        }
        browser.see("#verdict", "1 fallback serving stale values").await;
        assert_eq!(browser.eval(NAMES).await, json!(["cached", "or_zero", "tariffs", "tariffs"]));
        browser.see(FIRST, "The fallback of cached answered 3 calls").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_restart_in_an_outage_does_not_look_like_a_recovery() {
    at_both_sizes(async |browser| {
        let proxy = Proxy::start().await;
        pass(300).await;
        trip(&breaker("db"));
        browser.visit(&proxy.server).await;
        assert_eq!(browser.text("#verdict").await, "✕1 breaker open: db");

        let _next_process = isolate();
        proxy.serve(admin().router());
        pass(7).await;
        browser.see("#verdict h2", "All is well since the start").await;
        browser
            .see("#verdict li", "(7s ago), so its figures say nothing of the time before.")
            .await;
        browser.see("#changes li", "This serviceStarted").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn the_changes_tell_when_stale_values_run_out() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        browser.visit(&server).await;
        cached(true).await.unwrap();
        for _ in 0..70 {
            let _ = cached(false).await;
            pass(1).await;
        }
        browser.see("#changes li", "cachedNo answer: no stale value can be served").await;
        browser.see("#changes li:nth-child(2)", "cachedServing stale").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn the_changes_keep_the_moment_at_which_errors_turned_into_timeouts() {
    at_both_sizes(async |browser| {
        for hangs in [false, false, true, true, true] {
            advance(Duration::from_secs(3600)).await;
            join_all((0..4).map(|_| book(hangs))).await;
        }
        let server = Server::start().await;
        browser.visit(&server).await;
        let timeouts = "Open: 3 of 3 calls failed, mostly by timing out";
        let openings =
            "$$('#changes .alarming > div > div:not(.subject)').map((it) => it.textContent)";
        let expected = json!([timeouts, timeouts, "Open: 4 of 4 calls failed with errors"]);
        assert_eq!(browser.eval(openings).await, expected);
    })
    .await;
}
