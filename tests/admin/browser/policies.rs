//! What the rows of the other policies say.

use std::io;
use std::time::Duration;

use futures_util::future::join_all;
use resilience_core::{
    RateLimit, Retry, Timeout, circuit_breaker, fallback, hedge, registry, timeout,
};
use tokio::time::sleep;

use super::driver::{FIRST, at_both_sizes};
use crate::overload::overload;
use crate::support::{Server, pass};

const WHY: &str = "#list > details:first-child .why";
const BADGE: &str = "#list > details:first-child .badge";
const SECOND: &str = "#list > details:nth-child(2)";

#[fallback(stale = "10m", scope = (), skip(is_up), ignore = |_| false)]
#[circuit_breaker(name = "pricing", window = 2, cooldown = "1h")]
async fn price(is_up: bool) -> io::Result<u32> {
    if is_up { Ok(450) } else { Err(io::Error::other("down")) }
}

#[fallback(value = 0)]
#[timeout(name = "stock", after = "1s")]
async fn stock(is_up: bool) -> io::Result<u32> {
    if is_up { Ok(3) } else { std::future::pending().await }
}

#[hedge(name = "search", idempotent, after = "50ms")]
async fn search() -> io::Result<()> {
    sleep(Duration::from_millis(200)).await;
    Ok(())
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_fallback_says_that_it_serves_stale_values_and_how_old_they_are() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        browser.visit(&server).await;
        price(true).await.unwrap();
        pass(200).await;
        for _ in 0..5 {
            price(false).await.unwrap();
        }
        browser.see(SECOND, "▲Serving stale").await;
        browser
            .see(SECOND, "It gave 5 stale values; the latest was 3m 20s old, of at most 10m.")
            .await;
        browser.see(FIRST, "The fallback of price answered 5 calls in the last minute.").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_fallback_whose_stale_values_have_expired_shows_the_calls_that_it_could_not_answer() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        browser.visit(&server).await;
        price(true).await.unwrap();
        price(false).await.unwrap();
        pass(601).await;
        for _ in 0..5 {
            price(false).await.unwrap_err();
        }
        browser.see(SECOND, "▲No answer").await;
        browser.see(SECOND, "Could not answer 5 of 5 calls in the last minute.").await;
        browser.see(&format!("{SECOND} .legend.failed"), "5 not answered").await;
        browser.see("#verdict", "1 fallback cannot answer").await;
        browser.see(FIRST, "The fallback of price could not answer 5 calls").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn trouble_is_told_in_the_past_tense_as_soon_as_calls_go_well_again() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        join_all((0..20).map(|_| stock(false))).await;
        browser.visit(&server).await;
        let badges = "$$('.badge').slice(0, 2).map((badge) => badge.textContent).join()";
        assert_eq!(browser.eval(badges).await, "▲Timing out,▲Serving");

        // With no call since, nothing says that it is over.
        pass(20).await;
        browser.visit(&server).await;
        assert_eq!(browser.eval(badges).await, "▲Timing out,▲Serving");

        join_all((0..5).map(|_| stock(true))).await;
        browser.see("#verdict h2", "All is well now").await;
        assert_eq!(browser.eval(badges).await, "↺Timed out,↺Served");
        browser
            .see(FIRST, "20 of 25 calls timed out in the last minute.None in the 5 calls since.")
            .await;
        browser.see("#verdict li", "2 had trouble in the last minute").await;

        pass(300).await;
        browser.see(BADGE, "Closed").await;
        assert_eq!(browser.text("#verdict").await, "✓All is well");
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_timeout_names_only_the_limits_that_it_has() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        Timeout::builder("whole").total(Duration::from_secs(3)).register().unwrap();
        Timeout::builder("wordless").idle(Duration::from_secs(90)).register().unwrap();
        browser.visit(&server).await;
        let limits =
            "$$('#list > details').filter((row) => /^w/.test(row.querySelector('bdi').textContent))
    .map((row) => row.querySelector('.gauge').textContent).join()";
        assert_eq!(browser.eval(limits).await, "0% timed outtotal 3s,0% timed outidle 1m 30s");
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_retry_says_why_it_gave_up_and_mentions_no_rescue_that_did_not_happen() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        let retry = Retry::builder("users").register().unwrap();
        retry.call_sync(|| Err::<(), _>("down"), |_| false).unwrap_err();
        browser.visit(&server).await;
        assert_eq!(browser.text(BADGE).await, "▲Giving up");
        assert_eq!(browser.text(WHY).await, "1 of 1 call failed in the last minute.");
        browser.see(FIRST, "Why it gave up: the rules exclude this failure (1).").await;
        assert!(!browser.text(FIRST).await.contains("saved"));
        let stats = &server.instance("retry", "users").await["stats"];
        assert_eq!([&stats["gave_up"]["excluded"], &stats["gave_up"]["attempts"]], [1, 0]);
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_rate_limit_refuses_until_it_has_room_again() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        let sms =
            RateLimit::builder("sms").rate(3).per(Duration::from_secs(20)).register().unwrap();
        (0..5).for_each(|_| drop(sms.try_acquire()));
        browser.visit(&server).await;
        assert_eq!(browser.text(BADGE).await, "▲Refusing");
        assert_eq!(browser.text(WHY).await, "Refused 2 of 5 calls in the last minute.");
        assert_eq!(browser.text(".gauge").await, "3 of 3 usedper 20s");

        pass(21).await;
        browser.see(BADGE, "↺Refused").await;
        assert_eq!(browser.text(".gauge b").await, "0 of 3 used");
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_hedge_says_when_more_calls_are_slow_than_its_budget_covers() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        join_all((0..100).map(|_| search())).await;
        let hedges = registry().hedge("search").unwrap().snapshot().hedges;
        browser.visit(&server).await;
        assert_eq!(browser.text(BADGE).await, "▲No budget");
        browser.see(FIRST, &format!("denied a hedge to {} of 100 calls", 100 - hedges)).await;
        let gauge = format!("{hedges}% hedgedafter 50ms0 of {hedges} hedges won");
        assert_eq!(browser.text(".gauge").await, gauge);
        browser.see("#policy", "Hedge").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn an_adaptive_bulkhead_shows_its_limit_over_time() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        let limit = overload("search").await.snapshot().limit;
        browser.visit(&server).await;
        browser.see(&format!("{FIRST} .own-limit"), "Its own limit: ").await;
        assert_eq!(browser.text(BADGE).await, "▲Limiting");
        assert!(browser.text(".gauge b").await.ends_with(&format!(" of {limit} in use")));
        // Two of the chart's twelve steps had a limit.
        let is_filled = |x| format!("$('path.limit').isPointInFill(new DOMPoint({x}, 30))");
        assert_eq!(browser.eval(&is_filled(230)).await, true);
        assert_eq!(browser.eval(&is_filled(220)).await, false);
    })
    .await;
}
