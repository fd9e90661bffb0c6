//! What the status page says of a retry.

use std::cmp::Reverse;

use super::settings::RetrySettings;
use crate::admin::status_text::words::{count, plural};
use crate::admin::status_text::{Case, Course, Gauge, HasStatusText, Level, StatusText};
use crate::observe::event::GiveUp;

impl HasStatusText for RetrySettings {
    const INTERVENED: &'static str = "saved";

    fn watched(stats: &Self::Stats) -> Vec<u64> {
        let failed = stats.failures_without_retry + stats.failures_with_retry;
        let saved = stats.successes_with_retry;
        let give_ups = GiveUp::ALL.map(|why| stats.gave_up(why));
        [failed + saved, failed, saved, stats.budget_exhausted]
            .into_iter()
            .chain(give_ups)
            .collect()
    }

    fn status_text(case: &Case<'_, Self>) -> StatusText {
        let ([troubled, failed, saved, denied], gauge) = (case.trends(), gauge(case));
        let course = troubled.course();
        let (level, word) = match course {
            Course::Calm => return StatusText::calm(case.minute, gauge),
            Course::Ongoing if denied.is_ongoing() => (Level::Strained, "No budget"),
            Course::Ongoing if failed.is_ongoing() && failed.count > saved.count => {
                (Level::Strained, "Giving up")
            }
            Course::Ongoing => (Level::Strained, "Retrying"),
            Course::Over if failed.count > saved.count => (Level::Past, "Gave up"),
            Course::Over => (Level::Past, "Retried"),
        };
        let failures =
            (failed.count > 0).then(|| format!("{} failed in the last minute.", failed.share()));
        let rescues = match failed.count {
            0 => saved.told("Retries saved"),
            _ => {
                (saved.count > 0).then(|| format!("Retries saved another {}.", count(saved.count)))
            }
        };
        StatusText::new(level, word, gauge)
            .say_all(failures)
            .say_all(give_ups(case))
            .say_all(rescues)
            .say_all((course == Course::Over).then(|| troubled.ending()))
    }
}

/// The last minute's reasons, the most common first.
fn give_ups(case: &Case<'_, RetrySettings>) -> Option<String> {
    let trends = case.trends.last_chunk::<{ GiveUp::ALL.len() }>()?;
    let mut reasons: Vec<_> = GiveUp::ALL.iter().zip(trends).filter(|it| it.1.count > 0).collect();
    reasons.sort_by_key(|(_, trend)| Reverse(trend.count));
    let told = reasons.iter().map(|(why, trend)| format!("{why} ({})", count(trend.count)));
    (!reasons.is_empty())
        .then(|| format!("Why it gave up: {}.", told.collect::<Vec<_>>().join("; ")))
}

fn gauge(case: &Case<'_, RetrySettings>) -> Gauge {
    let attempts = plural(case.settings.attempts.into(), "attempt");
    let budget = case.stats.budget_left.map(|left| format!("budget: {} left", count(left.into())));
    let troubled = case.minute.failed + case.minute.intervened;
    Gauge::of_share(troubled, case.minute.calls, "failed at first", attempts).with_footnote(budget)
}
