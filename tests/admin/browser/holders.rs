//! The `mode` setting beside the controls, and where settings come from.

use std::process::Command;

use resilience_core::{Config, State, registry};

use super::driver::{OPENED, at_both_sizes};
use super::proxy::Proxy;
use crate::support::{Server, admin, breaker, configure, isolate};

const BADGE: &str = "#list > details[open] .badge";
const MODE: &str = "circuit_breaker.db.mode = 'metrics_only'";
const OUTRANKED: &str = "That outranks mode = \"metrics_only\" in the settings file, \
    so Reset makes it metrics only.";

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_control_after_a_mode_is_named_as_the_holder_and_reset_promises_the_mode() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        configure(MODE).unwrap();
        browser.visit(&server).await;
        browser.unlock().await;
        browser.open_first_row().await;
        browser.see(OPENED, "Held by mode = \"metrics_only\" in the settings file.").await;

        browser.choose("force_open").await;
        browser.confirm().await;
        browser.see(OPENED, "Held by an operator").await;
        browser.see(OPENED, OUTRANKED).await;

        browser.choose("reset").await;
        browser.see("#confirm-text", "It will not close").await;
        browser.see("#confirm-text", "makes it metrics only").await;
        browser.confirm().await;
        browser.see(OPENED, "Held by mode").await;
        assert_eq!(db.state(), State::MetricsOnly);
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_mode_after_a_control_is_shown_as_outranked_and_voids_an_open_confirmation() {
    at_both_sizes(async |browser| {
        let (server, db) = (Server::start().await, breaker("db"));
        db.force_open();
        browser.visit(&server).await;
        browser.unlock().await;
        browser.open_first_row().await;
        browser.choose("reset").await;
        browser.see("#confirm-text", "It will close").await;

        configure(MODE).unwrap();
        browser.confirm().await;
        browser.see("#confirm-dialog .error", "mode setting has changed").await;
        browser.click("#confirm-dialog .cancel").await;
        browser.see(OPENED, OUTRANKED).await;
        browser.see(OPENED, "Held by the service's code").await;
        browser.see(".settings s", "metrics_only").await;
        browser.see(".settings", "file; outranked by a control").await;
        assert_eq!(browser.text(BADGE).await, "✕Forced open");
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_restart_keeps_the_mode_and_forgets_the_control() {
    at_both_sizes(async |browser| {
        let (proxy, db) = (Proxy::start().await, breaker("db"));
        configure(MODE).unwrap();
        db.force_open();
        browser.visit(&proxy.server).await;
        browser.open_first_row().await;
        browser.see(OPENED, OUTRANKED).await;

        let _next_process = isolate();
        breaker("db");
        configure(MODE).unwrap();
        proxy.serve(admin().router());
        browser.see(BADGE, "Metrics only").await;
        browser.see(OPENED, "Held by mode = \"metrics_only\" in the settings file.").await;
        assert_eq!(browser.eval("$$('.settings s').length").await, 0);
    })
    .await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_default_from_the_environment_is_labelled_as_such() {
    const VARIABLE: &str = "RESILIENCE__DEFAULTS__CIRCUIT_BREAKER__PROBES";
    // Setting a variable is unsafe, so the test runs again in a process that has it.
    if std::env::var_os(VARIABLE).is_none() {
        let test = std::thread::current().name().unwrap().to_owned();
        let mut again = Command::new(std::env::current_exe().unwrap());
        let output =
            again.args(["--ignored", "--exact", &test]).env(VARIABLE, "8").output().unwrap();
        let output = String::from_utf8_lossy(&output.stdout);
        return assert!(output.contains("ok. 1 passed"), "{output}");
    }
    at_both_sizes(async |browser| {
        let file = "bulkhead.unsized.max = 1\ndefaults.circuit_breaker.failure_rate = 40";
        registry().configure(Config::from_toml(file).unwrap().with_env().unwrap()).unwrap();
        let server = Server::start().await;
        browser.visit(&server).await;
        browser.open_first_row().await;
        browser.see(".settings", "probes8environment, defaults").await;
        browser.see(".settings", "failure_rate40file, defaults").await;
    })
    .await;
}
