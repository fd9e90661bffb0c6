//! A timeout turns a hang into a failure, and a retry gets past it.

use std::future::pending;

use anyhow::bail;
use resilience_core::{retry, timeout};
use tokio::time::Instant;

/// The timeout is for each attempt. Without `jitter = 0`, each delay would be shortened at random.
#[retry(attempts = 3, delay = "100ms", jitter = 0, idempotent)]
#[timeout("2s")]
async fn exchange_rate(attempt: &mut u32, start: Instant) -> anyhow::Result<f64> {
    *attempt += 1;
    println!("attempt {attempt} starts at {:?}", start.elapsed());
    match attempt {
        1 => pending().await,
        2 => bail!("connection reset"),
        _ => Ok(1.08),
    }
}

// Time is paused, so the waits take none.
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> anyhow::Result<()> {
    let rate = exchange_rate(&mut 0, Instant::now()).await?;
    println!("the caller sees only the answer: {rate}");
    Ok(())
}
