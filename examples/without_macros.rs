//! The same policies as values: made at run time, and usable in synchronous code.

use std::io;
use std::time::Duration;

use resilience_core::{Bulkhead, CircuitBreaker};

fn main() -> anyhow::Result<()> {
    let builder = CircuitBreaker::builder("archive").consecutive_failures(2);
    let breaker = builder.cooldown(Duration::from_secs(60)).register()?;

    // Wrap a call. For a future, use `call`.
    let read = || io::Result::<Vec<u8>>::Err(io::Error::other("the disk is gone"));
    if let Err(error) = breaker.call_sync(read) {
        println!("wrapped call: {error}");
    }

    // Or take a permit and judge the outcome yourself, as late as you like.
    let permit = breaker.try_acquire()?;
    match read() {
        Ok(_) => permit.success(),
        Err(error) if error.kind() == io::ErrorKind::NotFound => permit.ignore(),
        Err(_) => permit.failure(),
    }
    println!("after two failures: {}", breaker.state());

    // A bulkhead's permit holds its place until it is dropped.
    let exports = Bulkhead::builder("exports").max(1).register()?;
    let place = exports.try_acquire()?;
    println!("room while it is held: {}", exports.try_acquire().is_ok());
    drop(place);
    println!("room afterwards: {}", exports.try_acquire().is_ok());
    Ok(())
}
