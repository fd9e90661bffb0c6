//! The event stream.

use std::time::Duration;

use reqwest::{RequestBuilder, Response};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::support::{
    Ask, HOSTILE, Server, TOKEN, admin, be_refused, breaker, fail_trial, isolate, keyed_breaker,
    pass, still_clock, trip,
};

struct Stream {
    response: Response,
    unread: Vec<u8>,
    last_id: String,
}

impl Stream {
    async fn open(request: RequestBuilder) -> Self {
        let response = request.response().await;
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let mut stream = Self { response, unread: Vec::new(), last_id: String::new() };
        assert_eq!(stream.next().await["type"], "connected");
        stream
    }

    async fn next(&mut self) -> Value {
        let next = timeout(Duration::from_secs(30), self.try_next()).await;
        next.expect("an event comes").expect("the stream is open")
    }

    async fn try_next(&mut self) -> Option<Value> {
        let mut data = None;
        loop {
            let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') else {
                self.unread.extend(self.response.chunk().await.unwrap()?);
                continue;
            };
            let line = String::from_utf8(self.unread.drain(..=end).collect()).unwrap();
            match line.trim_end().split_once(": ") {
                Some(("id", id)) => id.clone_into(&mut self.last_id),
                Some(("data", text)) => data = Some(serde_json::from_str(text).unwrap()),
                None if data.is_some() => return data,
                _ => {}
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn changes_come_one_by_one_and_refusals_as_counts() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let (server, db) = (Server::start().await, breaker(HOSTILE));
    breaker("before the stream").disable();
    let mut stream = Stream::open(server.get("/events")).await;
    trip(&db);
    be_refused(&db, 99);
    db.reset();
    pass(2).await;

    let opened = stream.next().await;
    assert_eq!([&opened["type"], &opened["name"]], ["state_changed", HOSTILE]);
    assert_eq!([&opened["to"], &opened["reason"]], ["open", "2 of 2 calls failed"]);
    assert_eq!(opened["cause"], "errors");
    let closed = stream.next().await;
    assert!(closed["to"] == "closed" && closed["cause"].is_null(), "{closed}");
    let refused = stream.next().await;
    assert_eq!([&refused["type"], &refused["name"]], ["refused", HOSTILE]);
    assert_eq!(refused["count"], 100);
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_refusals_is_counted_in_full_after_its_cause() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let (server, db) = (Server::start().await, breaker("db"));
    let mut stream = Stream::open(server.get("/events")).await;
    trip(&db);
    be_refused(&db, 5000);
    pass(2).await;

    assert_eq!(stream.next().await["to"], "open");
    assert_eq!(stream.next().await["count"], 5001);
    be_refused(&db, 7);
    pass(2).await;
    assert_eq!(stream.next().await["count"], 7);
}

#[tokio::test(start_paused = true)]
async fn a_storm_of_changes_is_cut_to_the_latest_with_a_notice() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let (server, hooks) = (Server::start().await, keyed_breaker("hooks"));
    let mut stream = Stream::open(server.get("/events").bearer_auth(TOKEN)).await;
    (0..250).for_each(|key| trip(&hooks.for_key(key)));
    pass(2).await;

    assert_eq!(stream.next().await, json!({ "type": "lagged", "missed": 50 }));
    assert_eq!(stream.next().await["key"], "50");
}

#[tokio::test(start_paused = true)]
async fn keys_are_streamed_only_with_the_token() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let (server, hooks) = (Server::start().await, keyed_breaker("hooks"));
    let mut reader = Stream::open(server.get("/events")).await;
    let mut operator = Stream::open(server.get("/events").bearer_auth(TOKEN)).await;
    trip(&hooks.for_key("private.example"));
    pass(2).await;

    assert_eq!(operator.next().await["key"], "private.example");
    for kind in ["state_changed", "refused"] {
        let event = reader.next().await;
        assert_eq!(event["type"], kind);
        assert!(!event.to_string().contains("private.example"), "{event}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_resumes_with_the_changes_that_it_missed() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let (server, db) = (Server::start().await, breaker("db"));
    let resume = |id: &str| Stream::open(server.get("/events").header("last-event-id", id));
    db.disable();
    let last_id = Stream::open(server.get("/events")).await.last_id;
    db.force_open();

    let (mut resumed, mut too_late) = (resume(&last_id).await, resume("1").await);
    pass(2).await;
    assert_eq!(resumed.next().await["to"], "forced_open");
    assert_eq!(too_late.next().await["type"], "lagged");
    assert_eq!(too_late.next().await["to"], "disabled");
}

#[tokio::test(start_paused = true)]
async fn by_default_a_stream_holds_up_shutdown_for_twenty_seconds_at_most() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let server = Server::start().await;
    let mut stream = Stream::open(server.get("/events")).await;
    let shutdown = server.shut_down();
    pass(19).await;
    assert!(!shutdown.is_finished());
    pass(1).await;

    tokio::time::resume();
    assert_eq!(timeout(Duration::from_secs(30), stream.try_next()).await, Ok(None));
    shutdown.await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn with_a_shutdown_signal_a_stream_lasts_until_then() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let (signal, signalled) = oneshot::channel();
    let admin = admin().shutdown_on(async { signalled.await.unwrap() });
    let server = Server::of(admin.router()).await;
    let mut stream = Stream::open(server.get("/events")).await;
    pass(60).await;
    breaker("db").force_open();
    pass(2).await;
    assert_eq!(stream.next().await["to"], "forced_open");

    signal.send(()).unwrap();
    tokio::time::resume();
    timeout(Duration::from_secs(30), server.shut_down()).await.unwrap().unwrap();
    assert_eq!(stream.try_next().await, None);
}

#[tokio::test(start_paused = true)]
async fn a_client_resumes_with_every_trial_though_the_status_keeps_only_the_latest() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let (server, db) = (Server::start().await, breaker("db"));
    trip(&db);
    fail_trial(&db).await;
    let last_id = Stream::open(server.get("/events")).await.last_id;
    fail_trial(&db).await;
    fail_trial(&db).await;

    let mut resumed = Stream::open(server.get("/events").header("last-event-id", last_id)).await;
    pass(2).await;
    for state in ["half_open", "open", "half_open", "open"] {
        assert_eq!(resumed.next().await["to"], state);
    }
    assert_eq!(server.get("/status").ok().await["recent_changes"].as_array().unwrap().len(), 3);
}
