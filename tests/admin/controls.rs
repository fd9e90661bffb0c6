//! The token, and setting a breaker by hand.

use std::fs::File;
use std::io::{Read, Seek};
use std::sync::Arc;

use resilience_core::admin::{Admin, InvalidToken};
use resilience_core::{State, registry};
use serde_json::json;
use tracing::Dispatch;
use tracing::subscriber::DefaultGuard;

use crate::support::{Ask, HOSTILE, Server, TOKEN, admin, breaker, isolate, pass, still_clock};

#[tokio::test]
async fn each_control_sets_its_state_whatever_the_name() {
    let _isolation = isolate();
    let server = Server::start().await;
    for name in ["db", "..", "shop::Client<T>::charge", HOSTILE] {
        let breaker = breaker(name);
        for (action, state) in [
            ("force_open", State::ForcedOpen),
            ("disable", State::Disabled),
            ("metrics_only", State::MetricsOnly),
            ("reset", State::Closed),
        ] {
            let from = breaker.state().as_str();
            let answer = server.control(name, action).bearer_auth(TOKEN).ok().await;
            assert_eq!(answer, json!({ "name": name, "from": from, "to": state.as_str() }));
            assert_eq!(breaker.state(), state);
        }
    }
}

#[tokio::test]
async fn a_missing_or_wrong_token_is_401_and_changes_nothing() {
    let _isolation = isolate();
    let (server, db) = (Server::start().await, breaker("db"));
    let response = server.control("db", "force_open").response().await;
    assert_eq!(response.status(), 401);
    assert_eq!(response.headers()["www-authenticate"], r#"Bearer realm="resilience""#);
    let response = server.control("db", "force_open").bearer_auth("wrong").response().await;
    assert_eq!(
        response.headers()["www-authenticate"],
        r#"Bearer realm="resilience", error="invalid_token", error_description="the token is wrong""#
    );

    for wrong in ["", "correct", "correct horse battery", "Correct Horse"] {
        for name in ["db", "unknown"] {
            server.control(name, "force_open").bearer_auth(wrong).refused(401).await;
        }
        for path in ["/status", "/events", "/keys"] {
            server.get(path).bearer_auth(wrong).refused(401).await;
        }
    }
    for not_bearer in [TOKEN.to_owned(), format!("Basic {TOKEN}")] {
        server.control("db", "force_open").header("authorization", not_bearer).refused(401).await;
    }
    assert_eq!(server.get("/control").bearer_auth(TOKEN).code().await, 405);
    assert_eq!(db.state(), State::Closed);
}

#[tokio::test]
async fn credentials_for_a_proxy_do_not_get_in_the_way_of_reading() {
    let _isolation = isolate();
    let server = Server::start().await;
    server.get("/status").basic_auth("on-call", Some("secret")).ok().await;
    server.get("/health").bearer_auth("the monitor's own").ok().await;
}

#[tokio::test]
async fn without_a_token_the_controls_say_that_they_are_off() {
    let _isolation = isolate();
    let (server, db) = (Server::of(Admin::new(registry()).router()).await, breaker("db"));
    for request in [
        server.control("db", "force_open"),
        server.control("db", "force_open").bearer_auth(""),
        server.get("/keys?policy=circuit_breaker&name=db"),
    ] {
        assert!(request.refused(404).await.contains("no admin token"));
    }
    assert_eq!(server.get("/status").bearer_auth("any").ok().await["has_controls"], false);
    assert_eq!(db.state(), State::Closed);
}

#[test]
fn a_token_that_is_blank_or_cannot_be_sent_is_refused() {
    let _isolation = isolate();
    let refusal = |token| Admin::new(registry()).token(token).unwrap_err();
    for blank in ["", " ", "\t\r\n", "\u{a0}"] {
        assert_eq!(refusal(blank), InvalidToken::Blank);
    }
    for unsendable in ["two\nlines", "pässword"] {
        assert_eq!(refusal(unsendable), InvalidToken::NotPrintableAscii);
    }
    assert!(!format!("{:?}", admin()).contains(TOKEN));
}

#[tokio::test]
async fn a_token_from_a_file_works_despite_its_newline() {
    let _isolation = isolate();
    breaker("db");
    let server = Server::of(Admin::new(registry()).token("secret\n").unwrap().router()).await;
    server.control("db", "reset").header("authorization", "bearer secret").ok().await;
}

#[tokio::test]
async fn an_unknown_name_is_404_and_creates_nothing() {
    let _isolation = isolate();
    let server = Server::start().await;
    let error = server.control("typo", "force_open").bearer_auth(TOKEN).refused(404).await;
    assert_eq!(error, "no circuit_breaker is named `typo`");
    assert!(registry().circuit_breaker("typo").is_none());
}

#[tokio::test]
async fn a_bad_command_is_refused_with_its_cause() {
    let _isolation = isolate();
    let (server, db) = (Server::start().await, breaker("db"));
    let send = |body: &str| server.post("/control").bearer_auth(TOKEN).body(body.to_owned());
    for (body, cause) in [
        (r#"{"name": "db", "action": "open"}"#, "force_open"),
        (r#"{"action": "disable"}"#, "missing field `name`"),
        (r#"{"name": "db", "action": "disable", "keys": "eu"}"#, "unknown field `keys`"),
        (r#"{"name": "db", "action": "disable", "key": "eu"}"#, "`db` has no keys"),
        (r#"{"name": "db", "action": "disable", "duration_ms": 0}"#, "nonzero"),
        (r#"{"name": "db", "action": "reset", "duration_ms": 5}"#, "a reset does not last"),
        ("name=db", "expected {"),
    ] {
        let error = send(body).refused(400).await;
        assert!(error.contains(cause), "{error}");
    }
    assert!(send(&" ".repeat(65 * 1024)).refused(413).await.contains("65536 bytes"));
    assert_eq!(db.state(), State::Closed);

    send(r#"{"name": "db", "action": "disable"}"#).ok().await;
}

#[tokio::test]
async fn a_wrong_method_is_refused_with_its_cause() {
    let _isolation = isolate();
    let server = Server::start().await;
    assert!(server.get("/control").refused(405).await.contains("GET"));
    assert!(server.post("/status").refused(405).await.contains("POST"));
    assert_eq!(server.get("/control").response().await.headers()["allow"], "POST");
}

/// What this thread logs.
struct Log {
    file: Arc<File>,
    _logging: (Dispatch, DefaultGuard),
}

impl Log {
    fn capture() -> Self {
        let file = Arc::new(tempfile::tempfile().unwrap());
        let subscriber = tracing_subscriber::fmt().with_ansi(false).with_writer(Arc::clone(&file));
        // With a single subscriber, `tracing` lets whichever thread logs first decide for all.
        let second = Dispatch::new(tracing_subscriber::registry());
        Self { file, _logging: (second, tracing::subscriber::set_default(subscriber.finish())) }
    }

    fn text(&self) -> String {
        let mut text = String::new();
        (&*self.file).rewind().unwrap();
        (&*self.file).read_to_string(&mut text).unwrap();
        text
    }
}

#[tokio::test(start_paused = true)]
async fn a_wrong_token_is_logged_on_every_route_but_cannot_flood_the_log() {
    let (_isolation, _clock, log) = (isolate(), still_clock(), Log::capture());
    let server = Server::start().await;
    server.get("/status").ok().await;
    let paths = ["/status", "/events", "/keys"];
    for path in paths.iter().cycle().take(25) {
        server.get(path).bearer_auth("a near miss").refused(401).await;
    }
    pass(60).await;
    server.control("db", "reset").refused(401).await;

    let text = log.text();
    let lines: Vec<_> = text.lines().collect();
    assert_eq!(lines.len(), 11, "{text}");
    for (line, path) in lines.iter().zip(paths) {
        for part in ["WARN", "the token is wrong", path, "peer=127.0.0.1:"] {
            assert!(line.contains(part), "{line}");
        }
    }
    assert!(lines[10].contains("/control") && lines[10].contains("suppressed=15"), "{text}");
    assert!(!text.contains("a near miss"));
}

#[tokio::test]
async fn each_use_is_logged_on_one_line_without_the_token() {
    let _isolation = isolate();
    let log = Log::capture();
    let server = Server::start().await;
    breaker("two\nlines");

    server.control("two\nlines", "reset").bearer_auth(TOKEN).ok().await;
    server.control("two\nlines", "reset").bearer_auth("a near miss").refused(401).await;

    let text = log.text();
    let [changed, used, refused] = text.lines().collect::<Vec<_>>()[..] else { panic!("{text}") };
    for part in ["WARN", r#"name="two\nlines""#, r#"action="reset""#, "peer=127.0.0.1:"] {
        assert!(used.contains(part), "{used}");
    }
    assert!(changed.contains(r#"who="an operator""#), "{changed}");
    assert!(refused.contains("the token is wrong"), "{refused}");
    assert!(!text.contains(TOKEN) && !text.contains("a near miss"));
}
