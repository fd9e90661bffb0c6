//! A failure as text that is fit for a log: short, on one line, and with its secrets masked.

use std::error::Error;
use std::fmt::{self, Write};
use std::iter::successors;
use std::time::Duration;

use crate::outcome::error::Cause;
use crate::outcome::secrets;

/// Writes an error, by whichever trait its type has.
pub type Describe<E> = fn(&E, &mut dyn Write) -> fmt::Result;

/// The most characters that are kept.
const LONGEST: usize = 300;
/// The most bytes that are looked at.
const READ: usize = 4096;
/// The most sources that are followed, as a chain may be a loop.
const SOURCES: usize = 16;

/// Makes a failure's text. It runs users' code, so no lock may be held.
pub(crate) type ErrorText<'a> = &'a dyn Fn() -> String;

/// Tells what a function's rules know of a bad value, if it has rules.
pub(crate) type DescribeValue<'a, T> = Option<&'a dyn Fn(&T) -> Option<String>>;

/// What is known of a failure, besides that it is one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Remarks<'a> {
    /// The delay that it asked for.
    pub(crate) delay: Option<Duration>,
    pub(crate) text: Option<ErrorText<'a>>,
    /// Whether it is known not to have been carried out.
    pub(crate) had_no_effect: bool,
}

impl<'a> Remarks<'a> {
    pub(crate) fn saying(text: ErrorText<'a>) -> Self {
        Self { text: Some(text), ..Self::default() }
    }
}

/// The text of a failure.
pub(crate) fn of_cause<T, E>(
    cause: &Cause<T, E>,
    describe: Describe<E>,
    of_value: DescribeValue<'_, T>,
) -> String {
    match cause {
        Cause::Unavailable(unavailable) => unavailable.to_string(),
        Cause::Error(error) => of_error(error, describe),
        Cause::BadValue(value) => match of_value.and_then(|of_value| of_value(value)) {
            Some(text) => of_display(&text),
            None => "a value that `fail_if` calls a failure".into(),
        },
    }
}

/// The text of an error.
pub(crate) fn of_error<E>(error: &E, describe: Describe<E>) -> String {
    written(&|text| describe(error, text))
}

pub(crate) fn of_display(error: &dyn fmt::Display) -> String {
    written(&|text| write!(text, "{error:#}"))
}

fn written(write: &dyn Fn(&mut dyn Write) -> fmt::Result) -> String {
    let mut start = Start(String::new());
    let is_whole = write(&mut start).is_ok();
    tidy(&start.0, is_whole)
}

/// All that generic code can say of an error without a bound on its type.
pub(crate) fn by_type<E>(_: &E, text: &mut dyn Write) -> fmt::Result {
    write!(text, "an error of type `{}`", std::any::type_name::<E>())
}

/// Writes the name that an error's `Debug` starts with. Its fields were never meant to be shown.
pub(crate) fn by_variant<E: fmt::Debug>(error: &E, text: &mut dyn Write) -> fmt::Result {
    let mut start = Start(String::new());
    let _ = write!(start, "{error:?}");
    let name = start.0.split(['(', '{']).next().unwrap_or_default().trim_end();
    let is_name = name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || "_:".contains(c));
    if is_name { text.write_str(name) } else { by_type(error, text) }
}

/// Writes an error with its sources, which is where "connection refused" usually is. Those that it
/// quotes itself are not repeated.
pub(crate) fn with_sources(
    error: &dyn fmt::Display,
    source: Option<&(dyn Error + 'static)>,
    text: &mut dyn Write,
) -> fmt::Result {
    let mut all = Start(String::new());
    let mut result = write!(all, "{error}");
    for source in successors(source, |&source| source.source()).take(SOURCES) {
        let mut next = Start(String::new());
        result = result.and_then(|()| {
            let is_whole = write!(next, "{source}");
            if all.0.contains(&next.0) { Ok(()) } else { write!(all, ": {}", next.0).and(is_whole) }
        });
    }
    text.write_str(&all.0).and(result)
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
    // As JSON may write a URL.
    let text = text.replace(r"\/", "/");
    // Half a word could be a password that has lost its `@`.
    let text = if is_whole { &text } else { text.trim_end_matches(|c| !is_gap(c) && c != '"') };
    let words: Vec<_> = text.split(is_gap).filter(|word| !word.is_empty()).collect();
    let mut text = secrets::mask(&words.join(" "));
    let end = text.char_indices().nth(LONGEST).map(|(end, _)| end);
    text.truncate(end.unwrap_or(text.len()));
    if end.is_some() || !is_whole {
        text.push('…');
    }
    text
}
