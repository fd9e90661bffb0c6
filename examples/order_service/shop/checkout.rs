//! Taking money.

use anyhow::Result;
use resilience_core::{bulkhead, circuit_breaker, http, retry, timeout};

use super::Payment;
use super::client::{self, Providers};
use super::workers::FOR_PAYMENT;

/// A payment must never be faked, so the breaker is `critical`: a fallback here would not compile.
/// Nor would the retry without `idempotent`, which holds because each order has an idempotency key.
#[retry(name = "payment", idempotent)]
#[circuit_breaker(name = "payment", critical, rules = http::Rules)]
#[bulkhead(name = "payment", adaptive, max = FOR_PAYMENT, wait = "0s")]
#[timeout(name = "payment", after = "500ms")]
pub async fn charge(providers: &Providers, payment: Payment) -> Result<()> {
    client::charge(providers, payment).await
}
