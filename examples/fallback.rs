//! A fallback serves the last good value while it is fresh enough, and then a second best.

use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use resilience_core::fallback;

static PRICING_IS_UP: AtomicBool = AtomicBool::new(true);

/// "Not found" is an answer, not an outage, so it is never replaced.
#[fallback(stale = "5m", scope = (), fn = list_price, ignore = |e| e.kind() == ErrorKind::NotFound)]
async fn price(sku: &str) -> io::Result<u32> {
    match sku {
        _ if !PRICING_IS_UP.load(Relaxed) => Err(ErrorKind::ConnectionRefused.into()),
        "tea" => Ok(399),
        _ => Err(ErrorKind::NotFound.into()),
    }
}

/// `None` lets the original failure through.
fn list_price(sku: &str) -> Option<u32> {
    (sku == "tea").then_some(450)
}

// Time is paused, so the sleep takes none.
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() {
    println!("live price:       {:?}", price("tea").await);

    PRICING_IS_UP.store(false, Relaxed);
    println!("last good price:  {:?}", price("tea").await);
    println!("nothing to serve: {:?}", price("mug").await);

    tokio::time::sleep(Duration::from_secs(301)).await;
    println!("list price:       {:?}", price("tea").await);
}
