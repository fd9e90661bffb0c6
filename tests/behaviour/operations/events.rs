//! What subscribers and the log are told.

use std::fs;
use std::sync::{Arc, Mutex};

use resilience_core::State::{self, Closed, Open};
use resilience_core::UnavailableKind::CircuitOpen;
use resilience_core::{
    CircuitBreaker, EventKind, PolicyKind, circuit_breaker, fallback, registry, retry, timeout,
};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::support::*;

#[circuit_breaker(name = "events", window = 2, probes = 1)]
async fn call(reply: Reply) -> Result {
    answer(reply).await
}

/// Sends this thread's log to `subscriber`.
///
/// With only one subscriber alive, `tracing` asks whichever thread first reaches a log statement
/// whether it is wanted, and remembers that for all. A second one makes it ask them all.
fn log_to(subscriber: impl tracing::Subscriber + Send + Sync) -> impl Sized {
    let second = tracing::Dispatch::new(tracing_subscriber::registry());
    (tracing::subscriber::set_default(subscriber), second)
}

#[tokio::test(start_paused = true)]
async fn each_state_change_is_announced_once_with_its_reason() {
    let _test = Test::begin();
    let mut events = registry().subscribe();
    play("SF", call).await;
    wait(30 * SECOND).await;
    play("SSS", call).await;
    breaker("events").force_open();
    breaker("events").force_open();
    let events = drain(&mut events);
    assert!(events.iter().all(|e| (e.policy, e.name) == (PolicyKind::CircuitBreaker, "events")));
    assert_eq!(
        events.into_iter().map(|event| event.kind.to_string()).collect::<Vec<_>>(),
        [
            "closed -> open: 1 of 2 calls failed",
            "open -> half_open: the cooldown ended",
            "half_open -> closed: the probes passed",
            "closed -> forced_open: set by hand",
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn refusals_retries_and_fallbacks_reach_every_subscriber_in_order() {
    #[retry(attempts = 2, jitter = 0, idempotent)]
    #[timeout("1s")]
    #[fallback(value = 0)]
    async fn hang() -> Result {
        answer(HANG).await
    }
    let _test = Test::begin();
    let subscribers = [registry().subscribe(), registry().subscribe()];
    hang().await.unwrap();
    for mut events in subscribers {
        assert_eq!(
            drain(&mut events)
                .into_iter()
                .map(|e| format!("{}: {}", e.policy, e.kind))
                .collect::<Vec<_>>(),
            [
                "timeout: a call timed out",
                "retry: attempt 1 failed; retrying in 100ms",
                "timeout: a call timed out",
                "retry: attempt 2 failed; giving up: no attempt is left",
                "fallback: served the `value` fallback",
            ]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_waiting_subscriber_is_woken_and_told_the_key() {
    let _test = Test::begin();
    let hosts = CircuitBreaker::builder("events.hosts").window(1).keyed().register().unwrap();
    let mut events = registry().subscribe();
    let subscriber = start(async move { events.recv().await }).await;
    hosts.for_key("a").try_acquire().unwrap().failure();
    assert_eq!(subscriber.await.unwrap().unwrap().key.as_deref(), Some("a"));
}

#[test]
fn a_setting_change_is_announced() {
    let _test = Test::begin();
    CircuitBreaker::builder("events.late").register().unwrap();
    let mut events = registry().subscribe();
    CircuitBreaker::builder("events.late").probes(5).register().unwrap();
    let kinds: Vec<_> = drain(&mut events).into_iter().map(|event| event.kind).collect();
    assert!(matches!(kinds[..], [EventKind::SettingChanged { setting: "probes", .. }]));
    assert_eq!(kinds[0].to_string(), "probes: 3 -> 5");
}

#[tokio::test(start_paused = true)]
async fn a_slow_subscriber_loses_events_and_is_told_how_many() {
    let test = Test::begin();
    let mut events = registry().subscribe();
    play("FF", call).await;
    for _ in 0..2000 {
        assert_eq!(refusal(call(OK).await), CircuitOpen);
    }
    assert_eq!(test.now(), 0);
    assert_eq!(events.recv().await.unwrap_err().missed, 2001 - 1024);
    assert_eq!(drain(&mut events).len(), 1024);
    let cause = registry().snapshot().recent_changes[0].kind.to_string();
    assert_eq!(cause, "closed -> open: 2 of 2 calls failed", "the snapshot keeps the cause");
}

#[tokio::test(start_paused = true)]
async fn state_changes_are_logged_and_an_open_breakers_refusals_do_not_flood_the_log() {
    let _test = Test::begin();
    let file = tempfile::NamedTempFile::new().unwrap();
    let format = tracing_subscriber::fmt().with_ansi(false).without_time();
    let _log = log_to(format.with_writer(Arc::new(file.reopen().unwrap())).finish());
    play("FF", call).await;
    for _ in 0..100 {
        assert_eq!(refusal(call(OK).await), CircuitOpen);
    }
    wait(30 * SECOND).await;
    play("S", call).await;
    let fields = r#"policy="circuit_breaker" name="events""#;
    assert_eq!(
        fs::read_to_string(file).unwrap().lines().map(str::trim).collect::<Vec<_>>(),
        [
            format!(
                "WARN resilience: closed -> open: 2 of 2 calls failed {fields} cause=\"errors\" \
                 error=\"down\""
            ),
            format!("INFO resilience: open -> half_open: the cooldown ended {fields}"),
            format!("INFO resilience: half_open -> closed: the probes passed {fields}"),
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_log_handler_can_read_the_breaker_and_call_through_it() {
    struct Handler(Arc<Mutex<Vec<(State, bool)>>>);
    impl<S: tracing::Subscriber> Layer<S> for Handler {
        fn on_event(&self, _: &tracing::Event<'_>, _: Context<'_, S>) {
            let breaker = breaker("events");
            let seen = (breaker.snapshot().state, breaker.try_acquire().is_ok());
            self.0.lock().unwrap().push(seen);
        }
    }
    let _test = Test::begin();
    let seen = Arc::default();
    let _log = log_to(tracing_subscriber::registry().with(Handler(Arc::clone(&seen))));
    play("FF", call).await;
    breaker("events").reset();
    assert_eq!(*seen.lock().unwrap(), [(Open, false), (Closed, true)]);
}
