//! What the status page says of a failover.

use super::settings::FailoverSettings;
use crate::admin::status_text::{Case, Course, Gauge, HasStatusText, Level, StatusText};

impl HasStatusText for FailoverSettings {
    const INTERVENED: &'static str = "saved";

    fn watched(stats: &Self::Stats) -> Vec<u64> {
        let (failed, saved) = (stats.failed + stats.refused, stats.answered_by_later);
        vec![failed + saved, failed, saved, stats.withheld]
    }

    fn status_text(case: &Case<'_, Self>) -> StatusText {
        let [troubled, failed, saved, withheld] = case.trends();
        let missed = case.minute.failed + case.minute.intervened;
        let note = "one target after another".to_owned();
        let gauge = Gauge::of_share(missed, case.minute.calls, "missed their first target", note);
        let course = troubled.course();
        let (level, word) = match course {
            Course::Calm => return StatusText::calm(case.minute, gauge),
            Course::Ongoing if failed.is_ongoing() && failed.count > saved.count => {
                (Level::Strained, "No answer")
            }
            Course::Ongoing => (Level::Strained, "Failing over"),
            Course::Over if failed.count > saved.count => (Level::Past, "Had no answer"),
            Course::Over => (Level::Past, "Failed over"),
        };
        StatusText::new(level, word, gauge)
            .say_all(failed.told("No target answered"))
            .say_all(saved.told("A later target answered"))
            .say_all(withheld.told("Without `idempotent`, it could not move"))
            .say_all((course == Course::Over).then(|| troubled.ending()))
    }
}
