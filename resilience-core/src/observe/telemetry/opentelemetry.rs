//! The table of metrics as OpenTelemetry's observable instruments.

use std::cell::Cell;
use std::sync::Arc;

use opentelemetry::KeyValue;
use opentelemetry::metrics::{AsyncInstrumentBuilder, Meter};
use thread_local::ThreadLocal;

use super::table::{FAMILIES, ReadAll, Samples, Scrape};
use crate::observe::metrics::MetricSample;
use crate::registry::Registry;

/// Exports a [`Registry`] as observable instruments of `meter`, for as long as its provider lives.
///
/// Call it once, after the provider is installed: a global meter from before that records nothing.
/// Instances that are registered later are exported too.
///
/// ```
/// use resilience_core::{registry, telemetry};
///
/// telemetry::register_instruments(&opentelemetry::global::meter("resilience"), registry());
/// ```
pub fn register_instruments(meter: &Meter, registry: Registry) {
    let source = Arc::new(ScrapeSource { registry, collection: ThreadLocal::new() });
    for (position, metric) in FAMILIES.iter().enumerate() {
        // The provider keeps the callbacks, so the instruments themselves can be dropped.
        match &metric.samples {
            Samples::Counter(read) => {
                source.feed(meter.u64_observable_counter(metric.name), position, read).build();
            }
            Samples::Gauge(read) => {
                source.feed(meter.u64_observable_gauge(metric.name), position, read).build();
            }
            Samples::FloatGauge(read) => {
                source.feed(meter.f64_observable_gauge(metric.name), position, read).build();
            }
        }
    }
}

/// Gives all callbacks of one collection the same snapshot.
///
/// Nothing announces a collection, but the SDK runs its callbacks on one thread, in the order of
/// their registration. So a callback that does not come after the thread's previous one begins a
/// collection, however many readers there are and whichever instruments their views drop.
struct ScrapeSource {
    registry: Registry,
    collection: ThreadLocal<Cell<Option<Collection>>>,
}

struct Collection {
    reading: Scrape,
    /// The position in the table of the metric that was read last.
    reached: usize,
}

impl ScrapeSource {
    fn feed<'a, I, T: 'static>(
        self: &Arc<Self>,
        instrument: AsyncInstrumentBuilder<'a, I, T>,
        position: usize,
        read: &'static ReadAll<T>,
    ) -> AsyncInstrumentBuilder<'a, I, T> {
        let (source, metric) = (Arc::clone(self), &FAMILIES[position]);
        let instrument = instrument.with_description(metric.help).with_callback(move |observer| {
            for MetricSample { labels, value } in source.samples(position, read) {
                let attributes: Vec<_> =
                    labels.into_iter().map(|(label, text)| KeyValue::new(label, text)).collect();
                observer.observe(value, &attributes);
            }
        });
        // Any other unit would be appended to the name on its way to Prometheus.
        if metric.name.ends_with("_seconds") { instrument.with_unit("s") } else { instrument }
    }

    fn samples<T>(&self, position: usize, read: &ReadAll<T>) -> Vec<MetricSample<T>> {
        let collection = self.collection.get_or_default();
        let reading = match collection.take() {
            Some(Collection { reading, reached }) if reached < position => reading,
            _ => Scrape::of(&self.registry),
        };
        let samples = read(&reading);
        if position + 1 < FAMILIES.len() {
            collection.set(Some(Collection { reading, reached: position }));
        }
        samples
    }
}
