//! What the status page says of a hedge.

use super::settings::HedgeSettings;
use crate::admin::diagnosis::words::{count, latency, plural};
use crate::admin::diagnosis::{Case, Course, Diagnose, Diagnosis, Gauge, Level};

impl Diagnose for HedgeSettings {
    const INTERVENED: &'static str = "hedged";

    fn watched(stats: &Self::Stats) -> Vec<u64> {
        vec![stats.budget_exhausted, stats.hedges, stats.wins]
    }

    fn diagnose(case: &Case<'_, Self>) -> Diagnosis {
        let [denied, hedges, wins] = case.trends();
        let after = case.stats.after.map(|after| format!("after {}", latency(after)));
        let after = after.unwrap_or_else(|| "still learning".into());
        let won = (hedges.count > 0)
            .then(|| format!("{} of {} won", count(wins.count), plural(hedges.count, "hedge")));
        let gauge = Gauge::of_share(case.minute.intervened, case.minute.calls, "hedged", after)
            .with_footnote(won);
        let denials = denied.told("The budget denied a hedge to");
        match denied.course() {
            Course::Calm => Diagnosis::calm(case.minute, gauge),
            Course::Ongoing => Diagnosis::new(Level::Strained, "No budget", gauge)
                .say("More calls are slow than the budget can hedge.")
                .say_all(denials),
            Course::Over => Diagnosis::new(Level::Past, "Ran short", gauge)
                .say_all(denials)
                .say(denied.ending()),
        }
    }
}
