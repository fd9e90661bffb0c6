//! Giving money back.

use anyhow::Result;
use resilience_core::{bulkhead, circuit_breaker, http, timeout};

use super::OrderId;
use super::client::{self, Providers};

/// The name alone gives this the breaker, the pool and the timeout that `checkout` declares.
#[circuit_breaker(name = "payment", rules = http::Rules)]
#[bulkhead(name = "payment")]
#[timeout(name = "payment")]
pub async fn refund(providers: &Providers, order: OrderId) -> Result<()> {
    client::refund(providers, order).await
}
