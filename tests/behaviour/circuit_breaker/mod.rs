//! The circuit breaker: when it opens, how it recovers, and what it reports.

mod automatic;
mod by_hand;
mod closed;
mod hangs;
mod latency;
mod ready;
mod recovery;
mod slow_start;
