//! A drill on the page, where nobody must take it for an outage.

use serde_json::json;

use super::holder::{because, who};
use super::offers::{signature, warnings};
use crate::admin::status_text::words::span;
use crate::admin::status_text::{Case, Concern, FormField, Level, Offer, StatusText, Text};
use crate::policy::circuit_breaker::settings::CircuitBreakerSettings;

const RUNNING: Concern =
    Concern { level: Level::Strained, of_one: "drill running", of_many: "drills running" };

pub(super) fn add_to(
    mut status: StatusText,
    case: &Case<'_, CircuitBreakerSettings>,
) -> StatusText {
    let Some((drill, left)) = case.stats.drill.as_ref().zip(case.stats.drill_left) else {
        return status;
    };
    let what = format!(": {drill} on purpose, for another {}.", span(left));
    status.alarm = Some(Text::from("DRILL on ").quote(case.name).words(what));
    status.level = status.level.min(Level::Strained);
    let runner = Text::from("The drill is run by ").and(who(drill.who())).and(because(drill.why()));
    status.say(runner).raise(RUNNING)
}

/// For the form of a control, which leaves a drill running.
pub(super) fn warning(case: &Case<'_, CircuitBreakerSettings>, key: Option<&str>) -> Option<Text> {
    let (drill, left) = case.stats.drill.as_ref().zip(case.stats.drill_left)?;
    let is_hit = key.zip(drill.key.as_deref()).is_none_or(|(key, drilled)| key == drilled);
    let left = span(left);
    is_hit.then(|| {
        format!("This does not end the drill: {drill} on purpose, for another {left}.").into()
    })
}

pub(super) fn offer(case: &Case<'_, CircuitBreakerSettings>) -> Offer {
    let offer = |action, label, effect: &str| Offer {
        action,
        label,
        title: Text::from(format!("{label}: ")).quote(case.name),
        effects: vec![effect.into()],
        warnings: Vec::new(),
        reach: Offer::THIS_PROCESS,
        route: "drill",
        body: json!({ "name": case.name, "action": action, "version": case.stats.version }),
        fields: signature().into(),
    };
    if case.stats.drill.is_some() {
        let effect =
            "No further call will fail or wait on purpose. An open breaker closes by itself.";
        return offer("stop", "End the drill", effect);
    }
    let effect = "Real calls will fail or wait on purpose, and their callers will notice.";
    let (warnings, fields) = (warnings(case), fields());
    Offer { warnings, fields, ..offer("start", "Start a drill", effect) }
}

/// The first of each choice is the mildest, or the plainest.
fn fields() -> Vec<FormField> {
    let choice = |name, label, options: &[(&'static str, Option<u64>)]| FormField::Choice {
        name,
        label,
        options: options.iter().map(|&(label, value)| (label, value.into())).collect(),
        chosen: 0,
    };
    let shares = [("10%", Some(10)), ("25%", Some(25)), ("50%", Some(50)), ("100%", Some(100))];
    let harms = [
        ("Fail", None),
        ("Wait 100 ms", Some(100)),
        ("Wait 1 s", Some(1000)),
        ("Wait 5 s", Some(5000)),
        ("Wait 30 s", Some(30_000)),
    ];
    let durations = [
        ("1 minute", Some(60_000)),
        ("5 minutes", Some(300_000)),
        ("15 minutes", Some(900_000)),
        ("1 hour", Some(3_600_000)),
    ];
    let choices = [
        choice("percent", "Share of the calls", &shares),
        choice("wait_ms", "What they do", &harms),
        choice("duration_ms", "For", &durations),
    ];
    choices.into_iter().chain(signature()).collect()
}
