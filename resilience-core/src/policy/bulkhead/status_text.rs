//! What the status page says of a bulkhead.

use super::settings::BulkheadSettings;
use crate::admin::status_text::words::{count, plural};
use crate::admin::status_text::{
    Case, Course, Gauge, HasStatusText, KeyFinding, Level, StatusText,
};
use crate::call::context::Priority::{High, Low, Normal};
use crate::observe::metrics::Metrics;
use crate::policy::KeyedPolicy;

impl HasStatusText for BulkheadSettings {
    const INTERVENED: &'static str = "refused";

    fn watched(stats: &Self::Stats) -> Vec<u64> {
        let [low, normal, high] = [Low, Normal, High].map(|priority| stats.rejected_with(priority));
        vec![stats.rejected, low, normal, high]
    }

    fn status_text(case: &Case<'_, Self>) -> StatusText {
        let (stats, [refused], gauge) = (case.stats, case.trends(), gauge(case));
        let refusals = refused.told("Refused").into_iter().chain(priorities(case));
        if let Some(limit) = Self::own_limit(case.view()) {
            return StatusText::of_own_limit(&limit, gauge).say_all(refusals);
        }
        let is_full = stats.available == 0;
        // Being full for a moment is a small bulkhead's everyday life, as long as nobody waits.
        let queue = (stats.queued > 0)
            .then(|| format!("{} waiting for a place.", plural(stats.queued, "call")));
        match (refused.course_of_refusals(is_full), queue) {
            (Course::Calm, None) => StatusText::calm(case.minute, gauge),
            (Course::Over, None) => StatusText::new(Level::Past, "Refused", gauge)
                .say_all(refusals)
                .say(refused.ending()),
            (_, queue) => {
                let word = if is_full { "Full" } else { "Refusing" };
                StatusText::new(Level::Strained, word, gauge).say_all(refusals).say_all(queue)
            }
        }
    }

    fn key_status_text(_: &Case<'_, Self>, _key: &str, pool: &Self::Core) -> KeyFinding {
        format!("{} in use", count(Self::key_state(pool))).into()
    }
}

/// The priorities of the last minute's refusals, unless all were normal.
fn priorities(case: &Case<'_, BulkheadSettings>) -> Option<String> {
    let [_, low, normal, high] = case.trends().map(|trend| trend.count);
    (low + high > 0).then(|| {
        let [low, normal, high] = [low, normal, high].map(count);
        format!("By priority: {low} low, {normal} normal, {high} high.")
    })
}

fn gauge(case: &Case<'_, BulkheadSettings>) -> Gauge {
    let stats = case.stats;
    let (used, beside) = match (case.keys, stats.queued) {
        (Some(_), _) => (stats.limit.saturating_sub(stats.available), "fullest key".into()),
        (None, 0) => (stats.in_flight, String::new()),
        (None, queued) => (stats.in_flight, format!("{} queued", count(queued))),
    };
    let text = format!("{} of {} in use", count(used), count(stats.limit));
    Gauge::new(used, stats.limit, text, beside)
}
