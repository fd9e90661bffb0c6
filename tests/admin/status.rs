//! Status, health and metrics.

use std::io;
use std::time::Duration;

use resilience_core::{
    Bulkhead, CircuitBreaker, State, bulkhead, circuit_breaker, failover, fallback, rate_limit,
    retry, testing, timeout,
};
use serde_json::json;

use crate::support::{
    Ask, HOSTILE, Server, breaker, configure, fail_trial, give_up, hang_until, isolate, pass,
    ramping, still_clock, trip, unsized_call,
};

#[fallback(value = 0)]
#[retry(name = "quote", attempts = 2, delay = "0s", idempotent)]
#[circuit_breaker(name = "quote", window = 4, cooldown = "1m")]
#[rate_limit(name = "quote", rate = 100, per = "1h")]
#[bulkhead(name = "quote", max = 5)]
#[timeout(name = "quote", after = "2s")]
async fn quote() -> io::Result<u32> {
    Err(io::Error::other("down"))
}

#[tokio::test]
async fn status_lists_every_policy_with_its_traffic() {
    let _isolation = isolate();
    let server = Server::start().await;
    for _ in 0..3 {
        assert_eq!(quote().await.unwrap(), 0);
    }
    for (policy, name, stat, value, [calls, failed, intervened]) in [
        ("fallback", "admin::status::quote", "served_value", 3, [3, 0, 3]),
        ("retry", "quote", "retries", 2, [3, 3, 0]),
        ("circuit_breaker", "quote", "rejected", 1, [5, 4, 1]),
        ("rate_limit", "quote", "available", 96, [4, 0, 0]),
        ("bulkhead", "quote", "available", 5, [4, 0, 0]),
        ("timeout", "quote", "failures", 4, [4, 0, 0]),
    ] {
        let instance = server.instance(policy, name).await;
        assert_eq!(instance["stats"][stat], value, "{instance}");
        assert_eq!(instance["functions"], json!(["admin::status::quote"]));
        let traffic =
            json!({ "calls": calls, "failed": failed, "intervened": intervened, "dropped": 0 });
        assert_eq!(instance["last_minute"], traffic, "{policy}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_open_breaker_tells_since_when_why_and_for_how_long() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let server = Server::start().await;
    trip(&breaker(HOSTILE));
    pass(12).await;

    let stats = &server.instance("circuit_breaker", HOSTILE).await["stats"];
    assert_eq!(stats["state"], "open");
    assert_eq!(stats["reason"], "2 of 2 calls failed");
    assert_eq!(stats["failure_rate"], 100.0);
    assert_eq!(stats["since_ms"], 12_000);
    assert_eq!(stats["cooldown_left_ms"], 18_000);

    let change = &server.get("/status").ok().await["recent_changes"][0];
    assert_eq!([&change["name"], &change["from"], &change["to"]], [HOSTILE, "closed", "open"]);
}

#[tokio::test]
async fn status_shows_effective_settings_and_a_refused_change() {
    let _isolation = isolate();
    let server = Server::start().await;
    configure("circuit_breaker.quote.failure_rate = 40").unwrap();
    configure("circuit_breaker.qoute.failure_rate = 30").unwrap_err();

    let instance = server.instance("circuit_breaker", "quote").await;
    assert_eq!(instance["settings"]["failure_rate"], 40);
    assert_eq!(instance["settings"]["cooldown"], "1m");
    assert_eq!(instance["settings"]["probes"], 3);
    assert_eq!(instance["sources"]["failure_rate"], "table");
    assert_eq!(instance["sources"]["cooldown"], "attribute");
    assert_eq!(instance["sources"].get("probes"), None);

    let status = server.get("/status").ok().await;
    assert!(status["config_error"].as_str().unwrap().contains("qoute"));
    let change = &status["recent_changes"][0];
    assert_eq!([&change["type"], &change["setting"]], ["setting_changed", "failure_rate"]);
    assert_eq!([&change["from"], &change["to"]], [50, 40]);
}

#[tokio::test(start_paused = true)]
async fn health_is_degraded_but_200_until_the_breaker_closes() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let server = Server::start().await;
    let health = async || server.get("/health").ok().await;
    let mail = breaker("mail");
    let cooldown = Duration::from_secs(5);
    let payment = CircuitBreaker::builder("payment").cooldown(cooldown).critical();
    let payment = payment.register().unwrap();
    assert_eq!(health().await["status"], "ok");

    mail.force_open();
    assert_eq!(health().await["status"], "degraded");
    assert_eq!(health().await["critical"], false);

    mail.reset();
    trip(&payment);
    pass(6).await;
    let expected = json!({
        "status": "degraded",
        "critical": true,
        "declaration_errors": 0,
        "drills": [],
        "circuit_breakers": [{
            "drill": false,
            "name": "payment",
            "state": "half_open",
            "critical": true,
            "reason": "20 of 20 calls failed",
            "failed_trial": null,
            "since_ms": 6000,
        }],
    });
    assert_eq!(health().await, expected);

    payment.reset();
    assert_eq!(health().await["status"], "ok");
}

#[tokio::test]
async fn a_declaration_error_is_shown_and_degrades_health_until_it_is_mended() {
    let _isolation = testing::isolate();
    let server = Server::start().await;
    let status = server.get("/status").ok().await;
    assert!(status["declaration_errors"][0].as_str().unwrap().contains("`unsized`"));
    assert_eq!(server.get("/health").ok().await["status"], "degraded");

    configure("").unwrap();
    unsized_call().await.unwrap();
    assert_eq!(server.get("/health").ok().await["status"], "ok");
}

#[tokio::test]
async fn metrics_are_served_for_prometheus() {
    let _isolation = isolate();
    let server = Server::start().await;
    let _permit = Bulkhead::builder("exports").max(3).register().unwrap().try_acquire().unwrap();

    let response = server.get("/metrics").response().await;
    let content_type = response.headers()["content-type"].to_str().unwrap();
    assert!(content_type.starts_with("application/openmetrics-text"));
    let text = response.text().await.unwrap();
    assert!(text.contains("resilience_bulkhead_concurrent_calls{name=\"exports\"} 1\n"), "{text}");
    assert!(text.ends_with("# EOF\n"));
}

#[retry(name = "lookup", ignore = |error| error.kind() == io::ErrorKind::NotFound, idempotent)]
#[timeout(name = "lookup", after = "2s")]
async fn lookup() -> io::Result<()> {
    Err(io::ErrorKind::NotFound.into())
}

#[tokio::test]
async fn ignored_errors_are_calls_that_passed() {
    let _isolation = isolate();
    let server = Server::start().await;
    lookup().await.unwrap_err();
    for policy in ["retry", "timeout"] {
        let instance = server.instance(policy, "lookup").await;
        let traffic = &instance["last_minute"];
        assert_eq!([&traffic["calls"], &traffic["failed"]], [1, 0], "{policy}");
        assert_eq!(instance["stats"]["ignored"], 1, "{policy}");
    }
}

#[tokio::test(start_paused = true)]
async fn dropped_calls_are_counted_for_a_minute() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let server = Server::start().await;
    give_up(&breaker("db"), 3);
    for (seconds, calls) in [(10, 3), (55, 0)] {
        pass(seconds).await;
        let traffic = &server.instance("circuit_breaker", "db").await["last_minute"];
        assert_eq!([&traffic["calls"], &traffic["dropped"]], [calls, calls]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_trial_is_told_beside_the_cause_of_the_outage() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let (server, db) = (Server::start().await, breaker("db"));
    trip(&db);
    fail_trial(&db).await;

    let stats = &server.instance("circuit_breaker", "db").await["stats"];
    let health = &server.get("/health").ok().await["circuit_breakers"][0];
    for told in [stats, health] {
        assert_eq!(told["reason"], "2 of 2 calls failed");
        assert_eq!(told["failed_trial"], "3 of 3 calls failed");
    }
}

#[tokio::test(start_paused = true)]
async fn a_failover_says_whether_a_later_target_answers() {
    #[failover(name = "providers", over = healthy, as = is_healthy)]
    async fn call(healthy: &[bool]) -> io::Result<()> {
        is_healthy.then_some(()).ok_or_else(|| io::Error::other("down"))
    }
    let (_isolation, _clock) = (isolate(), still_clock());
    let server = Server::start().await;
    for (healthy, calls, word) in [([false, true], 2, "Failing over"), ([false; 2], 5, "No answer")]
    {
        for _ in 0..calls {
            let _ = call(&healthy).await;
            pass(1).await;
        }
        let view = server.get("/view").ok().await;
        assert!(view.to_string().contains(&format!("\"word\":\"{word}\"")), "{view}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_opening_for_silence_says_so() {
    let _isolation = isolate();
    hang_until(&breaker("db"), State::Open).await;
    let (_clock, server) = (still_clock(), Server::start().await);

    let stats = &server.instance("circuit_breaker", "db").await["stats"];
    assert!(stats["reason"].as_str().unwrap().starts_with("silence"), "{stats}");
    assert_eq!([&stats["opened_by_silence"], &stats["opened_by_errors"]], [1, 0]);
    let changes = &server.get("/status").ok().await["recent_changes"];
    assert_eq!([&changes[0]["to"], &changes[0]["cause"]], ["half_open", "silence"]);
    assert_eq!([&changes[1]["to"], &changes[1]["cause"]], ["open", "silence"]);
}

#[tokio::test(start_paused = true)]
async fn a_ramp_is_told_while_the_state_reads_closed_and_health_is_ok() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let (server, _db) = (Server::start().await, ramping("db").await);

    let db = server.instance("circuit_breaker", "db").await;
    assert_eq!([&db["stats"]["state"], &db["own_limit"]["word"]], ["closed", "Slow start"]);
    assert_eq!([&db["stats"]["ramp_limit"], &db["own_limit"]["calls"]], [6, 6]);
    assert_eq!(server.get("/health").ok().await["status"], "ok");

    pass(30).await;
    let db = server.instance("circuit_breaker", "db").await;
    assert!(db["own_limit"].is_null() && db["stats"]["ramp_limit"].is_null(), "{db}");
}
