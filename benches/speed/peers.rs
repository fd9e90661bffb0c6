//! Each peer at its fastest: set up once, shared by reference, with no listeners or metrics.

use std::num::NonZeroU32;
use std::sync::LazyLock;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use dashmap::DashMap;
use failsafe::futures::CircuitBreaker as _;
use governor::{Quota, RateLimiter};
use layered::{Execute, Service as _, Stack};
use recloser::{AsyncRecloser, Recloser};
use seatbelt::breaker::{Breaker, BreakerId};
use seatbelt::{RecoveryInfo, ResilienceContext};
use tokio::sync::Semaphore;
use tower::{Layer, Service};
use tower_resilience::bulkhead::BulkheadLayer;
use tower_resilience::circuitbreaker::{CircuitBreakerConfigBuilder, CircuitBreakerLayer};

use crate::dependency::{Error, Reply, dependency};
use crate::harness::{Calls, calls, calls_with, finish};

pub type Peer = (&'static str, Calls);

const COOLDOWN: Duration = Duration::from_secs(3600);
const TIME_WINDOW: Duration = Duration::from_secs(30);
const UNREACHED_RATE: Quota = Quota::per_second(NonZeroU32::new(1_000_000_000).unwrap());

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

pub fn breakers<const FAIL_EVERY: u64, const YIELDS: bool>() -> Vec<Peer> {
    let recloser = new_recloser();
    vec![
        ("recloser", calls(move |n| recloser.call(dependency::<FAIL_EVERY, YIELDS>(n)))),
        failsafe::<FAIL_EVERY, YIELDS>(),
        seatbelt::<FAIL_EVERY, YIELDS>(None),
        tower_breaker::<FAIL_EVERY, YIELDS>(|builder| builder),
    ]
}

pub fn time_windows() -> Vec<Peer> {
    vec![failsafe::<0, false>(), seatbelt::<0, false>(None)]
}

pub fn slow_call() -> Vec<Peer> {
    vec![tower_breaker::<0, false>(|builder| {
        builder.slow_call_duration_threshold(Duration::from_secs(2))
    })]
}

pub fn keyed_breakers(keys: u64) -> Vec<Peer> {
    vec![seatbelt::<0, false>(Some(keys))]
}

/// One of a thousand host names, in a scattered order that differs from thread to thread.
pub fn host() -> &'static str {
    static HOSTS: LazyLock<Vec<String>> =
        LazyLock::new(|| (0..1000).map(|n| format!("tenant-{n}.example.com")).collect());
    &HOSTS[fastrand::usize(..HOSTS.len())]
}

pub fn breakers_by_host() -> Vec<Peer> {
    let breakers = leak(DashMap::<String, AsyncRecloser>::new());
    let call = move |n| async move {
        let host = host();
        // A guard of the map must not be held across an `await`.
        let known = breakers.get(host).map(|breaker| breaker.clone());
        let breaker = known.unwrap_or_else(|| {
            breakers.entry(host.into()).or_insert_with(|| new_recloser().clone()).clone()
        });
        breaker.call(dependency::<0, false>(n)).await
    };
    vec![("`DashMap` of reclosers", calls(call))]
}

pub fn rate_limits_by_host() -> Vec<Peer> {
    let limiter = leak(RateLimiter::keyed(UNREACHED_RATE));
    let in_turn = move |n| async move {
        limiter.check_key(&host()).map_err(|_| Error::Refused)?;
        dependency::<0, false>(n).await
    };
    vec![("governor", calls(in_turn))]
}

pub fn bulkheads() -> Vec<Peer> {
    let semaphore = leak(Semaphore::new(40));
    let with_permit = move |n| async move {
        let _permit = semaphore.try_acquire().map_err(|_| Error::Refused)?;
        dependency::<0, false>(n).await
    };
    let layer =
        BulkheadLayer::builder().max_concurrent_calls(40).reject_when_full().build().unwrap();
    let service = layer.layer(tower::service_fn(dependency::<0, false>));
    vec![("tokio `Semaphore`", calls(with_permit)), ("tower-resilience", tower_calls(service))]
}

pub fn rate_limits() -> Vec<Peer> {
    let limiter = leak(RateLimiter::direct(UNREACHED_RATE));
    let in_turn = move |n| async move {
        limiter.check().map_err(|_| Error::Refused)?;
        dependency::<0, false>(n).await
    };
    vec![("governor", calls(in_turn))]
}

/// Fallback, retry, breaker, bulkhead and timeout, nested as ours are.
pub fn stacks<const YIELDS: bool>() -> Vec<Peer> {
    let (recloser, semaphore) = (new_recloser(), leak(Semaphore::new(40)));
    let attempt = move |n| {
        recloser.call(async move {
            let _permit = semaphore.try_acquire().map_err(|_| Error::Refused)?;
            let reply =
                tokio::time::timeout(Duration::from_secs(2), dependency::<0, YIELDS>(n)).await;
            reply.unwrap_or(Err(Error::Refused))
        })
    };
    let stack = move |n| async move {
        let reply = (|| attempt(n)).retry(ExponentialBuilder::new()).await;
        Reply::Ok(reply.unwrap_or(0))
    };
    vec![("backon, recloser and tokio", calls(stack))]
}

fn new_recloser() -> &'static AsyncRecloser {
    leak(Recloser::custom().error_rate(0.5).closed_len(100).open_wait(COOLDOWN).build().into())
}

fn failsafe<const FAIL_EVERY: u64, const YIELDS: bool>() -> Peer {
    let cooldown = failsafe::backoff::constant(COOLDOWN);
    let policy =
        failsafe::failure_policy::success_rate_over_time_window(0.5, 100, TIME_WINDOW, cooldown);
    let breaker = leak(failsafe::Config::new().failure_policy(policy).build());
    ("failsafe", calls(move |n| breaker.call(dependency::<FAIL_EVERY, YIELDS>(n))))
}

fn seatbelt<const FAIL_EVERY: u64, const YIELDS: bool>(keys: Option<u64>) -> Peer {
    let context = ResilienceContext::new(tick::Clock::new_tokio());
    let mut breaker =
        Breaker::layer("bench", &context)
            .recovery_with(|reply: &Reply, _| {
                if reply.is_ok() { RecoveryInfo::never() } else { RecoveryInfo::retry() }
            })
            .rejected_input_error(|_, _| Error::Refused)
            .failure_threshold(0.5)
            .break_duration(COOLDOWN);
    if let Some(keys) = keys {
        breaker = breaker.breaker_id(move |n: &u64| BreakerId::from(n % keys));
    }
    let service = leak((breaker, Execute::new(dependency::<FAIL_EVERY, YIELDS>)).into_service());
    ("seatbelt", calls(move |n| service.execute(n)))
}

fn tower_breaker<const FAIL_EVERY: u64, const YIELDS: bool>(
    adjust: fn(CircuitBreakerConfigBuilder) -> CircuitBreakerConfigBuilder,
) -> Peer {
    let builder =
        CircuitBreakerLayer::builder().sliding_window_size(100).wait_duration_in_open(COOLDOWN);
    let service =
        adjust(builder).build().unwrap().layer(tower::service_fn(dependency::<FAIL_EVERY, YIELDS>));
    ("tower-resilience", tower_calls(service))
}

fn tower_calls<S: Service<u64> + Clone + Sync + 'static>(service: S) -> Calls {
    calls_with(move || {
        let mut service = service.clone();
        move |n| {
            assert!(finish(std::future::poll_fn(|context| service.poll_ready(context))).is_ok());
            service.call(n)
        }
    })
}
