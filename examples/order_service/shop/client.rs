//! Plain HTTP calls to the three providers.

use anyhow::Result;
use reqwest::{Client, RequestBuilder, Url};
use resilience_core::http::error_for_status;
use serde::de::DeserializeOwned;

use super::{Cents, OrderId, Payment};

#[derive(Clone)]
pub struct Providers {
    pub http: Client,
    pub payment: Url,
    pub pricing: Url,
    pub recommendations: Url,
}

pub async fn charge(providers: &Providers, payment: Payment) -> Result<()> {
    let request = providers.http.post(url(&providers.payment, &["charges"]));
    send(request.header("idempotency-key", payment.order).json(&payment)).await
}

pub async fn refund(providers: &Providers, order: OrderId) -> Result<()> {
    send(providers.http.post(url(&providers.payment, &["refunds"])).json(&order)).await
}

pub async fn price(providers: &Providers, sku: &str) -> Result<Cents> {
    send(providers.http.get(url(&providers.pricing, &["prices", sku]))).await
}

pub async fn recommend(providers: &Providers, sku: &str) -> Result<Vec<String>> {
    send(providers.http.get(url(&providers.recommendations, &["similar", sku]))).await
}

async fn send<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    Ok(error_for_status(request.send().await?)?.json().await?)
}

/// Escapes each segment, as a SKU comes from outside.
fn url(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    url.path_segments_mut().expect("an HTTP URL has a path").extend(segments);
    url
}
