//! A sentence, in parts that the page sets in different ways. None is ever parsed as markup.

use std::time::Duration;

use serde::Serialize;

#[derive(Clone, Default, Serialize)]
pub(crate) struct Text(Vec<TextPart>);

#[derive(Clone, Serialize)]
#[serde(untagged)]
enum TextPart {
    Words(String),
    Code { code: String },
    Quote { quote: String },
    Moment { ago_ms: u128 },
}

impl Text {
    /// Adds the library's own words, in which backticks enclose code.
    pub(crate) fn words(mut self, words: impl AsRef<str>) -> Self {
        let pieces = words.as_ref().split('`').enumerate().filter(|(_, piece)| !piece.is_empty());
        self.0.extend(pieces.map(|(at, piece)| match at % 2 {
            0 => TextPart::Words(piece.into()),
            _ => TextPart::Code { code: piece.into() },
        }));
        self
    }

    /// Adds someone else's words, such as a name, exactly as they are.
    pub(crate) fn quote(mut self, quote: impl Into<String>) -> Self {
        self.0.push(TextPart::Quote { quote: quote.into() });
        self
    }

    /// Adds a time of day, which only the page can put in its reader's zone.
    pub(crate) fn moment(mut self, ago: Duration) -> Self {
        self.0.push(TextPart::Moment { ago_ms: ago.as_millis() });
        self
    }

    pub(crate) fn and(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }
}

impl<S: AsRef<str>> From<S> for Text {
    fn from(words: S) -> Self {
        Self::default().words(words)
    }
}
