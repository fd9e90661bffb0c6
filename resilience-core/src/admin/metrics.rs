//! The metrics, for a service that has no Prometheus endpoint of its own.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use prometheus_client::encoding::text;

use super::shared::Shared;
use crate::telemetry::PrometheusCollector;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(super) async fn serve(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    let mut metrics = prometheus_client::registry::Registry::default();
    metrics.register_collector(Box::new(PrometheusCollector::new(shared.registry.clone())));
    let mut body = String::new();
    text::encode(&mut body, &metrics).expect("writing to a `String` cannot fail");
    ([(header::CONTENT_TYPE, OPEN_METRICS)], body)
}
