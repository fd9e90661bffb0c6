//! What the status page says of a hedge.

use super::settings::HedgeSettings;
use crate::admin::status_text::words::{count, latency, plural};
use crate::admin::status_text::{Case, Course, Gauge, HasStatusText, Level, StatusText};

impl HasStatusText for HedgeSettings {
    const INTERVENED: &'static str = "hedged";

    fn watched(stats: &Self::Stats) -> Vec<u64> {
        vec![stats.budget_exhausted, stats.hedges, stats.wins]
    }

    fn status_text(case: &Case<'_, Self>) -> StatusText {
        let [denied, hedges, wins] = case.trends();
        let after = case.stats.after.map(|after| format!("after {}", latency(after)));
        let after = after.unwrap_or_else(|| "still learning".into());
        let won = (hedges.count > 0)
            .then(|| format!("{} of {} won", count(wins.count), plural(hedges.count, "hedge")));
        let gauge = Gauge::of_share(case.minute.intervened, case.minute.calls, "hedged", after)
            .with_footnote(won);
        let denials = denied.told("The budget denied a hedge to");
        match denied.course() {
            Course::Calm => StatusText::calm(case.minute, gauge),
            Course::Ongoing => StatusText::new(Level::Strained, "No budget", gauge)
                .say("More calls are slow than the budget can hedge.")
                .say_all(denials),
            Course::Over => StatusText::new(Level::Past, "Ran short", gauge)
                .say_all(denials)
                .say(denied.ending()),
        }
    }
}
