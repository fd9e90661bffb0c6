//! The page when the service is away, or something stands in between.

use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use resilience_core::admin::Admin;
use resilience_core::{State, registry};
use serde_json::json;

use super::driver::{FIRST, at_both_sizes};
use super::proxy::{Mishap, Proxy};
use crate::support::{Server, admin, breaker};

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn the_page_says_when_it_loses_the_connection_and_recovers() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        browser.visit(&server).await;

        let address = server.address;
        server.shut_down().await.unwrap();
        browser.see("#lost", "Cannot reach the service. What you see is old").await;

        breaker("db").force_open();
        let _server = Server::at(address, admin().router()).await;
        browser.see_in_time("#verdict", "1 breaker open: db").await;
        browser.see("#updated", "Live").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_service_that_stops_answering_is_marked_old_before_the_request_gives_up() {
    at_both_sizes(async |browser| {
let proxy = Proxy::start().await;
browser.visit(&proxy.server).await;
browser.see("#updated", "Live").await;
let record = "new MutationObserver(() => (window.first ||= $('#lost').textContent && $('.top').innerText))
    .observe($('#lost'), { childList: true, subtree: true, characterData: true })";
browser.eval(record).await;

proxy.strike("/view", Mishap::HoldRequest);
browser.wait_until("Boolean(window.first)").await;
let first = browser.eval("window.first").await.to_string();
assert!(first.contains("The service is not answering. What you see is old"), "{first}");
assert!(first.contains("As of") && !first.contains("Live"), "{first}");

proxy.mend().await;
browser.see("#updated", "Live").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_proxys_own_json_reads_as_a_service_that_cannot_be_reached() {
    at_both_sizes(async |browser| {
        let proxy = Proxy::start().await;
        browser.visit(&proxy.server).await;
        browser.unlock().await;
        for status in [StatusCode::OK, StatusCode::UNAUTHORIZED, StatusCode::BAD_GATEWAY] {
            proxy.strike("/view", Mishap::Answer(status));
            let code = status.as_u16();
            let told =
                format!("Cannot reach the service (something else answered, with HTTP {code}).");
            browser.see("#lost", &told).await;
            assert_eq!(browser.text("#verdict h2").await, "All is well since the start");
            assert_eq!(browser.text("#lock").await, "Lock");
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_cancelled_control_is_withdrawn_or_said_to_have_been_applied() {
    at_both_sizes(async |browser| {
        let (proxy, db) = (Proxy::start().await, breaker("db"));
        browser.visit(&proxy.server).await;
        browser.unlock().await;
        browser.open_first_row().await;
        for (mishap, told, state) in [
            (Mishap::HoldRequest, "Cancelled in time: nothing was changed.", State::Closed),
            (
                Mishap::HoldAnswer,
                "Too late to cancel: db was set to disabled, for 1h.",
                State::Disabled,
            ),
        ] {
            proxy.strike("/control", mishap);
            browser.choose("disable").await;
            browser.confirm().await;
            proxy.holds_one().await;
            browser.eval("$('#confirm-dialog .cancel').click()").await;
            browser.see("#notice", told).await;
            proxy.mend().await;
            assert_eq!(db.state(), state);
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn when_no_answer_comes_the_page_finds_out_whether_the_control_was_applied() {
    at_both_sizes(async |browser| {
        let (proxy, db) = (Proxy::start().await, breaker("db"));
        browser.visit(&proxy.server).await;
        browser.unlock().await;
        browser.open_first_row().await;
        for (mishap, told, state) in [
            (Mishap::LoseRequest, "It did not get through: nothing was changed.", State::Closed),
            (
                Mishap::LoseAnswer,
                "but it was applied: db was set to forced open.",
                State::ForcedOpen,
            ),
        ] {
            proxy.strike("/control", mishap);
            browser.choose("force_open").await;
            browser.confirm().await;
            browser.see("#notice", told).await;
            assert_eq!(db.state(), state);
        }
        browser.see(FIRST, "Forced open").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn when_the_token_changes_the_page_asks_for_the_new_one() {
    at_both_sizes(async |browser| {
        let (proxy, db) = (Proxy::start().await, breaker("db"));
        let restart = |token| proxy.serve(Admin::new(registry()).token(token).unwrap().router());
        browser.visit(&proxy.server).await;
        browser.unlock().await;
        restart("second");
        browser.see("#token-dialog", "no longer accepts the token").await;
        browser.enter_token("second").await;
        browser.see("#lock", "Lock").await;

        // The same in the middle of a form, which keeps what was typed.
        browser.open_first_row().await;
        browser.choose("disable").await;
        browser.type_in("[name=reason]", "a noisy alarm").await;
        restart("third");
        browser.confirm().await;
        browser.see("#token-dialog", "no longer accepts the token").await;
        assert_eq!(db.state(), State::Closed);
        browser.enter_token("third").await;
        browser.confirm().await;
        browser.see(FIRST, "“a noisy alarm”").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_control_in_doubt_is_never_said_to_have_changed_nothing() {
    at_both_sizes(async |browser| {
        let (proxy, _db) = (Proxy::start().await, breaker("db"));
        browser.operate(&proxy.server).await;
        let in_doubt = async || {
            let receipt =
                json!({ "fate": "in_doubt", "cause": "the fleet's server did not answer" });
            ([("resilience-admin", "1")], Json(receipt))
        };
        let service =
            Router::new().route("/control", post(in_doubt)).route("/withdraw", post(in_doubt));
        proxy.serve(service.fallback_service(admin().router()));
        for loses_answer in [false, true] {
            if loses_answer {
                proxy.strike("/control", Mishap::LoseAnswer);
            }
            browser.choose("disable").await;
            browser.confirm().await;
            browser
                .see("#notice", "It may have been applied. The fleet's server did not answer.")
                .await;
            browser.click("#dismiss").await;
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_new_process_does_not_vouch_for_what_the_old_one_did() {
    at_both_sizes(async |browser| {
        let (proxy, _db) = (Proxy::start().await, breaker("db"));
        browser.operate(&proxy.server).await;
        proxy.strike("/control", Mishap::HoldAnswer);
        browser.choose("disable").await;
        browser.confirm().await;
        proxy.holds_one().await;
        proxy.serve(admin().router());
        browser.eval("$('#confirm-dialog .cancel').click()").await;
        browser.see("#notice", "It may have been applied. The service has restarted since.").await;
        proxy.mend().await;
    })
    .await;
}
