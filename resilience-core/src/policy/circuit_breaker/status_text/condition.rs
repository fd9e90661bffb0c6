//! Puts a breaker's state and its recent calls into words, for its row on the status page.

use super::window::{self, Nearest};
use crate::admin::status_text::words::{self, plural, span};
use crate::admin::status_text::{Case, Concern, Course, Gauge, Level, StatusText, Text, Trend};
use crate::observe::metrics::Metrics;
use crate::policy::circuit_breaker::settings::CircuitBreakerSettings;
use crate::policy::circuit_breaker::state::{Reason, State, Trouble};
use crate::policy::circuit_breaker::stats::CircuitBreakerStats;

const OPEN: Concern =
    Concern { level: Level::Failing, of_one: "breaker open", of_many: "breakers open" };

pub(super) struct Signs {
    failed: Trend,
    slow: Trend,
    dropped: Trend,
    refused: Trend,
}

impl Signs {
    pub(super) fn watched(stats: &CircuitBreakerStats) -> Vec<u64> {
        vec![stats.failures, stats.slow_calls, stats.dropped, stats.rejected]
    }

    fn of(case: &Case<'_, CircuitBreakerSettings>) -> Self {
        let [failed, slow, dropped, refused] = case.trends();
        Self { failed, slow, dropped, refused }
    }

    /// A window of calls never ages, so what it holds is trouble only while more of it comes.
    fn feed(&self, nearest: &Nearest) -> bool {
        if nearest.is_slowness { self.slow } else { self.failed }.is_ongoing()
    }

    /// A dropped call is no failure, so callers with timeouts of their own can hide a dependency
    /// that answers few.
    fn are_mostly_dropped(&self) -> bool {
        self.dropped.count >= 2 && self.dropped.count > self.dropped.calls / 2
    }

    fn abandonment(&self) -> Option<String> {
        (self.are_mostly_dropped() && self.dropped.is_ongoing()).then(|| {
            format!(
                "Callers gave up on {}; set `slow_call` or a `#[timeout]`.",
                self.dropped.share()
            )
        })
    }
}

pub(super) fn status_text(case: &Case<'_, CircuitBreakerSettings>) -> StatusText {
    let (stats, signs, gauge) = (case.stats, Signs::of(case), window::gauge(case));
    let word = words::state(stats.state);
    match stats.state {
        State::Closed => closed(case, &signs, gauge),
        State::Open | State::HalfOpen => StatusText::new(Level::Failing, word, gauge)
            .say_all(open_keys(case))
            .say_all(outage(stats))
            .with_error(present_error(stats))
            .say(probing(case))
            .raise(OPEN),
        State::ForcedOpen => {
            StatusText::new(Level::Failing, word, gauge).say("Refuses every call.").raise(OPEN)
        }
        State::Disabled => StatusText::new(Level::Held, word, gauge)
            .say("Lets every call through, and records none.")
            .without_counts(),
        State::MetricsOnly => {
            let nearest = Nearest::of(case);
            let trouble = (nearest.would_open() && signs.feed(&nearest))
                .then(|| format!("Would be open: {}.", nearest.told()))
                .or_else(|| signs.abandonment());
            let level = if trouble.is_some() { Level::Strained } else { Level::Held };
            StatusText::new(level, word, gauge)
                .say_all(trouble)
                .say("Records calls, but never opens.")
        }
    }
}

/// The text of an error from earlier in the outage says nothing of a hang or of slow calls.
pub(super) fn present_error(stats: &CircuitBreakerStats) -> Option<&str> {
    let is_failing = matches!(stats.trouble, Some(Trouble::Errors | Trouble::Timeouts));
    stats.error.as_deref().filter(|_| is_failing)
}

/// What is wrong now, and then since when it has been open. Only the second tells of the first cause.
pub(super) fn outage(stats: &CircuitBreakerStats) -> Vec<Text> {
    let Some(latest) = window::latest_cause(stats) else { return Vec::new() };
    let lead = match stats.trouble {
        Some(Trouble::Timeouts) => "Calls time out",
        Some(Trouble::SlowCalls) => "Calls are slow",
        Some(Trouble::Silence) => "Calls hang",
        Some(Trouble::Errors) | None => "Calls fail with errors",
    };
    let (source, first) = match stats.failed_trial.and(stats.reason) {
        Some(first) => ("in the last probes, ", format!(", when {}", evidence(first))),
        None => ("", String::new()),
    };
    vec![format!("{lead}: {source}{}.", evidence(latest)).into(), since("Open", stats, &first)]
}

