//! The table of metrics as a `prometheus-client` collector.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;

use super::table::{FAMILIES, Family, Samples, Scrape};
use crate::observe::metrics::MetricSample;
use crate::registry::Registry;

/// Exports a [`Registry`] through [`prometheus_client`], from one snapshot for each scrape.
///
/// The names start with `resilience_` already, so it needs no prefix. `text::encode` writes
/// `OpenMetrics`, so serve it with
/// `Content-Type: application/openmetrics-text; version=1.0.0; charset=utf-8`.
///
/// ```
/// use resilience_core::{registry, telemetry::PrometheusCollector};
///
/// let mut metrics = prometheus_client::registry::Registry::default();
/// metrics.register_collector(Box::new(PrometheusCollector::new(registry())));
///
/// let mut page = String::new();
/// prometheus_client::encoding::text::encode(&mut page, &metrics)?;
/// assert!(page.contains("resilience_config_error 0"));
/// # Ok::<(), std::fmt::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PrometheusCollector {
    registry: Registry,
}

impl PrometheusCollector {
    /// A collector of all instances of `registry`, including those that are registered later.
    pub fn new(registry: Registry) -> Self {
        Self { registry }
    }
}

impl Collector for PrometheusCollector {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let (reading, encoder) = (Scrape::of(&self.registry), &mut encoder);
        FAMILIES.iter().try_for_each(|metric| match &metric.samples {
            Samples::Counter(read) => family(encoder, metric, &read(&reading), ConstCounter::new),
            Samples::Gauge(read) => family(encoder, metric, &read(&reading), ConstGauge::new),
            Samples::FloatGauge(read) => family(encoder, metric, &read(&reading), ConstGauge::new),
        })
    }
}

/// Writes a metric, unless it has no samples. The encoder escapes label values.
fn family<T: Copy, M: EncodeMetric>(
    encoder: &mut DescriptorEncoder,
    metric: &Family,
    samples: &[MetricSample<T>],
    constant: fn(T) -> M,
) -> fmt::Result {
    let Some(first) = samples.first() else { return Ok(()) };
    let metric_type = constant(first.value).metric_type();
    let mut family = encoder.encode_descriptor(metric.name, metric.help, None, metric_type)?;
    samples
        .iter()
        .try_for_each(|sample| constant(sample.value).encode(family.encode_family(&sample.labels)?))
}
