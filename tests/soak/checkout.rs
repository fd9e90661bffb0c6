//! Calls inside calls, whose tasks move between threads and are aborted: what one hears of a critical
//! call must reach all its callers, and nobody else.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use resilience_core::{circuit_breaker, fallback, retry};
use tokio::task::yield_now;

use crate::service::Error;

/// How often a body has started.
type Starts = AtomicU32;

async fn fail(starts: &Starts) -> Result<(), Error> {
    starts.fetch_add(1, Relaxed);
    for _ in 0..fastrand::u32(..3) {
        yield_now().await;
    }
    Err(Error::Failed)
}

#[circuit_breaker(name = "charge", critical)]
async fn charge(starts: &Starts) -> Result<(), Error> {
    fail(starts).await
}

#[retry(attempts = 2, delay = "0s", budget = "off")]
#[fallback(value = ())]
async fn pay(starts: &Starts) -> Result<(), Error> {
    charge(starts).await
}

#[retry(attempts = 2, delay = "0s", budget = "off")]
#[fallback(value = ())]
async fn read(starts: &Starts) -> Result<(), Error> {
    fail(starts).await
}

/// Pays and reads side by side, inside a fallback of its own.
#[fallback(value = ())]
async fn checkout(charges: &Starts, reads: &Starts) -> Result<(), Error> {
    let (paid, read) = tokio::join!(pay(charges), read(reads));
    read.and(paid)
}

/// Whether the failed charge ran at most once and reached the top, and the read was not held back.
pub async fn is_honest() -> bool {
    let (charges, reads) = Default::default();
    let has_failed = checkout(&charges, &reads).await.is_err();
    has_failed && charges.into_inner() <= 1 && reads.into_inner() == 2
}
