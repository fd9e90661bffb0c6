//! Using the controls.

use axum::Router;
use resilience_core::admin::Admin;
use resilience_core::{State, registry};

use super::driver::{FIRST, OPENED, at_both_sizes};
use crate::support::{Server, TOKEN, admin, breaker, keyed_breaker, pass, succeed, trip};

const BADGE: &str = "#list > details[open] .badge";

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn an_operator_sees_the_breaker_open_forces_it_open_and_resets_it() {
    at_both_sizes(async |browser| {
        let payment = breaker("the payment provider");
        let server = Server::of(Router::new().nest("/ops/resilience", admin().router())).await;
        browser.open(&server.url("/ops/resilience")).await;
        browser.see("#verdict", "All is well").await;

        trip(&payment);
        pass(5).await;
        browser.see_in_time("#verdict", "1 breaker open: the payment provider").await;
        for text in
            ["Open", "2 of 2 calls failed", "Next probes in 25s", "100% failed", "1 refused"]
        {
            browser.see(FIRST, text).await;
        }
        browser.see("#changes", "Open: 2 of 2 calls failed").await;
        assert_eq!(browser.eval("$('path.failed').getBBox().height > 0").await, true);

        browser.open_first_row().await;
        browser.choose("force_open").await;
        browser.enter_token("a guess").await;
        browser.see("#token-dialog .error", "The token is wrong").await;
        browser.enter_token(TOKEN).await;
        browser.see("#confirm-dialog", "Force open: the payment provider").await;
        browser.click("#confirm-dialog .cancel").await;
        assert_eq!(payment.state(), State::Open);

        browser.choose("force_open").await;
        browser.confirm().await;
        browser.see(BADGE, "Forced open").await;
        browser.see(OPENED, "Held by an operator since").await;
        browser.see(OPENED, "until a reset.").await;

        browser.choose("reset").await;
        browser.confirm().await;
        browser.see(BADGE, "Closed").await;
        assert_eq!(payment.state(), State::Closed);
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn protection_is_switched_off_for_an_hour_and_the_row_says_by_whom_and_why() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        browser.visit(&server).await;
        browser.unlock().await;
        browser.open_first_row().await;
        browser.choose("metrics_only").await;
        assert_eq!(browser.eval("$('[name=duration_ms]').value").await, "1 hour");
        browser.type_in("[name=by]", "Ana").await;
        browser.type_in("[name=reason]", "<b>failover</b>").await;
        browser.confirm().await;
        browser.see("#changes", "Metrics only: set by Ana for 1h, “<b>failover</b>”").await;

        pass(600).await;
        browser.see(OPENED, "for another 50m: “<b>failover</b>”").await;
        browser.see(OPENED, "Held by Ana since").await;
        browser.see(OPENED, "Reset closes it.").await;

        // The name is remembered, and the reason is not.
        browser.choose("disable").await;
        let form = "$$('#confirm-fields [name]').map((field) => field.value).join()";
        assert_eq!(browser.eval(form).await, "1 hour,,Ana");
        browser.click("#confirm-dialog .cancel").await;

        pass(3000).await;
        browser.see("#changes", "Closed: the control ended").await;
        assert_eq!(db.state(), State::Closed);
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_confirmation_is_refused_if_another_tab_has_acted_meanwhile() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        let choose = async |action| {
            browser.visit(&server).await;
            browser.unlock().await;
            browser.open_first_row().await;
            browser.choose(action).await;
        };
        choose("disable").await;
        let in_the_other = async || {
            choose("force_open").await;
            browser.confirm().await;
            browser.see(BADGE, "Forced open").await;
        };
        browser.in_another_tab(in_the_other).await;

        browser.see(BADGE, "Forced open").await;
        browser.confirm().await;
        browser
            .see("#confirm-dialog .error", "an operator has set the breaker to forced open")
            .await;
        assert_eq!(db.state(), State::ForcedOpen);
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn the_second_half_of_a_double_tap_does_not_confirm() {
    at_both_sizes(async |browser| {
let (server, db) = (Server::start().await, breaker("db"));
browser.visit(&server).await;
browser.unlock().await;
browser.open_first_row().await;
// One script, so that a busy machine cannot stretch the gap: its timer is due before the form's.
let double_tap = "new Promise((done) => {
    $('[data-action=force_open]').click();
    setTimeout(() => done($('#confirm-dialog .primary').click() ?? $('#confirm-dialog .primary').textContent), 300);
})";
assert_eq!(browser.eval(double_tap).await, "Force open");
browser.see("#confirm-dialog .primary:enabled", "Force open").await;
assert_eq!(db.state(), State::Closed);
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn one_key_is_found_and_held_alone_and_a_control_on_the_name_replaces_that() {
    at_both_sizes(async |browser| {
        let (server, hosts) = (Server::start().await, keyed_breaker("hosts"));
        (0..100).for_each(|key| succeed(&hosts.for_key(format!("host-{key}")), 1));
        trip(&hosts.for_key("host-77"));
        browser.visit(&server).await;
        browser.open_first_row().await;
        browser.see(".keys", "Keys are shown only with the admin token").await;
        browser.unlock().await;
        browser.see(".keys li", "host-77 Open").await;
        browser.see(".keys", "The worst 20 of 100.").await;

        browser.type_in(".keys input", "-99").await;
        browser.see(".keys", "1 key, worst first.").await;
        browser.click(".keys [data-action=disable]").await;
        browser.see("#confirm-title", "Disable: hosts, key host-99").await;
        browser.confirm().await;
        browser.see(".keys li", "host-99 DisabledHeld by an operator").await;
        browser.see(OPENED, "Controls keep 1 key from opening.").await;
        browser.see("#state", "1 breaker open · 1 breaker not protecting").await;
        let states = || ["host-1", "host-77", "host-99"].map(|key| hosts.key_state(key).unwrap());
        assert_eq!(states(), [State::Closed, State::Open, State::Disabled]);

        browser.choose("force_open").await;
        browser.see("#confirm-text", "This applies to every key").await;
        browser.confirm().await;
        browser.see(BADGE, "Forced open").await;
        assert_eq!(states(), [State::ForcedOpen; 3]);
        browser.click(".keys [data-action=reset]").await;
        browser.see("#confirm-text", "the control on all keys makes it forced open").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn labelled_keys_show_their_calls_as_text_without_the_token() {
    at_both_sizes(async |browser| {
        let server = Server::start().await;
        let hosts = resilience_core::CircuitBreaker::builder("hosts").keyed().key_labels(1);
        let host = hosts.register().unwrap().for_key("<b>a</b>");
        succeed(&host, 2);
        host.try_acquire().unwrap().failure();
        browser.visit(&server).await;
        browser.open_first_row().await;
        browser.see(".breakdown tbody", "<b>a</b>310").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_service_with_no_token_shows_its_state_and_says_why_it_has_no_controls() {
    at_both_sizes(async |browser| {
        let server = Server::of(Admin::new(registry()).router()).await;
        trip(&keyed_breaker("hosts").for_key("private.example"));
        browser.visit(&server).await;
        browser.open_first_row().await;
        browser.see(BADGE, "Open").await;
        browser.see(OPENED, "There are no controls, as the service has set no admin token.").await;
        assert_eq!(browser.eval("$$('[data-action]').length").await, 0);
        assert_eq!(browser.eval("$('#lock').checkVisibility()").await, false);
        assert!(!browser.text("main").await.contains("private.example"));
    })
    .await;
}
