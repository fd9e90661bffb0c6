//! Lists the controls that the page offers for a breaker, each with what it would do right now.

use serde_json::{Value, json};

use super::holder::{described, mode_setting};
use crate::admin::status_text::{Case, FormField, Offer, Text, words};
use crate::policy::circuit_breaker::control::{Control, Holder};
use crate::policy::circuit_breaker::controls::held_state;
use crate::policy::circuit_breaker::settings::CircuitBreakerSettings;
use crate::policy::circuit_breaker::state::{Mode, State};
use crate::policy::circuit_breaker::stats::CircuitBreakerStats;

const MINUTE_MS: u64 = 60_000;
const DURATIONS: [(&str, Option<u64>); 5] = [
    ("15 minutes", Some(15 * MINUTE_MS)),
    ("1 hour", Some(60 * MINUTE_MS)),
    ("4 hours", Some(240 * MINUTE_MS)),
    ("24 hours", Some(1440 * MINUTE_MS)),
    ("Until a reset", None),
];
const AN_HOUR: usize = 1;
const UNTIL_A_RESET: usize = 4;

const RETURNS: &str =
    "If you choose a time, an earlier control returns after it, unless that has run out too.";

struct Hold {
    action: &'static str,
    label: &'static str,
    effect: &'static str,
    /// Lost protection is easy to forget, so it ends by itself. Refused calls get noticed.
    duration: usize,
}

const HOLDS: [Hold; 3] = [
    Hold {
        action: "force_open",
        label: "Force open",
        effect: "Every call will be refused, whether the dependency works or not.",
        duration: UNTIL_A_RESET,
    },
    Hold {
        action: "disable",
        label: "Disable",
        effect: "The breaker will refuse no call, and record none.",
        duration: AN_HOUR,
    },
    Hold {
        action: "metrics_only",
        label: "Metrics only",
        effect: "The breaker will record every call, but refuse none.",
        duration: AN_HOUR,
    },
];

/// Those for the whole name, or for one of its keys, which comes with its own state.
pub(super) fn controls(
    case: &Case<'_, CircuitBreakerSettings>,
    key: Option<(&str, &CircuitBreakerStats)>,
) -> Vec<Offer> {
    let (key, stats) = key.map_or((None, case.stats), |(key, stats)| (Some(key), stats));
    let held: Vec<_> = controls_of(stats).collect();
    let holds = HOLDS.iter().map(|hold| {
        let options = DURATIONS.map(|(label, millis)| (label, Value::from(millis))).into();
        let duration =
            FormField::Choice { name: "duration_ms", label: "For", options, chosen: hold.duration };
        let mut offer = offer(case, key, hold.action, hold.label, hold.effect.into());
        if case.settings.mode != Mode::Auto {
            offer.effects.push(format!("Meanwhile, this outranks {}.", mode_setting(case)).into());
        }
        offer.warnings.extend(
            held.iter().map(|it| Text::from("This replaces a control: ").and(described(it))),
        );
        if !held.is_empty() || key.is_none() && case.keys.is_some() {
            offer.effects.push(RETURNS.into());
        }
        offer.fields.insert(0, duration);
        offer
    });
    let mut reset = offer(case, key, "reset", "Reset", effect_of_reset(case, key));
    // The reset of a key lifts no control on its name.
    let lifted = held
        .iter()
        .filter(|&&it| key.is_none() || controls_of(case.stats).all(|on_name| on_name != it));
    reset.warnings.extend(lifted.map(|it| Text::from("This lifts a control: ").and(described(it))));
    holds.chain([reset]).collect()
}

/// The one in force, and those that return after it.
fn controls_of(stats: &CircuitBreakerStats) -> impl Iterator<Item = &Control> {
    let in_force = match &stats.holder {
        Some(Holder::Control { control, .. }) => Some(control),
        _ => None,
    };
    in_force.into_iter().chain(stats.beneath.iter().map(|control| &**control))
}

fn offer(
    case: &Case<'_, CircuitBreakerSettings>,
    key: Option<&str>,
    action: &'static str,
    label: &'static str,
    effect: Text,
) -> Offer {
    let mut title = Text::from(format!("{label}: ")).quote(case.name);
    let mut body = json!({ "name": case.name, "action": action, "version": case.stats.version });
    let mut warnings = warnings(case);
    if let Some(key) = key {
        title = title.words(", key ").quote(key);
        body["key"] = key.into();
    } else if case.keys.is_some() {
        warnings.push("This applies to every key, and replaces any control on one.".into());
    }
    #[cfg(feature = "chaos")]
    warnings.extend(super::drill::warning(case, key));
    let fields = signature().into();
    Offer {
        action,
        label,
        title,
        effects: vec![effect],
        warnings,
        reach: Offer::THIS_PROCESS,
        route: "control",
        body,
        fields,
    }
}

pub(super) fn warnings(case: &Case<'_, CircuitBreakerSettings>) -> Vec<Text> {
    case.is_critical.then(|| "This dependency is critical.".into()).into_iter().collect()
}

/// Why, and who.
pub(super) fn signature() -> [FormField; 2] {
    [
        FormField::Text { name: "reason", label: "Why", longest: 300, is_kept: false },
        FormField::Text { name: "by", label: "Your name", longest: 100, is_kept: true },
    ]
}

fn effect_of_reset(case: &Case<'_, CircuitBreakerSettings>, key: Option<&str>) -> Text {
    let (state, holder) = match (&case.stats.holder, key) {
        (Some(Holder::Control { control, .. }), Some(_)) => {
            (held_state(control.mode()), "the control on all keys".into())
        }
        _ => (case.stats.state_after_reset, mode_setting(case)),
    };
    if state == State::Closed {
        return "It will close with an empty window, and stop refusing calls at once.".into();
    }
    format!("It will not close: {holder} makes it {}.", words::state(state).to_lowercase()).into()
}
