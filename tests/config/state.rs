//! What a change of settings leaves alone.

use resilience_core::{
    Bulkhead, EventKind, RateLimit, State, UnavailableKind, registry, testing::isolate,
};
use tokio::time::{Instant, advance};

use crate::{Error, charge, configure, payment, quote, seconds};

async fn fail(times: u32) {
    for _ in 0..times {
        assert_eq!(charge(false).await, Err(Error::Down));
    }
}

#[tokio::test(start_paused = true)]
async fn an_open_breaker_keeps_its_deadline_counters_and_subscribers() {
    let _isolation = isolate();
    configure("circuit_breaker.payment.cooldown = '30s'");
    let mut events = registry().subscribe();
    fail(10).await;
    advance(seconds(10)).await;
    configure("[circuit_breaker.payment]\nfailure_rate = 90\ncooldown = '1s'\nprobes = 1");
    let snapshot = payment().snapshot();
    assert_eq!((snapshot.cooldown_left, snapshot.failures), (Some(seconds(20)), 10));

    advance(seconds(20)).await;
    fail(1).await;
    let snapshot = payment().snapshot();
    assert_eq!((snapshot.cooldown_left, snapshot.failures), (Some(seconds(1)), 11));
    let states: Vec<_> = std::iter::from_fn(|| events.try_recv().unwrap())
        .filter_map(|event| match event.kind {
            EventKind::StateChanged { to, .. } => Some(to),
            _ => None,
        })
        .collect();
    assert_eq!(states, [State::Open, State::HalfOpen, State::Open]);
}

#[tokio::test(start_paused = true)]
async fn only_a_changed_window_starts_empty() {
    let _isolation = isolate();
    fail(4).await;
    configure("circuit_breaker.payment.failure_rate = 90");
    assert_eq!(payment().snapshot().window_failures, 4);
    configure("circuit_breaker.payment.window = 3");
    assert_eq!((payment().snapshot().window_calls, payment().snapshot().failures), (0, 4));
    fail(3).await;
    assert_eq!(payment().state(), State::Open);
}

#[tokio::test]
async fn a_mode_lasts_while_it_is_in_the_configuration() {
    let _isolation = isolate();
    configure("circuit_breaker.payment.mode = 'forced_open'");
    assert!(matches!(charge(true).await, Err(Error::Unavailable(_))));
    configure("circuit_breaker.payment.mode = 'metrics_only'");
    fail(30).await;
    assert_eq!(payment().state(), State::MetricsOnly);
    configure("");
    assert_eq!(payment().state(), State::Closed);
}

#[test]
fn a_state_set_by_hand_outranks_a_mode_and_reset_returns_to_that() {
    let _isolation = isolate();
    payment().force_open();
    for text in ["circuit_breaker.payment.probes = 1", "circuit_breaker.payment.mode = 'disabled'"]
    {
        configure(text);
        assert_eq!(payment().state(), State::ForcedOpen);
    }
    payment().reset();
    assert_eq!(payment().state(), State::Disabled);
}

#[tokio::test(start_paused = true)]
async fn old_keys_keep_their_state_and_all_keys_get_the_settings() {
    let _isolation = isolate();
    let breaker = registry().circuit_breaker("quotes").unwrap();
    for _ in 0..20 {
        quote(1, false).await.unwrap_err();
    }
    quote(2, true).await.unwrap();
    configure("circuit_breaker.quotes.consecutive_failures = 1");
    assert_eq!([1, 2].map(|key| breaker.key_state(key)), [State::Open, State::Closed].map(Some));
    for key in [2, 3] {
        let _stale_or_error = quote(key, false).await;
        assert_eq!(breaker.key_state(key), Some(State::Open));
    }
}

#[test]
fn a_busy_bulkhead_that_shrinks_admits_nobody_until_it_has_drained() {
    let _isolation = isolate();
    let pool = registry().bulkhead("config::charge").unwrap();
    let mut permits: Vec<_> = (0..10).map(|_| pool.try_acquire().unwrap()).collect();
    configure("bulkhead.'config::charge'.max = 2");
    while permits.len() >= 2 {
        assert!(pool.try_acquire().is_err(), "{} are running", permits.len());
        permits.pop();
    }
    let _second = pool.try_acquire().unwrap();
    assert!(pool.try_acquire().is_err());
}

#[tokio::test(start_paused = true)]
async fn a_bulkhead_that_grows_admits_its_waiters_at_once() {
    let _isolation = isolate();
    let pool = Bulkhead::builder("pool").max(1).wait(seconds(60)).register().unwrap();
    let _running = pool.try_acquire().unwrap();
    let start = Instant::now();
    let (waiter, ()) = tokio::join!(biased; pool.acquire(), async {
        assert_eq!(pool.snapshot().queued, 1);
        configure("bulkhead.pool.max = 2");
    });
    assert!(waiter.is_ok());
    assert_eq!((start.elapsed(), pool.snapshot().in_flight), (seconds(0), 2));
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_remembers_what_was_spent() {
    let _isolation = isolate();
    let limit = RateLimit::builder("sms").rate(3).register().unwrap();
    let admitted = || (0..10).filter(|_| limit.try_acquire().is_ok()).count();
    assert_eq!(admitted(), 3);
    configure("rate_limit.sms.rate = 5");
    assert_eq!(admitted(), 2);
    configure("rate_limit.sms.rate = 1");
    assert_eq!(admitted(), 0);
    advance(seconds(1)).await;
    assert_eq!(admitted(), 1);
}

#[tokio::test(start_paused = true)]
async fn stale_values_are_kept_under_a_new_age_and_capacity() {
    let _isolation = isolate();
    for sku in [1, 2] {
        quote(sku, true).await.unwrap();
    }
    advance(seconds(59)).await;
    configure("[fallback.'config::quote']\nstale = '1h'\ncapacity = 1");
    advance(seconds(120)).await;
    assert_eq!((quote(1, false).await, quote(2, false).await), (Err(Error::Down), Ok(2)));
    configure("fallback.'config::quote'.stale = 'off'");
    assert_eq!(quote(2, false).await, Err(Error::Down));
}

#[tokio::test(start_paused = true)]
async fn the_next_call_has_the_new_timeout_and_attempts() {
    let _isolation = isolate();
    quote(1, false).await.unwrap_err();
    configure("timeout.quotes.after = '7s'\nretry.quotes.attempts = 4");
    quote(1, false).await.unwrap_err();
    assert_eq!(registry().retry("quotes").unwrap().snapshot().retries, 3);

    let start = Instant::now();
    let hang = std::future::pending::<Result<(), resilience_core::Unavailable>>();
    let error = registry().timeout("quotes").unwrap().call(hang).await.unwrap_err();
    assert_eq!((error.kind(), start.elapsed()), (UnavailableKind::TimedOut, seconds(7)));
}
