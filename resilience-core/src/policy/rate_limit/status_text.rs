//! What the status page says of a rate limit.

use super::settings::RateLimitSettings;
use crate::admin::status_text::words::{count, limit, plural};
use crate::admin::status_text::{
    Case, Course, Gauge, HasStatusText, KeyFinding, Level, StatusText,
};
use crate::policy::KeyedPolicy;

impl HasStatusText for RateLimitSettings {
    const INTERVENED: &'static str = "refused";

    fn watched(stats: &Self::Stats) -> Vec<u64> {
        vec![stats.rejected]
    }

    fn status_text(case: &Case<'_, Self>) -> StatusText {
        let (stats, [refused], gauge) = (case.stats, case.trends(), gauge(case));
        let refusals = refused.told("Refused");
        let queue = (stats.waiting > 0)
            .then(|| format!("{} waiting for a token.", plural(stats.waiting, "call")));
        match refused.course_of_refusals(stats.available == 0) {
            Course::Calm => StatusText::calm(case.minute, gauge),
            Course::Ongoing => {
                StatusText::new(Level::Strained, "Refusing", gauge).say_all(refusals)
            }
            Course::Over => StatusText::new(Level::Past, "Refused", gauge)
                .say_all(refusals)
                .say(refused.ending()),
        }
        .say_all(queue)
    }

    fn key_status_text(_: &Case<'_, Self>, _key: &str, limiter: &Self::Core) -> KeyFinding {
        format!("{} left", count(Self::key_state(limiter))).into()
    }
}

fn gauge(case: &Case<'_, RateLimitSettings>) -> Gauge {
    let whose = if case.keys.is_some() { ", top key" } else { "" };
    let per = format!("per {}{whose}", limit(case.settings.per));
    if case.settings.is_rate_computed {
        return Gauge::new(0, 1, format!("{} left", count(case.stats.available)), per);
    }
    let rate = u64::from(case.settings.rate);
    let used = rate.saturating_sub(case.stats.available);
    Gauge::new(used, rate, format!("{} of {} used", count(used), count(rate)), per)
}
