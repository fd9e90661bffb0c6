//! Several people act on one breaker.

use resilience_core::{Control, Drill, Mode, State};
use serde_json::json;

use super::driver::{OPENED, at_both_sizes};
use crate::support::{Ask, Server, TOKEN, breaker, keyed_breaker, pass, succeed, trip};

const REFUSAL: &str = "#confirm-dialog .error";

fn migration() -> Control {
    Control::new(Mode::ForcedOpen).by("Bo").because("migration")
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_reset_and_the_end_of_a_drill_are_listed_with_who_and_why() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        trip(&db);
        db.start_drill(Drill::fail(10).by("Bo")).unwrap();
        browser.operate(&server).await;
        for (action, why, listed) in [
            ("reset", "it is mended", "Closed: reset by Ana, “it is mended”"),
            ("reset", "to be sure", "Still closed: reset by Ana, “to be sure”"),
            ("stop", "seen enough", "Drill ended: stopped by Ana, “seen enough”"),
        ] {
            browser.choose(action).await;
            browser.sign("Ana", why).await;
            browser.confirm().await;
            browser.see("#changes li", listed).await;
        }
        browser.see("#changes", "started by Bo").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_breaker_that_flaps_does_not_make_a_form_stale() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        browser.operate(&server).await;
        browser.choose("force_open").await;
        trip(&db);
        pass(30).await;
        succeed(&db, 3);
        assert_eq!(db.state(), State::Closed);
        trip(&db);
        browser.sign("Ana", "it flaps").await;
        browser.confirm().await;
        browser.see("#changes li", "Forced open: set by Ana, “it flaps”").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_stale_form_says_who_came_first_and_can_be_sent_again_with_what_was_typed() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        browser.operate(&server).await;
        browser.choose("disable").await;
        browser.sign("Ana", "false alarms").await;
        db.hold(migration());
        browser.confirm().await;
        browser.see(REFUSAL, "Bo has set the breaker to forced open, so nothing").await;
        browser.see("#confirm-text", "This replaces a control: forced open by Bo").await;
        assert_eq!(db.state(), State::ForcedOpen);

        browser.confirm().await;
        browser.see("#changes li", "Disabled: set by Ana for 1h, “false alarms”").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn an_old_form_neither_starts_nor_ends_a_drill_after_a_colleague_has_acted() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        browser.operate(&server).await;
        browser.choose("start").await;
        db.start_drill(Drill::fail(25).by("Bo")).unwrap();
        browser.confirm().await;
        browser.see(REFUSAL, "Bo has started a drill").await;
        assert_eq!(browser.eval("$('#confirm-dialog .primary').checkVisibility()").await, false);
        browser.click("#confirm-dialog .cancel").await;

        browser.choose("stop").await;
        db.start_drill(Drill::fail(50).by("Cy")).unwrap();
        browser.confirm().await;
        browser.see(REFUSAL, "Cy has started a drill").await;
        assert_eq!(db.snapshot().drill.as_ref().unwrap().percent(), 50);
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_timed_control_says_what_it_replaces_and_gives_way_to_it_again() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        db.hold(migration());
        browser.operate(&server).await;
        browser.choose("metrics_only").await;
        browser
            .see("#confirm-text", "This replaces a control: forced open by Bo: “migration”")
            .await;
        browser.confirm().await;
        browser.see(OPENED, "Then an earlier control returns: forced open by Bo").await;
        browser.choose("reset").await;
        browser.see("#confirm-text", "This lifts a control: forced open by Bo").await;
        browser.click("#confirm-dialog .cancel").await;

        pass(3600).await;
        browser.see(OPENED, "Held by Bo since").await;
        browser.see("#changes li", "Forced open: the control ended, and an earlier one").await;
        assert_eq!(db.state(), State::ForcedOpen);
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn the_form_for_a_key_says_which_control_it_replaces() {
    at_both_sizes(async |browser| {
        let (server, hosts) = (Server::start().await, keyed_breaker("hosts"));
        hosts.for_key("eu").hold(migration());
        browser.operate(&server).await;
        browser.click(".keys [data-action=disable]").await;
        browser.see("#confirm-text", "This replaces a control: forced open by Bo").await;
        browser.confirm().await;
        browser.see(".keys li", "Then an earlier control returns: forced open by Bo").await;
        pass(3600).await;
        browser.see(".keys li", "eu Forced openHeld by Bo").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_key_says_that_its_control_returns_and_its_form_lists_all_that_it_replaces() {
    at_both_sizes(async |browser| {
        let (server, hosts) = (Server::start().await, keyed_breaker("hosts"));
        hosts.for_key("eu").hold(migration());
        let minutes = |count: u64| std::time::Duration::from_secs(60 * count);
        hosts.hold(Control::new(Mode::MetricsOnly).by("Cy").lasting(minutes(60)));
        browser.operate(&server).await;
        browser.see(".keys li", "Then an earlier control returns: forced open by Bo").await;

        hosts.for_key("eu").hold(Control::new(Mode::Disabled).by("Di").lasting(minutes(10)));
        browser.see(".keys li", "Held by Di").await;
        browser.click(".keys [data-action=force_open]").await;
        for control in ["disabled by Di", "metrics only by Cy", "forced open by Bo"] {
            browser.see("#confirm-text", &format!("This replaces a control: {control}")).await;
        }
        hosts.for_key("us").force_open();
        browser.confirm().await;
        browser.see(REFUSAL, "has set one key to forced open").await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn the_form_of_a_control_and_the_health_mention_a_drill() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        let start = json!({ "name": "db", "action": "start", "percent": 100 });
        server.post("/drill").bearer_auth(TOKEN).json(&start).ok().await;
        (0..2).for_each(|_| drop(db.try_acquire()));
        browser.operate(&server).await;
        for action in ["reset", "disable", "metrics_only"] {
            browser.choose(action).await;
            browser.see("#confirm-text", "This does not end the drill: 100% of calls fail").await;
            browser.click("#confirm-dialog .cancel").await;
        }
        let health = server.get("/health").ok().await;
        assert_eq!(health["drills"], json!(["db"]));
        assert_eq!(health["circuit_breakers"][0]["drill"], true);
    })
    .await;
}
