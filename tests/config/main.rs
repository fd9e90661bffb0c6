//! Settings at run time: the file, the environment, the watcher, and what a change leaves alone.
#![allow(clippy::unused_async, reason = "the bodies stand in for real calls")]

mod environment;
mod every_setting;
mod extremes;
mod files;
mod hosts;
mod layers;
mod load;
mod mistakes;
mod paths;
mod state;
mod unknown_names;
mod watcher;

use std::time::Duration;

use resilience_core::{
    Config, ConfigError, InstanceSnapshot, Policy, Source, Unavailable, bulkhead, circuit_breaker,
    fallback, rate_limit, registry, retry, timeout,
};

#[derive(Debug, PartialEq, thiserror::Error)]
enum Error {
    #[error("down")]
    Down,
    #[error("forbidden")]
    Forbidden,
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

#[circuit_breaker(name = "payment", failure_rate = 60, window = 10)]
#[bulkhead(max = 10)]
async fn charge(succeeds: bool) -> Result<(), Error> {
    if succeeds { Ok(()) } else { Err(Error::Down) }
}

/// Uses every policy, with keys wherever there can be any.
#[fallback(stale = "1m", skip(succeeds), scope = (), ignore = |error| *error == Error::Forbidden)]
#[retry(name = "quotes", attempts = 1, idempotent)]
#[circuit_breaker(name = "quotes", key = sku)]
#[rate_limit(name = "quotes", key = sku, rate = 1000)]
#[bulkhead(name = "quotes", key = sku, max = 10)]
#[timeout(name = "quotes", after = "1s")]
async fn quote(sku: u32, succeeds: bool) -> Result<u32, Error> {
    tokio::task::yield_now().await;
    if succeeds { Ok(sku) } else { Err(Error::Down) }
}

fn try_configure(text: &str) -> Result<(), ConfigError> {
    registry().configure(Config::from_toml(text)?)
}

#[track_caller]
fn configure(text: &str) {
    try_configure(text).unwrap();
}

#[track_caller]
fn refusal(text: &str) -> String {
    try_configure(text).expect_err(text).to_string()
}

#[track_caller]
fn assert_mentions(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}

fn payment() -> resilience_core::CircuitBreaker {
    registry().circuit_breaker("payment").unwrap()
}

fn failure_rate() -> u32 {
    payment().snapshot().settings.failure_rate
}

/// One setting's value, as a file spells it, and its layer.
fn effective<P: Policy>(instance: &InstanceSnapshot<P>, name: &str) -> (String, Source) {
    let setting = instance.effective.iter().find(|setting| setting.name == name).unwrap();
    (setting.value.to_string(), setting.source)
}

fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}
