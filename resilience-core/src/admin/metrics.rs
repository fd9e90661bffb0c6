//! `GET /metrics`: serves the metrics in the format that the scraper accepts. It is for a service that
//! has no Prometheus endpoint of its own.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use mediatype::{MediaType, MediaTypeList, Name, ReadParams, names};
use prometheus_client::encoding::{prometheus_text, text};
use prometheus_client::registry::Registry;

use super::shared::AdminState;
use crate::observe::telemetry::PrometheusCollector;

struct Format {
    content_type: &'static str,
    media_type: (&'static str, &'static str),
    /// The versions whose readers understand what is written.
    versions: &'static [&'static str],
    encode: fn(&mut String, &Registry) -> std::fmt::Result,
}

const OPEN_METRICS: Format = Format {
    content_type: "application/openmetrics-text; version=1.0.0; charset=utf-8",
    media_type: ("application", "openmetrics-text"),
    versions: &["1.0.0", "0.0.1"],
    encode: text::encode,
};

const PROMETHEUS_TEXT: Format = Format {
    content_type: "text/plain; version=0.0.4; charset=utf-8",
    media_type: ("text", "plain"),
    versions: &["0.0.4", "1.0.0"],
    encode: prometheus_text::encode,
};

pub(super) async fn serve(
    State(shared): State<Arc<AdminState>>,
    headers: HeaderMap,
) -> impl IntoResponse {
    let mut metrics = Registry::default();
    metrics.register_collector(Box::new(PrometheusCollector::new(shared.registry.clone())));
    let (format, mut body) = (negotiate(&headers), String::new());
    (format.encode)(&mut body, &metrics).expect("writing to a `String` cannot fail");
    ([(header::CONTENT_TYPE, format.content_type), (header::VARY, "accept")], body)
}

/// The older format is also the last resort, for a scraper that accepts neither.
fn negotiate(headers: &HeaderMap) -> Format {
    let lines = headers.get_all(header::ACCEPT).iter().filter_map(|line| line.to_str().ok());
    let accepted: Vec<_> = lines.flat_map(MediaTypeList::new).flatten().collect();
    let (open, older) = (OPEN_METRICS.rank(&accepted), PROMETHEUS_TEXT.rank(&accepted));
    if accepted.is_empty() || (open.is_some() && open >= older) {
        OPEN_METRICS
    } else {
        PROMETHEUS_TEXT
    }
}

impl Format {
    /// The weight of the most specific range that covers this format, and how specific that is.
    fn rank(&self, accepted: &[MediaType<'_>]) -> Option<(f32, u8)> {
        let covering =
            accepted.iter().filter_map(|range| Some((self.specificity(range)?, weight(range))));
        let (specificity, weight) =
            covering.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))?;
        (weight > 0.0).then_some((weight, specificity))
    }

    fn specificity(&self, range: &MediaType<'_>) -> Option<u8> {
        let (ty, subty) = self.media_type;
        let version = range.get_param(Name::new_unchecked("version"));
        if range.subty == "*" {
            (range.ty == "*" || range.ty == ty).then_some(u8::from(range.ty == ty))
        } else {
            let is_ours =
                version.is_none_or(|asked| self.versions.contains(&&*asked.unquoted_str()));
            (range.ty == ty && range.subty == subty && is_ours).then_some(2)
        }
    }
}

fn weight(range: &MediaType<'_>) -> f32 {
    range.get_param(names::Q).and_then(|weight| weight.as_str().parse().ok()).unwrap_or(1.0)
}
