//! Prices and recommendations, which the shop can do without for a while.

use anyhow::Result;
use resilience_core::{bulkhead, circuit_breaker, fallback, http, timeout};

use super::Cents;
use super::client::{self, Providers};
use super::workers::{FOR_PRICING, FOR_RECOMMENDATIONS};

/// A recent price is better than none, but a withdrawn product is not sold from the cache.
#[fallback(stale = "10m", skip(providers), scope = (), rules = http::Rules)]
#[timeout(name = "pricing", after = "500ms")]
pub async fn price(providers: &Providers, sku: &str) -> Result<Cents> {
    live_price(providers, sku).await
}

/// Its caller has the timeout, so a hang brings this breaker no error. It finds one by the silence.
#[circuit_breaker(name = "pricing", rules = http::Rules)]
#[bulkhead(name = "pricing", adaptive, max = FOR_PRICING, wait = "0s")]
async fn live_price(providers: &Providers, sku: &str) -> Result<Cents> {
    client::price(providers, sku).await
}

/// A page without recommendations still sells. Three calls at once leave `adaptive` nothing to find.
#[fallback(value = Vec::new())]
#[circuit_breaker(name = "recommendations")]
#[bulkhead(name = "recommendations", max = FOR_RECOMMENDATIONS)]
#[timeout(name = "recommendations", after = "300ms")]
pub async fn recommend(providers: &Providers, sku: &str) -> Result<Vec<String>> {
    client::recommend(providers, sku).await
}
