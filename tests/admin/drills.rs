//! Drills, over HTTP.

use resilience_core::admin::Admin;
use resilience_core::registry;
use serde_json::{Value, json};

use crate::support::{Ask, Server, TOKEN, breaker, isolate, pass, still_clock};

#[tokio::test(start_paused = true)]
async fn a_drill_is_in_the_status_from_its_start_until_it_is_stopped() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let (server, _db) = (Server::start().await, breaker("db"));
    let send =
        async |order: Value| server.post("/drill").bearer_auth(TOKEN).json(&order).ok().await;
    let drill = async || server.instance("circuit_breaker", "db").await["stats"]["drill"].take();

    let start =
        json!({ "name": "db", "action": "start", "percent": 25, "wait_ms": 2000, "by": "ana" });
    assert_eq!(send(start).await, json!({ "name": "db", "drill": "25% of calls wait 2s" }));
    pass(10).await;
    let running =
        json!({ "percent": 25, "wait_ms": 2000, "left_ms": 290_000, "by": "ana", "reason": null });
    assert_eq!(drill().await, running);

    send(json!({ "name": "db", "action": "stop" })).await;
    assert_eq!(drill().await, Value::Null);
}

#[tokio::test]
async fn a_drill_without_the_token_or_out_of_range_is_refused() {
    let _isolation = isolate();
    let (server, db) = (Server::start().await, breaker("db"));
    let start = |field: &str, value: Value| {
        let mut order = json!({ "name": "db", "action": "start", "percent": 50 });
        order[field] = value;
        order
    };
    let valid = start("percent", json!(50));
    server.post("/drill").json(&valid).refused(401).await;
    let read_only = Server::of(Admin::new(registry()).router()).await;
    read_only.post("/drill").bearer_auth(TOKEN).json(&valid).refused(404).await;

    for (order, status, cause) in [
        (start("percent", json!(101)), 400, "1 to 100"),
        (start("duration_ms", json!(3_600_001)), 400, "at most an hour"),
        (start("duration_ms", json!(u64::MAX)), 400, "at most an hour"),
        (start("wait_ms", json!(0)), 400, "at least a millisecond"),
        (start("key", json!("eu")), 400, "`db` has no keys"),
        (start("keys", json!("eu")), 400, "unknown field `keys`"),
        (start("name", json!("typo")), 404, "`typo`"),
    ] {
        let error = server.post("/drill").bearer_auth(TOKEN).json(&order).refused(status).await;
        assert!(error.contains(cause), "{error}");
    }
    assert!(db.snapshot().drill.is_none());
}
