//! Formats numbers, times and identifiers for people to read.

use std::time::Duration;

use crate::policy::circuit_breaker::state::State;
use crate::settings::{SettingValue, Source};

const UNITS: [(u64, &str); 4] = [(86_400, "d"), (3600, "h"), (60, "m"), (1, "s")];

/// Such as "12,345".
pub(crate) fn exact(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", exact(number / 1000), number % 1000),
    }
}

/// Such as "1,234" or "12.3K".
pub(crate) fn count(number: u64) -> String {
    let (size, unit) = match number {
        ..10_000 => return exact(number),
        10_000..1_000_000 => (1000, 'K'),
        1_000_000..1_000_000_000 => (1_000_000, 'M'),
        _ => (1_000_000_000, 'B'),
    };
    match number % size / (size / 10) {
        0 => format!("{}{unit}", number / size),
        tenths => format!("{}.{tenths}{unit}", number / size),
    }
}

pub(crate) fn plural(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// Rounds down, so that a rate below a threshold never reads as having reached it.
pub(crate) fn percent(part: u64, whole: u64) -> String {
    match part.saturating_mul(100) / whole.max(1) {
        0 if part > 0 => "<1%".into(),
        percent => format!("{}%", percent.min(100)),
    }
}

/// To the next whole second, in its two largest units, such as "1h 30m".
pub(crate) fn span(time: Duration) -> String {
    in_units(time.as_secs().saturating_add((time.subsec_nanos() > 0).into()), 2)
}

/// A time that may be far below a second, such as "12ms" or "1.5s".
pub(crate) fn latency(time: Duration) -> String {
    match time.as_millis() {
        0 => "<1ms".into(),
        millis @ 1..1000 => format!("{millis}ms"),
        1000..10_000 => format!("{:.1}s", time.as_secs_f64()),
        _ => span(time),
    }
}

/// Exactly, but "1h 30m" where a file would have "90m".
pub(crate) fn setting(value: SettingValue) -> String {
    match value {
        SettingValue::Duration(time) if time.as_secs() >= 60 && time.subsec_nanos() == 0 => {
            in_units(time.as_secs(), UNITS.len())
        }
        other => other.to_string(),
    }
}

/// The length of time that a setting holds.
pub(crate) fn limit(time: Duration) -> String {
    setting(SettingValue::Duration(time))
}

pub(crate) fn state(state: State) -> &'static str {
    match state {
        State::Closed => "Closed",
        State::Open => "Open",
        State::HalfOpen => "Half-open",
        State::ForcedOpen => "Forced open",
        State::Disabled => "Disabled",
        State::MetricsOnly => "Metrics only",
    }
}

pub(crate) fn source(source: Source) -> &'static str {
    match source {
        Source::BuiltIn => "default",
        Source::Defaults => "file, defaults",
        Source::EnvironmentDefaults => "environment, defaults",
        Source::Attribute => "code",
        Source::Table => "file",
        Source::Environment => "environment",
    }
}

/// "circuit breaker" for `circuit_breaker`.
pub(crate) fn spaced(identifier: &str) -> String {
    identifier.replace('_', " ")
}

pub(crate) fn capitalized(words: &str) -> String {
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

fn in_units(mut seconds: u64, most: usize) -> String {
    let largest = UNITS.iter().position(|&(size, _)| size <= seconds);
    let Some(largest) = largest else { return "0s".into() };
    let parts = UNITS[largest..].iter().take(most).filter_map(|&(size, unit)| {
        let number = seconds / size;
        seconds %= size;
        (number > 0).then(|| format!("{number}{unit}"))
    });
    parts.collect::<Vec<_>>().join(" ")
}
