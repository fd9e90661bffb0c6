//! One collector exports every instance to Prometheus (feature `prometheus`).

use anyhow::bail;
use prometheus_client::encoding::text::encode;
use resilience_core::telemetry::PrometheusCollector;
use resilience_core::{circuit_breaker, registry};

#[circuit_breaker(name = "inventory", window = 4)]
async fn stock() -> anyhow::Result<u32> {
    bail!("connection refused")
}

// Time is paused, so the first cooldown of half a second does not end meanwhile.
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> anyhow::Result<()> {
    let mut metrics = prometheus_client::registry::Registry::default();
    metrics.register_collector(Box::new(PrometheusCollector::new(registry())));

    // Four fail, which opens the breaker, and six are refused.
    for _ in 0..10 {
        let _ = stock().await;
    }

    // A service would send this from its `/metrics` endpoint, with
    // `Content-Type: application/openmetrics-text; version=1.0.0; charset=utf-8`.
    let mut page = String::new();
    encode(&mut page, &metrics)?;
    print!("{page}");
    Ok(())
}
