//! A policy's answer to the page: how bad things are, in a word and a few sentences, and a gauge that
//! shows how near the instance is to its limit.

use serde::Serialize;

use super::text::Text;
use super::words;
use crate::observe::metrics::{OwnLimit, Traffic};

/// Worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Level {
    Failing,
    Strained,
    /// Nothing fails, but someone should look: protection is off, or a setting has no effect.
    Held,
    /// It had trouble in the last minute, which has ended.
    Past,
    Well,
    Idle,
}

impl Level {
    pub(crate) fn calm(minute: Traffic) -> Self {
        if minute.calls > 0 { Self::Well } else { Self::Idle }
    }
}

/// A line of the banner, which counts and names the instances that share it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Concern {
    pub(crate) level: Level,
    /// What follows the number, such as "breaker open".
    pub(crate) of_one: &'static str,
    pub(crate) of_many: &'static str,
}

#[derive(Serialize)]
pub(crate) struct StatusText {
    pub(crate) level: Level,
    /// For its badge.
    pub(crate) word: &'static str,
    why: Option<Text>,
    pub(crate) notes: Vec<Text>,
    gauge: Gauge,
    /// What no reader may overlook. It stands out in its row, and stays at the top of the page.
    pub(crate) alarm: Option<Text>,
    /// The text of the failure behind it, which only the token shows.
    #[serde(skip)]
    pub(crate) error: Option<String>,
    #[serde(skip)]
    pub(crate) concerns: Vec<Concern>,
    /// A note for the failing instances that guard the same function.
    #[serde(skip)]
    pub(crate) aside: Option<Text>,
    /// The settings that are not in force, each with why.
    #[serde(skip)]
    pub(crate) overruled: Vec<(&'static str, &'static str)>,
    /// False if an empty chart does not mean that there are no calls.
    #[serde(skip)]
    pub(crate) is_counting: bool,
}

impl StatusText {
    pub(crate) fn new(level: Level, word: &'static str, gauge: Gauge) -> Self {
        Self {
            level,
            word,
            why: None,
            notes: Vec::new(),
            gauge,
            alarm: None,
            error: None,
            concerns: Vec::new(),
            aside: None,
            overruled: Vec::new(),
            is_counting: true,
        }
    }

    pub(crate) fn calm(minute: Traffic, gauge: Gauge) -> Self {
        Self::new(Level::calm(minute), if minute.calls > 0 { "OK" } else { "Idle" }, gauge)
    }

    pub(crate) fn of_own_limit(limit: &OwnLimit, gauge: Gauge) -> Self {
        Self::new(Level::Strained, limit.word, gauge)
            .say(limit.why)
            .say(format!("At most {} at once for now.", words::plural(limit.calls, "call")))
    }

    /// Adds a sentence. The first one leads.
    pub(crate) fn say(mut self, text: impl Into<Text>) -> Self {
        match self.why {
            None => self.why = Some(text.into()),
            Some(_) => self.notes.push(text.into()),
        }
        self
    }

    pub(crate) fn say_all(self, texts: impl IntoIterator<Item: Into<Text>>) -> Self {
        texts.into_iter().fold(self, Self::say)
    }

    pub(crate) fn with_error(self, error: Option<&str>) -> Self {
        Self { error: error.map(Into::into), ..self }
    }

    pub(crate) fn without_counts(self) -> Self {
        Self { is_counting: false, ..self }
    }

    pub(crate) fn raise(mut self, concern: Concern) -> Self {
        self.concerns.push(concern);
        self
    }
}

#[derive(Serialize)]
pub(crate) struct Gauge {
    /// From 0 to 1, as is `threshold`.
    fill: f64,
    threshold: Option<f64>,
    text: String,
    limit: String,
    /// A further measure, under the bar.
    footnote: Option<String>,
}

impl Gauge {
    pub(crate) fn new(part: u64, whole: u64, text: String, limit: impl Into<String>) -> Self {
        Self {
            fill: share(part, whole),
            threshold: None,
            text,
            limit: limit.into(),
            footnote: None,
        }
    }

    /// Reads as "12% timed out".
    pub(crate) fn of_share(part: u64, whole: u64, word: &str, limit: impl Into<String>) -> Self {
        Self::new(part, whole, format!("{} {word}", words::percent(part, whole)), limit)
    }

    pub(crate) fn with_threshold(self, percent: u32) -> Self {
        Self { threshold: Some(share(percent.into(), 100)), ..self }
    }

    pub(crate) fn with_footnote(self, footnote: Option<String>) -> Self {
        Self { footnote, ..self }
    }
}

#[allow(clippy::cast_precision_loss, reason = "it is the length of a bar")]
fn share(part: u64, whole: u64) -> f64 {
    (part as f64 / whole.max(1) as f64).min(1.0)
}
