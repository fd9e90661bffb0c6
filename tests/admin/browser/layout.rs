//! Reading the page: what fits, what stays in place, and what stays text.

use std::time::Duration;

use axum::Router;
use resilience_core::{CircuitBreaker, State};
use serde_json::json;

use super::driver::{FIRST, OPENED, at_both_sizes};
use crate::support::{
    HOSTILE, Server, TOKEN, admin, be_refused, breaker, configure, keyed_breaker, pass, succeed,
    trip,
};

const NAMES: &str = "$$('#list .title bdi').map((name) => name.textContent)";

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn hostile_names_and_keys_stay_text() {
    at_both_sizes(async |browser| {
        let hooks = keyed_breaker(HOSTILE);
        let key = format!("<img src=x>{}", "k".repeat(200));
        trip(&hooks.for_key(&key));
        configure("bulkhead.'<img src=y>'.max = 1").unwrap_err();
        let server = Server::of(Router::new().nest("/ops/", admin().router())).await;
        browser.open(&server.url("/ops/")).await;
        for place in ["#verdict", "#changes", FIRST] {
            browser.see(place, HOSTILE).await;
        }
        browser.see("#verdict pre", "<img src=y>").await;
        browser.open_first_row().await;
        let shows_key = "document.body.textContent.includes('kkkk')";
        assert_eq!(browser.eval(shows_key).await, false);

        browser.choose("force_open").await;
        browser.enter_token(TOKEN).await;
        browser.see("#confirm-dialog", HOSTILE).await;
        browser.confirm().await;
        browser.see("#notice", HOSTILE).await;
        browser.see(".keys", &key).await;
        assert_eq!(hooks.state(), State::ForcedOpen);
        assert_eq!(browser.eval("$$('img').length").await, 0);
        browser.assert_tidy().await;

        // Locking needs no help from the service.
        browser.click(".keys [data-action=reset]").await;
        browser.click("#confirm-dialog .cancel").await;
        server.shut_down().await.unwrap();
        browser.click("#lock").await;
        assert_eq!(browser.eval(shows_key).await, false);
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn an_opened_row_has_readable_durations_and_nothing_that_overlaps() {
    at_both_sizes(async |browser| {
let server = Server::start().await;
let long = Duration::from_secs(5415);
let db = CircuitBreaker::builder("db").window(2).cooldown(long).register().unwrap();
trip(&db);
configure("defaults.circuit_breaker = { consecutive_failures = 1000000, mode = 'metrics_only' }").unwrap();
db.force_open();
browser.visit(&server).await;
browser.open_first_row().await;
browser.see(".settings", "cooldown1h 30m 15scode").await;
let overflowing = "$$('.detail table').filter((table) =>
    table.getBoundingClientRect().right > table.parentNode.getBoundingClientRect().right + 1).length";
assert_eq!(browser.eval(overflowing).await, 0);

configure("").unwrap();
db.reset();
trip(&db);
pass(15).await;
browser.see(OPENED, "Next probes in 1h 30m.").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_chart_gives_the_time_and_the_values_of_a_bar_on_hover_or_touch() {
    at_both_sizes(async |browser| {
let (server, db) = (Server::start().await, breaker("db"));
browser.visit(&server).await;
succeed(&db, 1200);
pass(5).await;
db.force_open();
be_refused(&db, 30);
pass(5).await;
browser.see(FIRST, "1,230 calls").await;

// Of twelve bars in 270 pixels, the last two.
let values = "$$('#bar span').map((value) => value.textContent).join()";
browser.point_at(".chart", 125).await;
browser.see("#bar", "30 refused").await;
assert_eq!(browser.eval(values).await, "30 calls,30 refused");
browser.point_at(".chart", 100).await;
browser.see("#bar", "1,200 calls").await;
let seconds = r"$('#bar b').textContent.match(/\d\d\D\d\d\D\d\d/g).map((time) => time.slice(-2))";
let seconds: [String; 2] = serde_json::from_value(browser.eval(seconds).await).unwrap();
let [start, end] = seconds.map(|second| second.parse::<u8>().unwrap());
assert_eq!((start + 5) % 60, end);

let fits = "((box) => box.left >= 0 && box.right <= innerWidth)($('#bar').getBoundingClientRect())";
assert_eq!(browser.eval(fits).await, true);
assert_eq!(browser.eval("$$('details[open]').length").await, 0);
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn with_2000_instances_the_page_and_each_poll_stay_small_and_every_row_can_be_reached() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        let breakers: Vec<_> = (0..2000).map(|n| breaker(&format!("api-{n:04}"))).collect();
        for breaker in &breakers {
            succeed(breaker, 2);
        }
        breakers[1500..].iter().for_each(trip);
        browser.visit(&server).await;
        browser
            .see("#verdict", "500 breakers open: api-1500, api-1501, api-1502 and 497 more")
            .await;
        assert_eq!(browser.eval(&format!("{NAMES}.length")).await, 50);
        let elements = browser.eval("$$('*').length").await.as_u64().unwrap();
        assert!(elements < 4000, "{elements}");
        let sizes =
            "performance.getEntriesByType('resource').map((entry) => entry.decodedBodySize)";
        let largest = browser.eval(&format!("Math.max(...{sizes})")).await.as_u64().unwrap();
        assert!((1000..400_000).contains(&largest), "{largest}");

        browser.click("#next").await;
        browser.see("#shown", "showing 51 to 100").await;
        browser.see(FIRST, "api-1550").await;
        browser.type_in("#filter", "open API-199").await;
        browser.see("#shown", "10 of 2,0").await;
        browser.type_in("#filter", "api-0499").await;
        browser.see(FIRST, "api-0499").await;
        assert_eq!(browser.eval(NAMES).await, json!(["api-0499"]));
        browser.click("#only-trouble").await;
        browser.see("#empty", "No instance matches").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_refresh_keeps_the_readers_place_and_the_row_in_use() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        let breakers: Vec<_> = (0..150).map(|n| breaker(&format!("api-{n:03}"))).collect();
        browser.visit(&server).await;
        browser.click("#list > details:nth-child(26) .title").await;
        browser.see(OPENED, "api-025").await;
        browser.see("[data-action=reset]", "Reset").await;
        browser.eval("$('[data-action=reset]').focus()").await;
        let top = format!("$('{OPENED}').getBoundingClientRect().top");
        let before = browser.eval(&top).await.as_f64().unwrap();
        let assert_in_place = async || {
            // Rows have fractional heights, and scrolling is by whole pixels.
            let moved = browser.eval(&top).await.as_f64().unwrap() - before;
            assert!(moved.abs() < 3.0, "moved by {moved}");
            assert_eq!(browser.eval("document.activeElement.dataset.action").await, "reset");
        };

        breakers[100..110].iter().for_each(trip);
        browser.see(FIRST, "api-100").await;
        assert_in_place().await;

        // The row in use is the one that moves.
        breakers[25].disable();
        browser.see("#list > details:nth-child(11)", "api-025").await;
        assert_in_place().await;

        // It stays even when worse rows fill the page.
        breakers[50..100].iter().for_each(trip);
        browser.see("#list > details:nth-child(51)", "api-025").await;
        assert_eq!(browser.eval("document.activeElement.dataset.action").await, "reset");
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_charts_tooltip_follows_the_bars_under_a_resting_pointer() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        browser.visit(&server).await;
        succeed(&db, 12);
        pass(5).await;
        db.force_open();
        browser.see(FIRST, "Forced open").await;
        browser.point_at(".chart", 125).await;
        browser.see("#bar", "12 calls").await;
        be_refused(&db, 30);
        pass(5).await;
        browser.see("#bar", "30 refused").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_chart_takes_the_focus_and_is_read_with_the_arrow_keys() {
    at_both_sizes(async |browser| {
        let [tab, left, escape] = ['\u{e004}', '\u{e012}', '\u{e00c}'];
        let (server, db) = (Server::start().await, breaker("db"));
        browser.visit(&server).await;
        for calls in [12, 34] {
            succeed(&db, calls);
            pass(5).await;
        }
        db.disable();
        browser.see(FIRST, "Disabled").await;
        browser.eval("$('summary').focus()").await;
        browser.press(tab).await;
        browser.see("#bar", "34 calls").await;
        browser.press(left).await;
        browser.see("#bar", "12 calls").await;
        browser.press(escape).await;
        browser.wait_until("$('#bar').hidden").await;
    })
    .await;
}
