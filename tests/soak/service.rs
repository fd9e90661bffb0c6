//! The functions under load, and the settings that they are given.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use resilience_core::{
    Config, Unavailable, bulkhead, circuit_breaker, fallback, rate_limit, retry, timeout,
};

use crate::ledger::{Entry, Ledger};

/// No configuration lets more bodies of `gated` run at once.
const MOST_PERMITS: u32 = 12;
pub const MAX_KEYS: u32 = 32;
pub const STALE_ENTRIES: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Plain,
    Gated,
    Keyed,
    Retried,
}

pub const FUNCTIONS: [Function; 4] =
    [Function::Plain, Function::Gated, Function::Keyed, Function::Retried];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the dependency failed")]
    Failed,
    #[error("the caller's own problem")]
    Ignored,
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

impl Error {
    fn is_ignored(&self) -> bool {
        matches!(self, Self::Ignored)
    }
}

/// A body answers with its caller's `request`, which tells a fresh answer from a stale one.
pub type Answer = Result<Option<u64>, Error>;

impl Function {
    pub fn ledger(self) -> &'static Ledger {
        static LEDGERS: [Ledger; FUNCTIONS.len()] = [const { Ledger::new() }; FUNCTIONS.len()];
        &LEDGERS[self as usize]
    }

    /// The name of its instances.
    pub fn name(self) -> &'static str {
        ["plain", "gated", "keyed", "retried"][self as usize]
    }

    pub async fn call(self, request: u64) -> Answer {
        // A few keys come back all the time; the others never do.
        let key = if fastrand::bool() { fastrand::u64(..16) } else { request };
        match self {
            Self::Plain => plain(request).await,
            Self::Gated => gated(request).await,
            Self::Keyed => keyed(key, request).await,
            Self::Retried => retried(key, request).await,
        }
    }
}

#[circuit_breaker(name = "plain", ignore = Error::is_ignored)]
async fn plain(request: u64) -> Answer {
    body(Function::Plain, request).await
}

#[circuit_breaker(name = "gated", slow_call = "2ms", ignore = Error::is_ignored)]
#[rate_limit(name = "gated", rate = 100, per = "2ms")]
#[bulkhead(name = "gated", max = 4)]
#[timeout(name = "gated", after = "3ms")]
async fn gated(request: u64) -> Answer {
    static RUNNING: AtomicU32 = AtomicU32::new(0);
    struct Running;
    impl Drop for Running {
        fn drop(&mut self) {
            RUNNING.fetch_sub(1, Relaxed);
        }
    }

    let (others, _running) = (RUNNING.fetch_add(1, Relaxed), Running);
    assert!(others < MOST_PERMITS, "the bulkhead let too many in");
    body(Function::Gated, request).await
}

#[circuit_breaker(name = "keyed", key = key, max_keys = MAX_KEYS, ignore = Error::is_ignored)]
#[bulkhead(name = "keyed", key = key, max_keys = MAX_KEYS, max = 2)]
async fn keyed(key: u64, request: u64) -> Answer {
    body(Function::Keyed, request).await
}

#[fallback(stale = "1m", capacity = STALE_ENTRIES, skip(request), scope = (), value = None)]
#[retry(name = "retried", delay = "1ms")]
#[circuit_breaker(name = "retried", ignore = Error::is_ignored)]
async fn retried(key: u64, request: u64) -> Answer {
    let _ = key;
    body(Function::Retried, request).await
}

async fn body(function: Function, request: u64) -> Answer {
    static BODIES: AtomicU64 = AtomicU64::new(0);

    let line = function.ledger().open(Entry::BodyDropped);
    match fastrand::u32(..1000) {
        0..3 => tokio::time::sleep(Duration::from_millis(5)).await,
        3..500 => tokio::task::yield_now().await,
        _ => {}
    }
    // Outages are measured in calls, so that a slow machine sees as many as a fast one.
    let is_outage = BODIES.fetch_add(1, Relaxed) % 4000 < 400;
    let (entry, answer) = match fastrand::u32(..1000) {
        0..5 => {
            line.close(Entry::BodyPanicked);
            // Unlike `panic!`, this prints nothing.
            std::panic::resume_unwind(Box::new(Planned));
        }
        5..25 => (Entry::BodyIgnored, Err(Error::Ignored)),
        25..45 => (Entry::BodyFailed, Err(Error::Failed)),
        45..800 if is_outage => (Entry::BodyFailed, Err(Error::Failed)),
        // Enough for the stale cache's bounded list of withdrawals to fill in the first rounds.
        800..950 if function == Function::Retried => (Entry::BodyIgnored, Err(Error::Ignored)),
        _ => (Entry::BodyOk, Ok(Some(request))),
    };
    line.close(entry);
    answer
}

/// The payload of a body's own panic. Any other fails the soak.
pub struct Planned;

pub fn random_config() -> Config {
    let pick = |choices: &[&'static str]| *fastrand::choice(choices).unwrap();
    let toml = format!(
        "[defaults.circuit_breaker]
        window = {window}
        min_calls = 5
        failure_rate = {failure_rate}
        cooldown = '{cooldown}'
        max_cooldown = '2ms'
        probes = {probes}
        probe_lease = '2ms'
        hang = '{hang}'
        ramp_up = '{ramp_up}'

        [bulkhead.gated]
        max = {max}
        adaptive = {adaptive}
        wait = '{queueing}'

        [bulkhead.keyed]
        max = {max_per_key}
        adaptive = {adaptive_per_key}
        # The audit expects a body for each admission, and the breaker can turn back a call that has waited.
        wait = '0s'

        [rate_limit.gated]
        rate = {rate}
        wait = '{pacing}'

        [retry.retried]
        attempts = {attempts}",
        window = pick(&["10", "10", "50", "'1s'", "'auto'"]),
        failure_rate = fastrand::u32(30..=80),
        cooldown = pick(&["50us", "500us", "auto"]),
        hang = pick(&["auto", "off", "1us"]),
        ramp_up = pick(&["off", "5ms"]),
        probes = fastrand::u32(1..=8),
        max = fastrand::u32(1..=MOST_PERMITS),
        adaptive = fastrand::bool(),
        adaptive_per_key = fastrand::bool(),
        queueing = pick(&["0s", "1ms", "20ms"]),
        max_per_key = fastrand::u32(1..=3),
        rate = pick(&["20", "200", "2000"]),
        pacing = pick(&["0s", "2ms"]),
        attempts = fastrand::u32(1..=4),
    );
    Config::from_toml(&toml).unwrap()
}
