//! With a `key`, each host has a breaker of its own, and one that is down stops no other.

use anyhow::ensure;
use resilience_core::{circuit_breaker, registry};

/// Hosts come from customers, so `max_keys` bounds the memory that they can take.
#[circuit_breaker(name = "webhooks", key = host, max_keys = 1000, consecutive_failures = 2)]
async fn deliver(host: &str) -> anyhow::Result<()> {
    ensure!(host != "down.example", "connection refused");
    Ok(())
}

// Time is paused, so the first cooldown of half a second does not end meanwhile.
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() {
    for _ in 0..3 {
        for host in ["down.example", "up.example"] {
            match deliver(host).await {
                Ok(()) => println!("{host}: delivered"),
                Err(error) => println!("{host}: {error}"),
            }
        }
    }

    let webhooks = registry().circuit_breaker("webhooks").expect("`deliver` declares it");
    for (host, state) in webhooks.keys() {
        println!("{host} is {state}");
    }
}
