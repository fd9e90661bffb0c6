//! Collects the mistakes in a configuration, each with the file, line or variable where it was made.

use std::fmt;
use std::sync::Arc;

/// More than anyone reads. It bounds the work and the log line that a wrong file causes.
const MOST_MISTAKES: usize = 100;
/// The most characters of the user's own text that a message repeats.
const LONGEST_QUOTE: usize = 200;

/// Where something was written, as far as that is known.
#[derive(Clone, Debug, Default)]
pub(super) struct ConfigOrigin {
    pub(super) file: Option<Arc<str>>,
    pub(super) line: Option<usize>,
    /// A dotted key, or the name of a variable.
    pub(super) key: String,
}

impl ConfigOrigin {
    pub(super) fn child(&self, key: &str, line: Option<usize>) -> Self {
        let dot = if self.key.is_empty() { "" } else { "." };
        Self { file: self.file.clone(), line, key: format!("{}{dot}{}", self.key, as_key(key)) }
    }

    /// The file and line or, failing those, the key.
    pub(super) fn place(&self) -> String {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{file}:{line}"),
            (Some(file), None) => file.to_string(),
            (None, Some(line)) => format!("line {line}"),
            (None, None) => self.key.clone(),
        }
    }

    pub(super) fn message(&self, text: String) -> String {
        let mut parts = vec![self.place(), self.key.clone(), text];
        parts.dedup();
        parts.retain(|part| !part.is_empty());
        parts.join(": ")
    }
}

/// The user's text, kept short and on one line.
pub(super) fn tidy(text: &str) -> String {
    let mut tidy = String::new();
    for (count, character) in text.chars().enumerate() {
        match character {
            _ if count == LONGEST_QUOTE => return tidy + "…",
            '"' | '\'' => tidy.push(character),
            _ => tidy.extend(character.escape_debug()),
        }
    }
    tidy
}

pub(super) fn quoted(text: &str) -> String {
    format!("\"{}\"", tidy(text).replace('"', "\\\""))
}

/// A key as TOML spells it: in quotes, unless it is a plain word.
pub(super) fn as_key(key: &str) -> String {
    let is_plain = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_plain && !key.is_empty() { tidy(key) } else { quoted(key) }
}

#[derive(Clone, Default)]
pub(super) struct Mistakes {
    /// Each message with its line.
    listed: Vec<(Option<usize>, String)>,
    unlisted: usize,
}

impl Mistakes {
    /// `text` is lazy, since finding the nearest name is wasted on a mistake that is only counted.
    pub(super) fn add(&mut self, origin: &ConfigOrigin, text: impl FnOnce() -> String) {
        if self.listed.len() < MOST_MISTAKES {
            self.listed.push((origin.line, origin.message(text())));
        } else {
            self.unlisted += 1;
        }
    }

    pub(super) fn count(&self) -> usize {
        self.listed.len() + self.unlisted
    }

    pub(super) fn into_result(mut self) -> Result<(), ConfigError> {
        if self.listed.is_empty() {
            return Ok(());
        }
        self.listed.sort_by_key(|&(line, _)| line.unwrap_or(usize::MAX));
        let more = (self.unlisted > 0).then(|| format!("and {} more", self.unlisted));
        let messages = self.listed.into_iter().map(|(_, message)| message).chain(more).collect();
        Err(ConfigError { messages })
    }
}

/// The mistakes in a configuration, each with its file, line and key or its variable, and the fix.
#[derive(Clone, PartialEq, Eq)]
pub struct ConfigError {
    messages: Vec<String>,
}

impl ConfigError {
    pub(super) fn new(message: String) -> Self {
        Self { messages: vec![message] }
    }

    /// One message for each mistake, in the order of the file. After 100, a last one counts the rest.
    pub fn messages(&self) -> &[String] {
        &self.messages
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.messages.join("\n"))
    }
}

/// The same as `Display`, since `main` and `unwrap` print this form.
impl fmt::Debug for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for ConfigError {}
