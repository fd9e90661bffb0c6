//! A failure as text that is fit for a log: short, on one line, and without the secrets of a URL.

use std::fmt::{self, Write};

use crate::error::Cause;

/// Writes an error, by whichever trait its type has.
pub type Describe<E> = fn(&E, &mut dyn Write) -> fmt::Result;

/// The most characters that are kept.
const LONGEST: usize = 300;
/// The most bytes that are looked at.
const READ: usize = 4096;

/// The text of a failure.
pub(crate) fn of_cause<T, E>(cause: &Cause<T, E>, describe: Describe<E>) -> String {
    match cause {
        Cause::Unavailable(unavailable) => unavailable.to_string(),
        Cause::Error(error) => of_error(error, describe),
        Cause::BadValue(_) => "a value that `fail_if` calls a failure".into(),
    }
}

/// The text of an error.
pub(crate) fn of_error<E>(error: &E, describe: Describe<E>) -> String {
    let mut start = Start(String::new());
    let is_whole = describe(error, &mut start).is_ok();
    tidy(&start.0, is_whole)
}

/// Takes text up to [`READ`], and then fails.
struct Start(String);

impl Write for Start {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let room = READ - self.0.len();
        let fitting = (0..=room.min(text.len())).rev().find_map(|end| text.get(..end));
        self.0.push_str(fitting.unwrap_or_default());
        if text.len() <= room { Ok(()) } else { Err(fmt::Error) }
    }
}

fn tidy(text: &str, is_whole: bool) -> String {
    let is_gap = |c: char| c.is_whitespace() || c.is_control();
    let mut words: Vec<_> = text.split(is_gap).filter(|word| !word.is_empty()).collect();
    // Half a URL could be a password that has lost its `@`.
    words.pop_if(|last| !is_whole && last.contains("://"));
    let mut text = words.into_iter().map(without_secrets).collect::<Vec<_>>().join(" ");
    let end = text.char_indices().nth(LONGEST).map(|(end, _)| end);
    text.truncate(end.unwrap_or(text.len()));
    if end.is_some() || !is_whole {
        text.push('…');
    }
    text
}

/// A word with a URL in it loses the credentials, the query and the fragment.
fn without_secrets(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else { return word.into() };
    let url = rest.trim_end_matches([')', ']', '}', '"', '\'', '`', ',', ':', ';', '.']);
    let after_credentials = url.rfind('@').map_or(0, |at| at + 1);
    let query = url.find(['?', '#']).unwrap_or(url.len());
    // With an `@` after the `?`, either side of it may be the secret.
    let place = url.get(after_credentials..query).unwrap_or("…");
    format!("{scheme}://{place}{}", &rest[url.len()..])
}
