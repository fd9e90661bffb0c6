//! A breaker stops calling a dependency that is down, and finds out by itself when it is back.

use std::time::Duration;

use anyhow::ensure;
use resilience_core::{circuit_breaker, registry};

#[circuit_breaker(name = "inventory")]
async fn stock(inventory_is_up: bool) -> anyhow::Result<u32> {
    ensure!(inventory_is_up, "connection refused");
    Ok(12)
}

// Time is paused, so the cooldown takes none.
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() {
    let breaker = registry().circuit_breaker("inventory").expect("`stock` declares it");
    let call = async |inventory_is_up| {
        let state = breaker.state();
        match stock(inventory_is_up).await {
            Ok(count) => println!("{state:<9}  {count} in stock"),
            Err(error) => println!("{state:<9}  {error}"),
        }
    };

    call(false).await;
    for _ in 0..998 {
        let _ = stock(false).await;
    }
    call(false).await;
    println!("of 1000 calls, {} reached the inventory", breaker.snapshot().failures);

    println!("a second later, it is back");
    tokio::time::sleep(Duration::from_secs(1)).await;
    for _ in 0..3 {
        call(true).await;
    }
}
