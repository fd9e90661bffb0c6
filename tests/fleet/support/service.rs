//! What every replica runs.

use std::io::{Error, Result};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use resilience_core::{circuit_breaker, rate_limit};

/// The payment provider, as one replica reaches it.
#[derive(Default)]
pub struct Provider {
    pub is_down: AtomicBool,
    pub served: AtomicU64,
    pub failed: AtomicU64,
    /// Calls that were refused, or made to wait.
    pub kept_out: AtomicU64,
}

impl Provider {
    fn answer(&self) -> Result<()> {
        let is_down = self.is_down.load(Relaxed);
        (if is_down { &self.failed } else { &self.served }).fetch_add(1, Relaxed);
        if is_down { Err(Error::other("down")) } else { Ok(()) }
    }
}

#[circuit_breaker(name = "payment", shared)]
async fn charge(provider: &Provider) -> Result<()> {
    provider.answer()
}

#[circuit_breaker(name = "hosts", key = host, shared)]
#[allow(dead_code, reason = "only its controls matter")]
async fn deliver(host: &str) -> Result<()> {
    Ok(())
}

#[circuit_breaker(name = "search")]
#[allow(dead_code, reason = "only its controls matter")]
async fn search() -> Result<()> {
    Ok(())
}

#[rate_limit(name = "sms", rate = 1000, shared)]
async fn send_sms() -> Result<Instant> {
    Ok(Instant::now())
}

#[rate_limit(name = "letters", rate = 100, per = "24h", cost = letters, shared)]
pub async fn post(letters: u32) -> Result<()> {
    Ok(())
}

/// The body is ready at once, so a call that is pending has been made to wait.
pub fn charge_now(provider: &Provider) {
    let outcome = charge(provider).now_or_never();
    if outcome.is_none_or(|outcome| outcome.is_err_and(|error| error.to_string() != "down")) {
        provider.kept_out.fetch_add(1, Relaxed);
    }
}

/// The messages of all replicas.
#[derive(Default)]
pub struct Outbox {
    /// When each was asked for, and when its body began. It got its turn in between.
    sent: Mutex<Vec<(Instant, Instant)>>,
    pub calls: AtomicU64,
}

impl Outbox {
    pub async fn fill(self: Arc<Self>, each_second: u32) {
        let mut ticks = tokio::time::interval(Duration::from_secs(1) / each_second);
        loop {
            ticks.tick().await;
            let outbox = Arc::clone(&self);
            tokio::spawn(async move {
                outbox.calls.fetch_add(1, Relaxed);
                let asked = Instant::now();
                if let Ok(began) = send_sms().await {
                    outbox.sent.lock().unwrap().push((asked, began));
                }
            });
        }
    }

    pub fn sent(&self) -> usize {
        self.sent.lock().unwrap().len()
    }

    /// The most that surely got their turns within one second, however a busy machine delays threads.
    pub fn most_in_a_second(&self, since: Instant) -> usize {
        let mut sent = self.sent.lock().unwrap().clone();
        sent.retain(|&(asked, _)| asked >= since);
        sent.sort();
        let from = |first: usize| {
            let end = sent[first].0 + Duration::from_secs(1);
            let asked = &sent[first..sent.partition_point(|&(asked, _)| asked < end)];
            asked.iter().filter(|&&(_, began)| began < end).count()
        };
        (0..sent.len()).map(from).max().unwrap_or(0)
    }
}
