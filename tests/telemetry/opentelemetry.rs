//! The observable instruments, read through the real SDK.

use std::sync::Arc;

use opentelemetry::KeyValue;
use opentelemetry::metrics::{
    AsyncInstrumentBuilder, InstrumentProvider, Meter, MeterProvider, ObservableCounter,
    ObservableGauge,
};
use opentelemetry_sdk::metrics::data::{AggregatedMetrics, MetricData, ScopeMetrics};
use opentelemetry_sdk::metrics::{
    Aggregation, InMemoryMetricExporter, Instrument, MeterProviderBuilder, SdkMeterProvider, Stream,
};
use resilience_core::{Bulkhead, CircuitBreaker, registry, telemetry, testing};

use crate::exported::{Exported, Labels, scrape};
use crate::service::{self, payment};

struct Pipeline {
    provider: SdkMeterProvider,
    exporter: InMemoryMetricExporter,
}

impl Pipeline {
    fn new(builder: MeterProviderBuilder) -> Self {
        Self::through(builder, |meter| meter)
    }

    fn through(builder: MeterProviderBuilder, wrap: fn(Meter) -> Meter) -> Self {
        let exporter = InMemoryMetricExporter::default();
        let provider = builder.with_periodic_exporter(exporter.clone()).build();
        telemetry::register_instruments(&wrap(provider.meter("resilience")), registry());
        Self { provider, exporter }
    }

    #[allow(clippy::cast_precision_loss, reason = "the counts are small")]
    fn collect(&self) -> Exported {
        self.provider.force_flush().unwrap();
        let batch = self.exporter.get_finished_metrics().unwrap().pop().unwrap();
        let mut exported = Exported::default();
        for metric in batch.scope_metrics().flat_map(ScopeMetrics::metrics) {
            let name = metric.name();
            assert_eq!(metric.unit() == "s", name.ends_with("_seconds"));
            match metric.data() {
                AggregatedMetrics::U64(MetricData::Sum(sum)) if sum.is_monotonic() => {
                    for point in sum.data_points() {
                        let (labels, value) = (labels(point.attributes()), point.value() as f64);
                        exported.insert(format!("{name}_total"), labels, value);
                    }
                }
                AggregatedMetrics::U64(MetricData::Gauge(gauge)) => {
                    for point in gauge.data_points() {
                        exported.insert(
                            name.into(),
                            labels(point.attributes()),
                            point.value() as f64,
                        );
                    }
                }
                AggregatedMetrics::F64(MetricData::Gauge(gauge)) => {
                    for point in gauge.data_points() {
                        exported.insert(name.into(), labels(point.attributes()), point.value());
                    }
                }
                other => panic!("{name} is neither a counter nor a gauge: {other:?}"),
            }
        }
        exported
    }
}

fn labels<'a>(attributes: impl Iterator<Item = &'a KeyValue>) -> Labels {
    attributes.map(|pair| (pair.key.to_string(), pair.value.to_string())).collect()
}

/// The SDK collects on a thread of its own, which sees the real clock and not the paused one.
fn without_what_time_moves(mut exported: Exported) -> Exported {
    for ((metric, _), value) in &mut exported.0 {
        if metric.ends_with("_seconds") || metric.ends_with("_budget_available") {
            *value = 0.0;
        }
    }
    exported
}

#[tokio::test(start_paused = true)]
async fn both_exporters_agree() {
    let _isolation = testing::isolate();
    let pipeline = Pipeline::new(SdkMeterProvider::builder());
    let at_start = pipeline.collect();
    assert_eq!(at_start, scrape());

    let _fleet = service::join_in_vain().await;
    service::have_a_bad_day().await;
    Bulkhead::builder("registered later").max(1).register().unwrap();
    let later = without_what_time_moves(pipeline.collect());
    assert_ne!(later, at_start);
    assert_eq!(later, without_what_time_moves(scrape()));
}

#[test]
fn each_collection_is_fresh_when_a_view_drops_the_first_and_last_instruments() {
    let _isolation = testing::isolate();
    let only_refusals = |instrument: &Instrument| {
        let dropped = Stream::builder().with_aggregation(Aggregation::Drop).build().unwrap();
        (!instrument.name().contains("not_permitted")).then_some(dropped)
    };
    let pipeline = Pipeline::new(SdkMeterProvider::builder().with_view(only_refusals));
    payment().force_open();
    for refused in 1..=3 {
        payment().try_acquire().unwrap_err();
        let exported = pipeline.collect();
        assert_eq!(exported.of("circuitbreaker_state", "payment"), "");
        assert_eq!(
            exported.of("circuitbreaker_not_permitted_calls_total", "payment"),
            format!("not_permitted={refused}")
        );
    }
}

/// Passes instruments on to the SDK, and has `payment` refuse a call after each gauge's callback.
struct Meddler(Meter, CircuitBreaker);

impl InstrumentProvider for Meddler {
    fn u64_observable_gauge(
        &self,
        gauge: AsyncInstrumentBuilder<'_, ObservableGauge<u64>, u64>,
    ) -> ObservableGauge<u64> {
        let (mut real, breaker) = (self.0.u64_observable_gauge(gauge.name), self.1.clone());
        real.callbacks = gauge.callbacks;
        real.with_callback(move |_| assert!(breaker.try_acquire().is_err())).build()
    }

    fn u64_observable_counter(
        &self,
        counter: AsyncInstrumentBuilder<'_, ObservableCounter<u64>, u64>,
    ) -> ObservableCounter<u64> {
        let mut real = self.0.u64_observable_counter(counter.name);
        real.callbacks = counter.callbacks;
        real.build()
    }
}

#[test]
fn all_instruments_of_a_collection_read_one_snapshot() {
    let _isolation = testing::isolate();
    let pipeline = Pipeline::through(SdkMeterProvider::builder(), |meter| {
        Meter::new(Arc::new(Meddler(meter, payment())))
    });
    payment().force_open();
    for _ in 0..2 {
        let before = payment().snapshot().rejected;
        let refused = pipeline.collect().of("circuitbreaker_not_permitted_calls_total", "payment");
        assert_eq!(refused, format!("not_permitted={before}"));
        assert!(payment().snapshot().rejected > before);
    }
}
