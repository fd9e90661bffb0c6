//! What the status page says of a retry.

use super::settings::RetrySettings;
use crate::diagnosis::words::{count, plural};
use crate::diagnosis::{Case, Course, Diagnose, Diagnosis, Gauge, Level};

impl Diagnose for RetrySettings {
    const INTERVENED: &'static str = "saved";

    fn watched(stats: &Self::Stats) -> Vec<u64> {
        let failed = stats.failures_without_retry + stats.failures_with_retry;
        let saved = stats.successes_with_retry;
        vec![failed + saved, failed, saved, stats.budget_exhausted]
    }

    fn diagnose(case: &Case<'_, Self>) -> Diagnosis {
        let ([troubled, failed, saved, denied], gauge) = (case.trends(), gauge(case));
        let course = troubled.course();
        let (level, word) = match course {
            Course::Calm => return Diagnosis::calm(case.minute, gauge),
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
        Diagnosis::new(level, word, gauge)
            .say_all(failures)
            .say_all(rescues)
            .say_all((course == Course::Over).then(|| troubled.ending()))
    }
}

fn gauge(case: &Case<'_, RetrySettings>) -> Gauge {
    let attempts = plural(case.settings.attempts.into(), "attempt");
    let budget = case.stats.budget_left.map(|left| format!("budget: {} left", count(left.into())));
    let troubled = case.minute.failed + case.minute.intervened;
    Gauge::of_share(troubled, case.minute.calls, "failed at first", attempts).with_footnote(budget)
}
