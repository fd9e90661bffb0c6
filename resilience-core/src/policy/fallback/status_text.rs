//! What the status page says of a fallback.

use super::settings::FallbackSettings;
use crate::admin::status_text::words::{count, limit, plural, span};
use crate::admin::status_text::{
    Case, Concern, Condition, Course, Gauge, HasStatusText, Level, StatusText, Text, Trend,
};

const CANNOT_ANSWER: Concern = Concern {
    level: Level::Strained,
    of_one: "fallback cannot answer",
    of_many: "fallbacks cannot answer",
};

const SERVING_STALE: Concern = Concern {
    level: Level::Strained,
    of_one: "fallback serving stale values",
    of_many: "fallbacks serving stale values",
};

/// Those of a fallback with `stale`, whose users see more as an outage goes on.
const CONDITIONS: [Condition; 4] = [
    Condition {
        counter: Some(0),
        lead: "No answer",
        text: "no stale value can be served, so callers get errors",
    },
    Condition {
        counter: Some(3),
        lead: "Serving",
        text: "no stale value can be served, so callers get the other fallback",
    },
    Condition { counter: Some(2), lead: "Serving stale", text: "callers get the last good values" },
    Condition { counter: None, lead: "Not needed", text: "no call has failed lately" },
];

impl HasStatusText for FallbackSettings {
    const INTERVENED: &'static str = "served";
    const FAILED: &'static str = "not answered";

    fn watched(stats: &Self::Stats) -> Vec<u64> {
        let other = stats.served_fn + stats.served_value;
        vec![stats.unanswered, stats.served_stale + other, stats.served_stale, other]
    }

    fn conditions(&self) -> &'static [Condition] {
        if self.stale.is_some() { &CONDITIONS } else { &[] }
    }

    fn status_text(case: &Case<'_, Self>) -> StatusText {
        let [unanswered, served, stale] = case.trends();
        let (misses, answers) = (unanswered.told("Could not answer"), served.told("Answered"));
        let (staleness, gauge) = (staleness(case, stale), gauge(case));
        let mut status = match (unanswered.course(), served.course()) {
            (Course::Calm, Course::Calm) => StatusText::calm(case.minute, gauge),
            (Course::Ongoing, _) => StatusText::new(Level::Strained, "No answer", gauge)
                .say_all(misses)
                .say("Their callers get an error.")
                .say_all(answers)
                .say_all(staleness)
                .raise(CANNOT_ANSWER),
            (_, Course::Ongoing) => {
                let word = if stale.is_ongoing() { "Serving stale" } else { "Serving" };
                let mut status = StatusText::new(Level::Strained, word, gauge);
                status.concerns.extend(stale.is_ongoing().then_some(SERVING_STALE));
                status.say_all(answers).say_all(staleness).say_all(misses)
            }
            (Course::Over, _) => StatusText::new(Level::Past, "Missed calls", gauge)
                .say_all(misses)
                .say(unanswered.ending())
                .say_all(answers)
                .say_all(staleness),
            (Course::Calm, Course::Over) => StatusText::new(Level::Past, "Served", gauge)
                .say_all(answers)
                .say(served.ending())
                .say_all(staleness),
        };
        status.aside = aside(case.name, unanswered, served);
        status
    }
}

fn gauge(case: &Case<'_, FallbackSettings>) -> Gauge {
    let minute = case.minute;
    let cached = case.settings.stale.map(|_| format!("{} cached", count(case.stats.stale_entries)));
    let (part, word) = if minute.failed > minute.intervened {
        (minute.failed, "not answered")
    } else {
        (minute.intervened, "served")
    };
    Gauge::of_share(part, minute.calls, word, cached.unwrap_or_default())
}

fn staleness(case: &Case<'_, FallbackSettings>, stale: Trend) -> Option<String> {
    let age = case.stats.stale_age.filter(|_| stale.count > 0)?;
    let most = case.settings.stale.map(|most| format!(", of at most {}", limit(most)));
    let (values, most) = (plural(stale.count, "stale value"), most.unwrap_or_default());
    Some(format!("It gave {values}; the latest was {} old{most}.", span(age)))
}

fn aside(function: &str, unanswered: Trend, served: Trend) -> Option<Text> {
    let (verb, trend) = match (unanswered.course(), served.course()) {
        (Course::Ongoing, _) => ("could not answer", unanswered),
        (_, Course::Ongoing) => ("answered", served),
        _ => return None,
    };
    let name = function.rsplit("::").next().unwrap_or(function);
    let deed = format!(" {verb} {} in the last minute.", plural(trend.count, "call"));
    Some(Text::from("The fallback of ").quote(name).words(deed))
}
