//! Controls that say who and why, end by themselves, and act only on the state that their sender saw.

use reqwest::RequestBuilder;
use resilience_core::State;
use serde_json::{Value, json};

use crate::support::{
    Ask, Server, TOKEN, breaker, configure, isolate, keyed_breaker, pass, still_clock,
};

fn send(server: &Server, path: &str, body: &Value) -> RequestBuilder {
    server.post(path).bearer_auth(TOKEN).json(body)
}

#[tokio::test(start_paused = true)]
async fn the_status_tells_who_holds_a_breaker_until_the_control_ends() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let (server, db) = (Server::start().await, breaker("db"));
    configure("circuit_breaker.db.mode = 'metrics_only'").unwrap();
    let order = json!({
        "name": "db", "action": "disable", "by": "ana", "reason": "noise", "duration_ms": 30_000
    });
    send(&server, "/control", &order).ok().await;
    pass(10).await;

    let stats = async || server.instance("circuit_breaker", "db").await["stats"].take();
    let holder = json!({
        "type": "control", "mode": "disabled", "by": "ana", "reason": "noise", "left_ms": 20_000,
        "outranked": "metrics_only",
    });
    assert_eq!(stats().await["holder"], holder);
    assert_eq!(stats().await["state_after_reset"], "metrics_only");
    let report = server.get("/status").ok().await;
    let control =
        json!({ "mode": "disabled", "by": "ana", "reason": "noise", "duration_ms": 30_000 });
    assert_eq!(report["recent_changes"].as_array().unwrap().last().unwrap()["control"], control);

    pass(20).await;
    assert_eq!(stats().await["holder"], json!({ "type": "setting", "mode": "metrics_only" }));
    assert_eq!(db.state(), State::MetricsOnly);
}

#[tokio::test(start_paused = true)]
async fn a_control_with_no_duration_holds_until_a_reset() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let (server, db) = (Server::start().await, breaker("db"));
    server.control("db", "disable").bearer_auth(TOKEN).ok().await;
    pass(2 * 3600).await;
    assert_eq!(db.state(), State::Disabled);
}

#[tokio::test]
async fn a_control_for_an_old_version_is_409_and_changes_nothing() {
    let _isolation = isolate();
    let (server, db) = (Server::start().await, breaker("db"));
    let version = server.instance("circuit_breaker", "db").await["stats"]["version"].take();
    let order = |action| json!({ "name": "db", "action": action, "version": version });
    send(&server, "/control", &order("force_open")).ok().await;
    assert!(send(&server, "/control", &order("reset")).refused(409).await.contains("forced open"));
    assert_eq!(db.state(), State::ForcedOpen);
}

#[tokio::test]
async fn a_control_with_a_key_acts_on_that_key_alone() {
    let _isolation = isolate();
    let (server, hosts) = (Server::start().await, keyed_breaker("hosts"));
    let order = json!({ "name": "hosts", "key": "eu", "action": "force_open" });
    assert_eq!(send(&server, "/control", &order).ok().await["to"], "forced_open");
    assert!(hosts.for_key("eu").try_acquire().is_err());
    assert!(hosts.for_key("us").try_acquire().is_ok());
}

#[tokio::test]
async fn an_attempt_is_applied_at_most_once_and_never_after_it_is_withdrawn() {
    let _isolation = isolate();
    let (server, db) = (Server::start().await, breaker("db"));
    let order = json!({ "name": "db", "action": "disable" });
    let withdraw = async |attempt| {
        let request = server.post(&format!("/withdraw?attempt={attempt}"));
        request.bearer_auth(TOKEN).ok().await["fate"].take()
    };
    server.post("/withdraw?attempt=1").refused(401).await;
    assert_eq!(withdraw(1).await, "not_applied");
    send(&server, "/control?attempt=1", &order).refused(409).await;
    assert_eq!(db.state(), State::Closed);

    let first = send(&server, "/control?attempt=2", &order).ok().await;
    db.reset();
    assert_eq!(send(&server, "/control?attempt=2", &order).ok().await, first);
    assert_eq!((withdraw(2).await, db.state()), (json!("applied"), State::Closed));
}
