//! What the rows say about each kind of trouble.

use std::time::Duration;

use resilience_core::{CircuitBreaker, Retry, State};
use serde_json::json;

use super::driver::{Browser, in_browser};
use super::{FIRST, slow_to_recover};
use crate::overload::overload;
use crate::support::{
    Server, breaker, crowd, fail_trial, give_up, hang_until, isolate, ramping, still_clock,
    succeed, trip,
};

async fn on_page(server: &Server, test: impl AsyncFnOnce(&Browser)) {
    in_browser(async |browser| {
        browser.open(&server.url("/")).await;
        browser.see(FIRST, "").await;
        test(browser).await;
    })
    .await;
}

async fn text(browser: &Browser, part: &str) -> String {
    let text = browser.eval(&format!("$('{FIRST} {part}')?.textContent ?? ''")).await;
    text.as_str().unwrap().to_owned()
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_breaker_whose_callers_mostly_give_up_is_under_strain() {
    let _isolation = isolate();
    let server = Server::start().await;
    for (name, dropped) in [("busy", 4), ("hung", 9)] {
        let breaker = breaker(name);
        give_up(&breaker, dropped);
        succeed(&breaker, 10 - dropped);
    }
    on_page(&server, async |browser| {
        let advice = "Callers gave up on 9 of 10 calls; set slow_call or a #[timeout].";
        assert_eq!(text(browser, ".why").await, advice);
        assert_eq!(text(browser, ".traffic .caption span").await, "10 calls in the last minute");
        browser.see("#verdict", "1 under strain").await;
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_keyed_breaker_leads_with_its_open_keys_and_tells_cause_from_trial() {
    let _isolation = isolate();
    let hosts = CircuitBreaker::builder("hosts").window(2).cooldown(Duration::from_secs(1000));
    let hosts = hosts.keyed().register().unwrap();
    (1..20).for_each(|key| succeed(&hosts.for_key(key), 2));
    tokio::time::pause();
    trip(&hosts.for_key(0));
    fail_trial(&hosts.for_key(0)).await;
    tokio::time::resume();
    (1..20).for_each(|key| succeed(&hosts.for_key(key), 2));
    slow_to_recover("mail").force_open();
    on_page(&Server::start().await, async |browser| {
        assert_eq!(text(browser, ".why").await, "1 of 20 keys open.");
        assert_eq!(text(browser, ".gauge b").await, "1 of 20 keys open");
        browser.see(FIRST, "): 2 of 2 calls failed.").await;
        browser.see(FIRST, "Last trial: 3 of 3 calls failed.").await;
        browser.see("#verdict", "2 breakers open").await;
        browser.click(&format!("{FIRST} summary")).await;
        browser.see(&format!("{FIRST} .detail"), "Counters").await;
        assert!(!text(browser, ".detail").await.contains("NaN"));
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_metrics_only_breaker_says_when_it_would_be_open() {
    let _isolation = isolate();
    let server = Server::start().await;
    for (name, failures) in [("too few to judge", 1), ("watched", 2)] {
        let breaker = breaker(name);
        breaker.metrics_only();
        (0..failures).for_each(|_| breaker.try_acquire().unwrap().failure());
    }
    on_page(&server, async |browser| {
        assert_eq!(text(browser, ".why").await, "Would be open: 2 of the last 2 calls failed.");
        browser.see("#verdict", "1 under strain · 1 not protecting").await;
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_retry_that_saved_nothing_does_not_mention_it() {
    let _isolation = isolate();
    let server = Server::start().await;
    let retry = Retry::builder("users").register().unwrap();
    retry.call_sync(|| Err::<(), _>("down"), |_| false).unwrap_err();
    on_page(&server, async |browser| {
        assert_eq!(text(browser, ".why").await, "1 of 1 call failed in the last minute.");
        let said = [text(browser, ".note").await, text(browser, ".gauge b").await];
        assert_eq!(said, ["", "0% spent"]);
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_longest_labels_fit_their_badges() {
    let _isolation = isolate();
    breaker("db").force_open();
    breaker("mail").metrics_only();
    on_page(&Server::start().await, async |browser| {
        let overflowing = "$$('.badge').filter((badge) => {
            const label = new Range();
            label.selectNodeContents(badge);
            return badge.getBoundingClientRect().right - label.getBoundingClientRect().right < 9;
        }).map((badge) => badge.textContent)";
        assert_eq!(browser.eval(overflowing).await, json!([]));
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_breaker_that_silence_opened_says_so() {
    let _isolation = isolate();
    tokio::time::pause();
    hang_until(&slow_to_recover("db"), State::Open).await;
    tokio::time::resume();
    on_page(&Server::start().await, async |browser| {
        assert_eq!(text(browser, ".badge").await, "✕Open");
        browser.see(FIRST, "calls hung, and none was answered").await;
        browser.see("#changes .alarming:last-child", "Half-open: silence").await;
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_ramp_shows_with_its_limit_until_it_is_over() {
    let _isolation = isolate();
    let server = Server::start().await;
    on_page(&server, async |browser| {
        // Time stands still from here, so the ramp outlasts a slow browser.
        let _clock = still_clock();
        tokio::time::pause();
        let db = ramping("db").await;
        for _ in 0..10 {
            crowd(&db).await;
        }
        browser.see(&format!("{FIRST} .own-limit"), "Its own limit: 6 calls at once").await;
        assert_eq!(text(browser, ".badge").await, "▲Ramping up");
        assert_eq!(text(browser, ".note").await, "At most 6 calls at once for now.");
        assert_eq!(browser.eval("$('path.limit').getBBox().height > 0").await, true);

        tokio::time::resume();
        db.reset();
        browser.see(&format!("{FIRST} .badge"), "Closed").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn an_adaptive_bulkhead_shows_its_limit_over_time_and_fits_a_phone() {
    let _isolation = isolate();
    let server = Server::start().await;
    let limit = overload("search").await.snapshot().limit;
    let _clock = still_clock();
    on_page(&server, async |browser| {
        browser.emulate_phone().await;
        browser.see(&format!("{FIRST} .own-limit"), "Its own limit: ").await;
        assert_eq!(text(browser, ".badge").await, "▲Limiting");
        assert!(text(browser, ".gauge b").await.ends_with(&format!(" of {limit} in use")));
        // Two of the chart's twelve steps had a limit.
        assert_eq!(
            browser.eval("$('path.limit').isPointInFill(new DOMPoint(230, 30))").await,
            true
        );
        assert_eq!(
            browser.eval("$('path.limit').isPointInFill(new DOMPoint(220, 30))").await,
            false
        );
        assert_eq!(browser.eval("document.documentElement.scrollWidth").await, 360);
    })
    .await;
}
