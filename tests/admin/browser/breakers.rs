//! What a breaker's row says about each kind of trouble.

use std::io;
use std::time::Duration;

use futures_util::future::join_all;
use resilience_core::{CircuitBreaker, State, circuit_breaker, timeout};
use tokio::time::sleep;

use super::driver::{FIRST, at_both_sizes};
use crate::support::{
    HOSTILE, Server, breaker, crowd, fail_trial, give_up, hang_until, pass, ramping, succeed, trip,
};

const WHY: &str = "#list > details:first-child .why";
const BADGE: &str = "#list > details:first-child .badge";

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_breaker_whose_callers_mostly_give_up_is_under_strain() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        for (name, dropped) in [("busy", 4), ("hung", 9)] {
            let breaker = breaker(name);
            give_up(&breaker, dropped);
            succeed(&breaker, 10 - dropped);
        }
        browser.visit(&server).await;
        let advice = "Callers gave up on 9 of 10 calls; set slow_call or a #[timeout].";
        assert_eq!(browser.text(WHY).await, advice);
        assert_eq!(browser.text(".traffic .caption span").await, "10 calls in the last minute");
        assert_eq!(browser.text("#verdict h2").await, "1 under strain: hung (circuit breaker)");
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_keyed_breaker_leads_with_its_open_keys_and_tells_cause_from_trial() {
    at_both_sizes(async |browser| {
        let hosts = CircuitBreaker::builder("hosts").window(2).cooldown(Duration::from_secs(1000));
        let hosts = hosts.keyed().register().unwrap();
        trip(&hosts.for_key(0));
        fail_trial(&hosts.for_key(0)).await;
        (1..20).for_each(|key| succeed(&hosts.for_key(key), 2));
        breaker("mail").force_open();
        let server = Server::start().await;
        browser.visit(&server).await;
        assert_eq!(browser.text(WHY).await, "1 of 20 keys open.");
        assert_eq!(browser.text(".gauge b").await, "1 of 20 keys open");
        browser.see(FIRST, "), when 2 of 2 calls failed.").await;
        browser.see(FIRST, "in the last probes, 3 of 3 calls failed.").await;
        browser.see("#verdict", "2 breakers open").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_metrics_only_breaker_says_when_it_would_be_open_and_still_counts_as_not_protecting() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        for (name, failures) in [("too few to judge", 1), ("watched", 2)] {
            let breaker = breaker(name);
            breaker.metrics_only();
            (0..failures).for_each(|_| breaker.try_acquire().unwrap().failure());
        }
        browser.visit(&server).await;
        assert_eq!(browser.text(WHY).await, "Would be open: 2 of the last 2 calls failed.");
        browser.see("#state", "1 under strain · 2 breakers not protecting").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_breaker_that_silence_opened_says_so() {
    at_both_sizes(async |browser| {
        let db = CircuitBreaker::builder("db").cooldown(Duration::from_secs(1000));
        hang_until(&db.register().unwrap(), State::Open).await;
        let server = Server::start().await;
        browser.visit(&server).await;
        assert_eq!(browser.text(BADGE).await, "✕Open");
        assert_eq!(browser.text(".gauge b").await, "calls hang");
        browser.see(WHY, "Calls hang: ").await;
        browser.see(FIRST, "calls hung, and none was answered").await;
        browser.see("#changes .alarming:nth-last-child(2)", "Half-open: silence").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_ramp_shows_with_its_limit_until_it_is_over() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        browser.visit(&server).await;
        let db = ramping("db").await;
        for _ in 0..10 {
            crowd(&db).await;
        }
        browser.see(&format!("{FIRST} .own-limit"), "Its own limit: 6 calls at once").await;
        assert_eq!(browser.text(BADGE).await, "▲Slow start");
        assert_eq!(browser.text(".note").await, "At most 6 calls at once for now.");
        assert_eq!(browser.eval("$('path.limit').getBBox().height > 0").await, true);

        db.reset();
        browser.see(BADGE, "Closed").await;
        assert!(!browser.text(FIRST).await.contains("Its own limit"));
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn failures_that_linger_in_a_long_window_are_past_once_calls_succeed() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        let db = CircuitBreaker::builder("db").window(1000).register().unwrap();
        succeed(&db, 60);
        (0..40).for_each(|_| db.try_acquire().unwrap().failure());
        browser.visit(&server).await;
        assert_eq!(browser.text(WHY).await, "Still closed, but 40 of the last 100 calls failed.");

        succeed(&db, 10);
        pass(1).await;
        browser.see(BADGE, "↺Closed").await;
        assert_eq!(browser.text(WHY).await, "40 of 110 calls failed in the last minute.");
    })
    .await;
}

#[circuit_breaker(name = "pay", window = 4, cooldown = "1m", hang = "off")]
#[timeout(name = "pay", after = "1s")]
async fn pay(is_slow: bool) -> io::Result<()> {
    if is_slow { std::future::pending().await } else { Err(io::Error::other("status 503")) }
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_slow_dependency_and_one_that_is_down_read_differently_also_within_one_outage() {
    at_both_sizes(async |browser| {
        join_all((0..4).map(|_| pay(true))).await;
        let server = Server::start().await;
        browser.visit(&server).await;
        browser.see(WHY, "Calls time out: 4 of 4 calls failed.").await;
        browser.see("#changes", "Open: 4 of 4 calls failed, mostly by timing out").await;

        pass(61).await;
        join_all((0..4).map(|_| pay(false))).await;
        browser.see(WHY, "Calls fail with errors: in the last probes").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn the_error_shows_only_while_the_page_is_unlocked_and_stays_text() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        let error = format!("{HOSTILE} at postgres://ana:hunter2@db/shop {}", "x.".repeat(100));
        (0..2).for_each(|_| db.try_acquire().unwrap().failure_with(&error));
        browser.visit(&server).await;
        browser.see(FIRST, "Unlock the page to see the error.").await;
        assert!(!browser.text("main").await.contains("onerror"));

        browser.unlock().await;
        for place in [FIRST, "#changes"] {
            let told = "<img src=x onerror=alert(1)> %2F é at postgres://db x.x.x";
            browser.see(&format!("{place} .failure"), told).await;
        }
        assert_eq!(browser.eval("$$('img').length").await, 0);
        browser.assert_tidy().await;

        server.shut_down().await.unwrap();
        browser.click("#lock").await;
        assert!(!browser.text("main").await.contains("onerror"));
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_breaker_shows_its_median_and_its_99th_percentile() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        for millis in [[20; 9].as_slice(), &[400]].concat() {
            let answer = async {
                sleep(Duration::from_millis(millis)).await;
                io::Result::Ok(())
            };
            db.call(answer).await.unwrap();
        }
        browser.visit(&server).await;
        let stats = &server.instance("circuit_breaker", "db").await["stats"];
        let [median, p99] =
            ["latency_median_ms", "latency_p99_ms"].map(|it| stats[it].as_f64().unwrap().floor());
        assert!((20.0..=23.0).contains(&median) && (400.0..=450.0).contains(&p99), "{stats}");
        assert_eq!(browser.text(".footnote").await, format!("median {median}ms, p99 {p99}ms"));
    })
    .await;
}
