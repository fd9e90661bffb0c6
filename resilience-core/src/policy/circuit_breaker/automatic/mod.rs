//! The rules that let a breaker work with no numbers written. Each is a small, pure piece that the
//! machine asks.

pub(super) mod hang;
pub(super) mod latency_stats;
pub(super) mod open_streams;
pub(super) mod outage;
pub(super) mod requested_delays;
pub(super) mod slow_start;
pub(super) mod success_rate;
