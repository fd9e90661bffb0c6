//! The bytes that an instance holds, on average, after one thread has used it.

use resilience_core::{Bulkhead, CircuitBreaker, RateLimit, Retry, Timeout, Unavailable, fallback};
use std::time::Duration;

const COUNT: u32 = 10_000;

fn row(what: &str, mut make: impl FnMut(u32)) {
    let held = allocation_counter::measure(|| (0..COUNT).for_each(&mut make)).bytes_current;
    println!("| {what} | {} |", held / i64::from(COUNT));
}

fn use_breaker(breaker: &CircuitBreaker) {
    (0..30).for_each(|_| breaker.try_acquire().unwrap().success());
}

#[fallback(stale = "5m", scope = (), ignore = |_| false)]
async fn kept(id: u32) -> Result<u64, Unavailable> {
    Ok(id.into())
}

fn main() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let healthy = || async { Ok::<_, Unavailable>(()) };
    println!("| Instance | Bytes |\n|---|--:|");

    row("Circuit breaker", |n| {
        use_breaker(&CircuitBreaker::builder(n.to_string()).register().unwrap())
    });
    row("Bulkhead", |n| {
        drop(Bulkhead::builder(n.to_string()).max(40).register().unwrap().try_acquire())
    });
    row("Rate limit of 100", |n| {
        RateLimit::builder(n.to_string()).rate(100).register().unwrap().try_acquire().unwrap();
    });
    row("Timeout", |n| {
        let timeout =
            Timeout::builder(n.to_string()).after(Duration::from_secs(1)).register().unwrap();
        runtime.block_on(timeout.call(healthy())).unwrap();
    });
    row("Retry", |n| {
        runtime.block_on(Retry::builder(n.to_string()).register().unwrap().call(healthy)).unwrap()
    });

    let breaker = CircuitBreaker::builder("keyed").keyed().register().unwrap();
    row("One key of a breaker", |key| use_breaker(&breaker.for_key(key)));
    let bulkhead = Bulkhead::builder("keyed").max(40).keyed().register().unwrap();
    row("One key of a bulkhead", |key| drop(bulkhead.for_key(key).try_acquire()));
    let limit = RateLimit::builder("keyed").rate(100).keyed().register().unwrap();
    row("One key of a rate limit of 100", |key| limit.for_key(key).try_acquire().unwrap());
    row("One stale `u64`", |id| _ = runtime.block_on(kept(id)));
}
