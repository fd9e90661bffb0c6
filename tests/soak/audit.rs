//! What must hold whenever no call is running.

use resilience_core::{CircuitBreaker, Config, State, registry};

use crate::ledger::Entry::{
    Answered, BodyFailed, BodyIgnored, BodyOk, BodyPanicked, BulkheadFull, Cancelled, CircuitOpen,
    Defaulted, Ignored, Panicked, RateLimited, Stale, TimedOut,
};
use crate::service::{FUNCTIONS, Function, MAX_KEYS, STALE_ENTRIES};

pub fn counters_match_the_books() {
    for function in [Function::Plain, Function::Gated, Function::Keyed] {
        breaker_counted_each_call_once(function);
    }
    gates_counted_each_call_once();
    retry_and_fallback_counted_each_call_once();
    for function in FUNCTIONS {
        let books = function.ledger();
        assert_eq!(
            [Answered, Ignored, Panicked].map(|entry| books.get(entry)),
            [BodyOk, BodyIgnored, BodyPanicked].map(|entry| books.get(entry)),
            "what the bodies of {function:?} did reached their callers"
        );
    }
}

fn breaker(function: Function) -> CircuitBreaker {
    registry().circuit_breaker(function.name()).unwrap()
}

fn breaker_counted_each_call_once(function: Function) {
    let (stats, books) = (breaker(function).snapshot().stats, function.ledger());
    let failures = books.sum(&[BodyFailed, BodyPanicked, TimedOut]);
    assert_eq!(stats.successes, books.get(BodyOk), "{function:?}");
    assert_eq!(stats.failures, failures, "{function:?}");
    assert_eq!(stats.ignored, books.get(BodyIgnored), "{function:?}");
    assert_eq!(stats.dropped, books.get(Cancelled), "{function:?}");
    assert_eq!(stats.rejected, books.get(CircuitOpen), "{function:?}");
}

fn gates_counted_each_call_once() {
    let (registry, books) = (registry(), Function::Gated.ledger());
    let limit = registry.rate_limit("gated").unwrap().snapshot();
    let pool = registry.bulkhead("gated").unwrap().snapshot();
    let timeout = registry.timeout("gated").unwrap().snapshot();
    assert_eq!([limit.rejected, pool.rejected], [books.get(RateLimited), books.get(BulkheadFull)]);
    assert_eq!(
        [timeout.successes, timeout.failures, timeout.ignored, timeout.timed_out],
        [BodyOk, BodyFailed, BodyIgnored, TimedOut].map(|entry| books.get(entry))
    );
    // A caller cannot tell at which gate it was cancelled, or turned back by the breaker.
    assert!(books.bodies() <= pool.admitted);
    assert_eq!(limit.admitted, books.bodies());
    assert!(limit.admitted + limit.rejected <= books.calls());

    let (pool, books) = (registry.bulkhead("keyed").unwrap().snapshot(), Function::Keyed.ledger());
    assert_eq!([pool.admitted, pool.rejected], [books.bodies(), books.get(BulkheadFull)]);
}

fn retry_and_fallback_counted_each_call_once() {
    let books = Function::Retried.ledger();
    let ended = books.calls() - books.sum(&[Cancelled, Panicked]);

    let retry = registry().retry("retried").unwrap().snapshot();
    let successes = retry.successes_without_retry + retry.successes_with_retry;
    let failures = retry.failures_without_retry + retry.failures_with_retry;
    assert_eq!([successes, successes + failures + retry.ignored], [books.get(BodyOk), ended]);
    assert!(books.bodies() <= books.calls() + retry.retries);

    let fallbacks = registry().snapshot().fallbacks;
    let fallback = fallbacks.iter().find(|fallback| fallback.name.ends_with("retried")).unwrap();
    assert_eq!(
        [fallback.calls, fallback.served_stale, fallback.served_value],
        [ended, books.get(Stale), books.get(Defaulted)]
    );
    assert!(fallback.stale_entries <= STALE_ENTRIES.into());
}

pub fn everything_was_given_back() {
    let snapshot = registry().snapshot();
    for pool in &snapshot.bulkheads {
        assert_eq!([pool.in_flight, pool.queued], [0, 0], "{}", pool.name);
        assert_eq!(pool.available, pool.limit, "{}", pool.name);
        assert!(
            pool.settings.adaptive || pool.limit == u64::from(pool.settings.max),
            "{}",
            pool.name
        );
    }
    assert_eq!(snapshot.rate_limits[0].waiting, 0);
    let tracked = breaker(Function::Keyed).keys().len();
    assert!(tracked <= MAX_KEYS as usize, "{tracked} keys");

    no_key_is_still_held();
    no_probe_slot_is_still_held();
}

/// Every key can make way for a new one.
fn no_key_is_still_held() {
    let pool = registry().bulkhead("keyed").unwrap();
    let _held: Vec<_> = (0..MAX_KEYS).map(|key| pool.for_key(format!("audit {key}"))).collect();
    assert_eq!(pool.keys().len(), MAX_KEYS as usize);
}

/// With a lease too long to help, a half-open breaker still admits a probe.
fn no_probe_slot_is_still_held() {
    let config = "[defaults.circuit_breaker]\nprobes = 1\nprobe_lease = '1h'";
    registry().configure(Config::from_toml(config).unwrap()).unwrap();
    for function in [Function::Plain, Function::Gated] {
        let breaker = breaker(function);
        if breaker.state() == State::HalfOpen {
            drop(breaker.try_acquire().unwrap());
            function.ledger().add(Cancelled);
        }
    }
}
