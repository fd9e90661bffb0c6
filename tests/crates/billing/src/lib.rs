//! A library of edition 2021 that knows `resilience-core` as `guards`.
#![deny(warnings)]
#![allow(
    clippy::unused_async,
    clippy::missing_errors_doc,
    reason = "the bodies stand in for real calls"
)]

use std::cell::RefCell;
use std::io::{Error, Result};

use guards::{bulkhead, circuit_breaker, fallback, rate_limit, retry, timeout};

/// Declares the names that `storefront` shares. `crate` is on the first attribute alone.
#[circuit_breaker(crate = guards, name = "payment", window = 2, critical)]
#[bulkhead(name = "payment", max = 40)]
pub async fn charge(provider_is_up: bool) -> Result<()> {
    provider_is_up.then_some(()).ok_or_else(|| Error::other("down"))
}

/// Has a fallback under a name that another crate may call critical. `crate` is on the last.
#[circuit_breaker(name = "tax")]
#[fallback(value = 20, crate = ::guards)]
pub async fn tax_rate() -> Result<u32> {
    Err(Error::other("down"))
}

/// Fails until `failures` is used up, under all six attributes. `crate` is in the middle.
#[fallback(stale = "1m", fn = no_discount, skip(failures), scope = (), only_unavailable, ignore = |_| false)]
#[retry(attempts = 2, idempotent)]
#[circuit_breaker(name = "discounts", key = code)]
#[rate_limit(crate = guards, rate = 100)]
#[bulkhead(max = 4)]
#[timeout("1s")]
pub async fn discount(code: &str, failures: &mut u32) -> Result<usize> {
    if *failures > 0 {
        *failures -= 1;
        return Err(Error::other("down"));
    }
    Ok(code.len())
}

fn no_discount() -> usize {
    0
}

// In this edition a tail's temporaries outlive the body's variables, but not the arguments. Each
// function below borrows an owned argument in one, and so needs that to stay true.

/// The argument is moved into the body.
#[circuit_breaker(crate = guards)]
pub async fn total(lines: RefCell<Vec<u32>>) -> Result<u32> {
    Ok(lines.borrow().iter().sum())
}

/// The argument is cloned for each attempt.
#[retry(crate = guards)]
pub async fn total_retried(lines: RefCell<Vec<u32>>) -> Result<u32> {
    Ok(lines.borrow().iter().sum())
}

/// The argument is cloned for the fallback.
#[fallback(crate = guards, value = lines.into_inner()[0])]
pub async fn total_or_first(lines: RefCell<Vec<u32>>) -> Result<u32> {
    Ok(lines.borrow().iter().sum())
}

/// An invoice's lines.
#[derive(Clone)]
pub struct Invoice(pub RefCell<Vec<u32>>);

impl Invoice {
    /// The argument is `self`.
    #[retry(crate = guards, idempotent)]
    #[timeout("1s")]
    pub async fn total(self) -> Result<u32> {
        Ok(self.0.borrow().iter().sum())
    }
}
