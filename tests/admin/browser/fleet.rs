//! The page of a replica. A real server keeps real time, so time is not paused here.

use resilience_core::{Fleet, State, registry};

use super::driver::{OPENED, at_both_sizes};
use super::store;
use crate::support::{HOSTILE, Server, breaker, isolate};

#[tokio::test]
#[ignore = "needs Chromium and redis-server"]
async fn the_page_shows_the_fleet_and_a_control_goes_as_far_as_was_chosen() {
    at_both_sizes(async |browser| {
        let mut store = store::Server::start();
        let fleet = |name| Fleet::new(&store.url(), "shop").unwrap().replica_name(name);
        let (other, there) = {
            let _isolation = isolate();
            (registry(), breaker("db"))
        };
        let (server, here) = (Server::start().await, breaker("db"));
        other.join(fleet(HOSTILE)).await;
        registry().join(fleet("web-1")).await;

        browser.visit(&server).await;
        browser.see("#fleet", "Fleet shop: 2 replicas").await;
        browser.see("#fleet", "web-1 this one").await;
        browser.see("#fleet", HOSTILE).await;
        browser.unlock().await;
        browser.see("#fleet", &store.address.to_string()).await;

        browser.open_first_row().await;
        browser.choose("force_open").await;
        browser.confirm().await;
        browser.see("#notice", "db was set to forced open in the whole fleet.").await;
        browser.see(OPENED, "The control holds in the whole fleet.").await;
        browser.see(OPENED, "Replicas: 2 forced open.").await;

        browser.choose("disable").await;
        browser.see("[name=reach]", "This replica only").await;
        browser.eval("$('[name=reach]').value = 'This replica only'").await;
        browser.confirm().await;
        browser.see(OPENED, "The control holds on this replica only.").await;
        browser.see(".replicas", "Disabled: web-1 (this one)").await;
        browser.see(".replicas", &format!("Forced open: {HOSTILE}")).await;
        browser.assert_tidy().await;

        store.kill();
        browser.see("#verdict", "Cut off from the fleet").await;
        browser.see("#verdict pre", "refused").await;
        browser.choose("reset").await;
        browser.confirm().await;
        browser.see("#confirm-dialog .error", "nothing was done").await;
        assert_eq!((here.state(), there.state()), (State::Disabled, State::ForcedOpen));

        browser.click("#confirm-dialog .cancel").await;
        browser.click("#lock").await;
        browser.see("#verdict", "Unlock the page to see why.").await;
        assert_eq!(browser.text("#verdict pre").await, "");
    })
    .await;
}
