//! What the status page says of a timeout.

use super::settings::TimeoutSettings;
use crate::admin::status_text::words::limit;
use crate::admin::status_text::{Case, Course, Gauge, HasStatusText, Level, StatusText};

impl HasStatusText for TimeoutSettings {
    const INTERVENED: &'static str = "timed out";

    fn watched(stats: &Self::Stats) -> Vec<u64> {
        vec![stats.timed_out]
    }

    fn status_text(case: &Case<'_, Self>) -> StatusText {
        let ([timed_out], limits) = (case.trends(), limits(case.settings));
        let beside = if limits.is_empty() { "off".into() } else { limits.join(", ") };
        let gauge = Gauge::of_share(timed_out.count, timed_out.calls, "timed out", beside);
        let why = format!("{} timed out in the last minute.", timed_out.share());
        match timed_out.course() {
            Course::Calm => StatusText::calm(case.minute, gauge),
            Course::Ongoing => StatusText::new(Level::Strained, "Timing out", gauge).say(why),
            Course::Over => {
                StatusText::new(Level::Past, "Timed out", gauge).say(why).say(timed_out.ending())
            }
        }
    }
}

/// Those that are in force, such as "total 3s".
fn limits(settings: &TimeoutSettings) -> Vec<String> {
    let all = [
        ("after", settings.after, settings.is_after_computed),
        ("total", settings.total, settings.is_total_computed),
        ("idle", settings.idle, false),
        ("lifetime", settings.lifetime, false),
    ];
    let text = |(name, time, is_computed): (_, Option<_>, _)| {
        let value = if is_computed { "computed".into() } else { limit(time?) };
        Some(format!("{name} {value}"))
    };
    all.into_iter().filter_map(text).collect()
}