fn evidence(reason: Reason) -> String {
    reason.to_string().trim_start_matches("silence: ").into()
}

fn since(lead: &str, stats: &CircuitBreakerStats, why: &str) -> Text {
    let rest = format!(" ({}){why}.", span(stats.since));
    Text::from(format!("{lead} since ")).moment(stats.since).words(rest)
}

/// How many keys are open, and which of them have labels, as those are no secret.
fn open_keys(case: &Case<'_, CircuitBreakerSettings>) -> Option<Text> {
    const MOST_NAMED: usize = 5;
    let (keys, open) = (case.keys.filter(|_| case.stats.open_keys > 0)?, case.stats.open_keys);
    let is_open = |key: &CircuitBreakerStats| matches!(key.state, State::Open | State::ForcedOpen);
    let named: Vec<_> =
        case.labelled_keys.iter().filter(|(_, key)| is_open(key)).take(MOST_NAMED).collect();
    let lead = if (named.len() as u64) < open { ", among them " } else { ": " };
    let mut text = Text::from(window::keys_told(open, keys));
    for (at, (key, _)) in named.into_iter().enumerate() {
        text = text.words(if at == 0 { lead } else { ", " }).quote(key);
    }
    Some(text.words("."))
}

fn probing(case: &Case<'_, CircuitBreakerSettings>) -> String {
    match case.stats.cooldown_left {
        Some(left) => format!("Next probes in {}.", span(left)),
        None => format!("Half-open, with up to {}.", plural(case.settings.probes.into(), "probe")),
    }
}

fn closed(case: &Case<'_, CircuitBreakerSettings>, signs: &Signs, gauge: Gauge) -> StatusText {
    let (nearest, refusals) = (Nearest::of(case), signs.refused.told("Refused"));
    if let Some(limit) = CircuitBreakerSettings::own_limit(case.view()) {
        return StatusText::of_own_limit(&limit, gauge).say_all(refusals);
    }
    if let Some(abandonment) = signs.abandonment() {
        return StatusText::new(Level::Strained, "Hanging", gauge)
            .say(abandonment)
            .say("Dropped calls open the breaker only when none at all is answered.");
    }
    if nearest.is_halfway() && signs.feed(&nearest) {
        let too_few = case.stats.failure_rate.is_none().then(|| {
            format!(
                "A rate cannot open it below {}.",
                plural(case.settings.min_calls.into(), "call")
            )
        });
        let word = if nearest.is_slowness { "Slow" } else { "Erring" };
        return StatusText::new(Level::Strained, word, gauge)
            .say(format!("Still closed, but {}.", nearest.told()))
            .say_all(too_few);
    }
    // Keys that open by themselves open the name, so these were forced.
    if let Some(keys) = open_keys(case) {
        return StatusText::new(Level::Strained, "Keys held", gauge)
            .say(keys)
            .say("A control on each of them refuses its calls.");
    }
    aftermath(case, signs, gauge)
}

/// It is closed and well now, whatever the last minute held.
fn aftermath(case: &Case<'_, CircuitBreakerSettings>, signs: &Signs, gauge: Gauge) -> StatusText {
    let failures = (signs.failed.course() == Course::Over && signs.failed.count > 1)
        .then(|| format!("{} failed in the last minute.", signs.failed.share()));
    let drops = signs.are_mostly_dropped().then(|| signs.dropped.told("Callers gave up on"));
    let Some(past) = signs.refused.told("Refused").or(failures).or(drops.flatten()) else {
        return StatusText::new(Level::calm(case.minute), "Closed", gauge);
    };
    let status = StatusText::new(Level::Past, "Closed", gauge).say(past);
    match case.keys {
        _ if signs.refused.count == 0 => status,
        Some(_) => status.say("No key is open now."),
        None => {
            let why = case.stats.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
            status.say(since("Closed", case.stats, &why))
        }
    }
}
