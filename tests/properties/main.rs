//! Random histories of calls, checked against the documented rules through the public API.
//!
//! A failure prints its seed and its steps. `SEED=n` runs that case alone; `CASES=n` runs more.

mod adaptive;
mod automatic_breaker;
mod breaker;
mod bulkhead;
mod caller;
mod callers;
mod cases;
mod keys;
mod nesting;
mod quotas;
mod rate_limit;
mod settling;
