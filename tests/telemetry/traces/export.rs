//! Exports spans through `tracing-opentelemetry`, and draws what arrives as a tree.

use std::cell::RefCell;
use std::fmt::Write;
use std::time::Duration;

use opentelemetry::KeyValue;
use opentelemetry::trace::{SpanId, TracerProvider};
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use tokio::time::Instant;
use tracing::span::{Attributes, Id};
use tracing::{Instrument, Subscriber, info_span};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use crate::logs::install_subscriber;

thread_local! {
    /// The spans that have closed on this thread, if its test wants them.
    static EXPORTED: RefCell<Option<Vec<Exported>>> = const { RefCell::new(None) };
    /// Runs as each span is exported.
    pub static ON_EXPORT: RefCell<Option<fn()>> = const { RefCell::new(None) };
}

pub struct Exported {
    pub data: SpanData,
    /// By tokio's clock, which a test can pause. OpenTelemetry has only the wall clock.
    times: Option<(Instant, Instant)>,
}

#[derive(Debug)]
struct ToThread;

impl SpanExporter for ToThread {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let batch = batch.into_iter().map(|data| Exported { data, times: None });
        EXPORTED.with_borrow_mut(|all| all.as_mut().map(|all| all.extend(batch)));
        Ok(())
    }
}

/// Dates the span that has just been exported.
struct Stopwatch;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Stopwatch {
    fn on_new_span(&self, _: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        context.span(id).unwrap().extensions_mut().insert(Instant::now());
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        let start = *context.span(&id).unwrap().extensions().get::<Instant>().unwrap();
        EXPORTED.with_borrow_mut(|all| {
            if let Some(last) = all.iter_mut().flatten().last() {
                last.times = Some((start, Instant::now()));
            }
        });
        if let Some(hook) = ON_EXPORT.with_borrow(|hook| *hook) {
            hook();
        }
    }
}

pub fn exporting<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    let provider = SdkTracerProvider::builder().with_simple_exporter(ToThread).build();
    let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("tests"));
    let layer = layer.with_location(false).with_threads(false).with_target(false);
    let layer = layer.with_level(false).with_tracked_inactivity(false);
    layer.and_then(Stopwatch).with_filter(LevelFilter::INFO)
}

pub struct Trace {
    start: Instant,
    pub spans: Vec<Exported>,
}

/// Runs `work` in a span named `request`, and gives all the spans that have closed by its end.
pub async fn trace(work: impl Future) -> Trace {
    install_subscriber();
    EXPORTED.set(Some(Vec::new()));
    let start = Instant::now();
    async { drop(work.await) }.instrument(info_span!("request")).await;
    Trace { start, spans: EXPORTED.take().unwrap() }
}

impl Trace {
    /// A line for each span: its start and end in milliseconds, its name and its attributes.
    pub fn tree(&self) -> Vec<String> {
        let mut lines = Vec::new();
        self.draw(SpanId::INVALID, 0, &mut lines);
        assert_eq!(lines.len(), self.spans.len(), "a parent has not closed: {lines:#?}");
        lines
    }

    fn draw(&self, parent: SpanId, depth: usize, lines: &mut Vec<String>) {
        let mut children: Vec<_> =
            self.spans.iter().filter(|span| span.data.parent_span_id == parent).collect();
        children.sort_by_key(|span| span.times.unwrap().0);
        for Exported { data, times } in children {
            let [start, end] =
                <[_; 2]>::from(times.unwrap()).map(|at| (at - self.start).as_millis());
            let (indent, fields) = ("  ".repeat(depth), fields(&data.attributes));
            lines.push(format!("{indent}{start}-{end} {}{fields}", data.name));
            self.draw(data.span_context.span_id(), depth + 1, lines);
        }
    }

    /// The events of all spans with this name.
    pub fn events(&self, name: &str) -> Vec<String> {
        let spans = self.spans.iter().filter(|span| span.data.name == name);
        let events = spans.flat_map(|span| span.data.events.iter());
        events.map(|event| format!("{}{}", event.name, fields(&event.attributes))).collect()
    }

    /// How long the first span with this name has lasted, as the exporter was told.
    pub fn exported_length(&self, name: &str) -> Duration {
        let span = &self.spans.iter().find(|span| span.data.name == name).unwrap().data;
        span.end_time.duration_since(span.start_time).unwrap()
    }
}

fn fields(attributes: &[KeyValue]) -> String {
    let own = attributes.iter().filter(|field| !["level", "target"].contains(&field.key.as_str()));
    own.fold(String::new(), |mut text, KeyValue { key, value, .. }| {
        write!(text, " {key}={value}").unwrap();
        text
    })
}
