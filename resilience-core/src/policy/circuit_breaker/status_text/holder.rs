//! Says who holds a breaker in a mode, why, for how long, and what a reset would give.

use std::time::Duration;

use crate::admin::status_text::words::{self, plural, span};
use crate::admin::status_text::{Case, Concern, Level, StatusText, Text};
use crate::policy::circuit_breaker::control::{Control, Holder};
use crate::policy::circuit_breaker::settings::CircuitBreakerSettings;
use crate::policy::circuit_breaker::state::State;
use crate::policy::circuit_breaker::stats::CircuitBreakerStats;
use crate::settings::Source;

const UNPROTECTED: Concern = Concern {
    level: Level::Held,
    of_one: "breaker not protecting",
    of_many: "breakers not protecting",
};

pub(super) fn add_to(mut text: StatusText, case: &Case<'_, CircuitBreakerSettings>) -> StatusText {
    let stats = case.stats;
    if stats.unprotected_keys > 0 {
        text.level = text.level.min(Level::Held);
        let keys = plural(stats.unprotected_keys, "key");
        text = text.say(format!("Controls keep {keys} from opening."));
    }
    if stats.unprotected_keys > 0 || matches!(stats.state, State::Disabled | State::MetricsOnly) {
        text = text.raise(UNPROTECTED);
    }
    match &stats.holder {
        None => text,
        Some(Holder::Setting(_)) => text
            .say(format!("Held by {}.", mode_setting(case)))
            .say("Reset does not lift that: change the setting."),
        Some(Holder::Control { control, left, outranked }) => {
            if outranked.is_some() {
                text.overruled.push(("mode", "outranked by a control"));
            }
            let after = words::state(stats.state_after_reset).to_lowercase();
            let reset = match (stats.state_after_reset, outranked) {
                (State::Closed, _) => "Reset closes it.".into(),
                (_, None) => format!("Reset leaves it {after}, by {}.", mode_setting(case)),
                _ => format!("That outranks {}, so Reset makes it {after}.", mode_setting(case)),
            };
            text.say(held_by(control, *left)).say_all(then(stats)).say(reset)
        }
    }
}

/// The control on this key alone, if it has one in force, or one that returns.
pub(super) fn of_key(
    case: &Case<'_, CircuitBreakerSettings>,
    key: &CircuitBreakerStats,
) -> Vec<Text> {
    let Some(Holder::Control { control, left, .. }) = &key.holder else { return Vec::new() };
    let is_the_names = matches!(
        &case.stats.holder,
        Some(Holder::Control { control: on_name, .. }) if on_name == control
    );
    if is_the_names {
        let has_its_own = key.beneath.first() != case.stats.beneath.first();
        return then(key).filter(|_| has_its_own).into_iter().collect();
    }
    [held_by(control, *left)].into_iter().chain(then(key)).collect()
}

fn then(stats: &CircuitBreakerStats) -> Option<Text> {
    Some(Text::from("Then an earlier control returns: ").and(described(stats.beneath.first()?)))
}

/// The end of a sentence, such as "forced open by Ana: “migration”".
pub(super) fn described(control: &Control) -> Text {
    let mode = Text::from(format!("{} by ", words::spaced(control.mode().as_str())));
    mode.and(who(control.who())).and(because(control.why()))
}

/// Such as "`mode = "disabled"` in the settings file".
pub(super) fn mode_setting(case: &Case<'_, CircuitBreakerSettings>) -> String {
    let place = match (case.source_of)("mode") {
        Source::BuiltIn | Source::Attribute => "the code",
        Source::Defaults | Source::Table => "the settings file",
        Source::EnvironmentDefaults | Source::Environment => "the environment",
    };
    format!("`mode = \"{}\"` in {place}", case.settings.mode.as_str())
}

fn held_by(control: &Control, left: Option<Duration>) -> Text {
    let age = control.set_at().elapsed().unwrap_or_default();
    let end = left.map_or("until a reset".into(), |left| format!("for another {}", span(left)));
    let holder = Text::from("Held by ").and(who(control.who()));
    holder.words(" since ").moment(age).words(format!(", {end}")).and(because(control.why()))
}

/// The admin router always names someone.
pub(super) fn who(who: Option<&str>) -> Text {
    who.map_or_else(|| "the service's code".into(), |who| Text::default().quote(who))
}

/// The end of a sentence.
pub(super) fn because(why: Option<&str>) -> Text {
    why.map_or_else(|| ".".into(), |why| Text::from(": “").quote(why).words("”"))
}
