//! What the status page says of a bulkhead.

use super::settings::BulkheadSettings;
use crate::admin::diagnosis::words::{count, plural};
use crate::admin::diagnosis::{Case, Course, Diagnose, Diagnosis, Gauge, KeyFinding, Level};
use crate::observe::readout::Readout;
use crate::policy::KeyedPolicy;

impl Diagnose for BulkheadSettings {
    const INTERVENED: &'static str = "refused";

    fn watched(stats: &Self::Stats) -> Vec<u64> {
        vec![stats.rejected]
    }

    fn diagnose(case: &Case<'_, Self>) -> Diagnosis {
        let (stats, [refused], gauge) = (case.stats, case.trends(), gauge(case));
        let refusals = refused.told("Refused");
        if let Some(limit) = Self::own_limit(case.view()) {
            return Diagnosis::of_own_limit(&limit, gauge).say_all(refusals);
        }
        let is_full = stats.available == 0;
        // Being full for a moment is a small bulkhead's everyday life, as long as nobody waits.
        let queue = (stats.queued > 0)
            .then(|| format!("{} waiting for a place.", plural(stats.queued, "call")));
        match (refused.course_of_refusals(is_full), queue) {
            (Course::Calm, None) => Diagnosis::calm(case.minute, gauge),
            (Course::Over, None) => Diagnosis::new(Level::Past, "Refused", gauge)
                .say_all(refusals)
                .say(refused.ending()),
            (_, queue) => {
                let word = if is_full { "Full" } else { "Refusing" };
                Diagnosis::new(Level::Strained, word, gauge).say_all(refusals).say_all(queue)
            }
        }
    }

    fn diagnose_key(_: &Case<'_, Self>, _key: &str, pool: &Self::Core) -> KeyFinding {
        format!("{} in use", count(Self::key_state(pool))).into()
    }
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
