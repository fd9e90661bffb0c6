//! The value after a name such as `password` or `Bearer`.

use super::{CLOSERS, MASK, first_term, split_while};

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// A name that contains one of these is a secret's, as `PGPASSWORD` and `secret_key_base` are.
const ANYWHERE: [&str; 4] = ["password", "passwd", "passphrase", "secret"];
/// So is a name that ends in one of these. `max_tokens` does not.
const ENDINGS: [&str; 8] =
    ["token", "key", "pwd", "credential", "credentials", "signature", "authorization", "cookie"];
/// These are parts of harmless words, such as `bypass`, so they must be the name's whole last word.
const LAST_WORDS: [&str; 4] = ["pass", "auth", "sig", "jwt"];
/// Words that begin an error's cause, as in "cannot load the key: permission denied".
const CAUSES: &str = "access cannot client connect connection could deadline dns error expected \
                      expired failed http invalid missing no not operation permission pool request \
                      server the timed timeout unable unexpected unknown";
/// What follows "bearer" in a sentence or in a server's challenge.
const AFTER_BEARER: &str = "auth authentication error realm scheme token tokens";

pub(super) fn mask(mut text: &str) -> String {
    let mut kept = String::new();
    while !text.is_empty() {
        let (gap, rest) = split_while(text, |c| !is_in_name(c));
        let (name, rest) = split_while(rest, is_in_name);
        kept.extend([gap, name]);
        text = rest;
        let name = name.to_ascii_lowercase();
        let Some(value) = value_after(&name, gap, rest) else { continue };
        let (quote, secret) = quoted(value).unwrap_or_else(|| ("", unquoted(&name, gap, value)));
        if !secret.is_empty() {
            let start = rest.len() - value.len() + quote.len();
            kept.extend([&rest[..start], MASK]);
            text = &rest[start + secret.len()..];
        }
    }
    kept
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-".contains(c)
}

fn names_a_secret(name: &str) -> bool {
    ANYWHERE.iter().any(|part| name.contains(part))
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || name.rsplit(['_', '-']).next().is_some_and(|last| LAST_WORDS.contains(&last))
}

/// The text from the start of a secret on, if `name` announces one in `rest`. `gap` is what stood
/// before the name.
fn value_after<'a>(name: &str, gap: &str, rest: &'a str) -> Option<&'a str> {
    if name != "bearer" && !names_a_secret(name) {
        return None;
    }
    let after_name = rest.trim_start_matches('\\').strip_prefix(QUOTES).unwrap_or(rest);
    let (sign, after_sign) = split_while(after_name.trim_start(), |c| ":=>".contains(c));
    let value = after_sign.trim_start();
    let value = value.strip_prefix("is ").filter(|_| sign.is_empty()).unwrap_or(value);
    let is_secret = match sign {
        "=" | "==" | "=>" | ":=" => true,
        ":" => !(after_sign.starts_with(' ') && starts_a_cause(value)),
        // An XML element, and not a type such as `Option<Token>`.
        ">" => gap.ends_with('<') && after_sign.starts_with(char::is_alphanumeric),
        "" if !rest.starts_with(' ') => false,
        "" if name == "bearer" => !is_among(AFTER_BEARER, split_while(value, is_in_name).0),
        "" if name.starts_with("--") => true,
        // With no sign, the value must stand out, as in `token s3same` or `PASSWORD 'sesame'`.
        // MySQL writes an index as `key 'name'`, and parsers write `unexpected token '}'`.
        "" => match value.strip_prefix(QUOTES) {
            Some(inside) if name == "token" => inside.starts_with(char::is_alphanumeric),
            Some(_) => name != "key",
            None => {
                let word = split_while(value, is_in_name).0;
                word.contains(char::is_numeric) && word.contains(char::is_alphabetic)
            }
        },
        _ => false,
    };
    is_secret.then_some(value)
}

/// Whether the text starts with a word of [`CAUSES`], or with an HTTP status.
fn starts_a_cause(text: &str) -> bool {
    let word = split_while(text, |c| c != ' ').0.trim_end_matches(CLOSERS);
    is_among(CAUSES, word) || matches!(word.parse::<u16>(), Ok(400..600))
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

/// The opening quote of `text`, and what it encloses. In JSON inside a string, a quote is `\"`.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let (escapes, rest) = split_while(text, |c| c == '\\');
    let mark = rest.chars().next().filter(|c| QUOTES.contains(c))?;
    let (quote, inside) = text.split_at(escapes.len() + 1);
    let end = inside.match_indices(mark).find_map(|(at, _)| {
        let start = inside[..at].trim_end_matches('\\').len();
        // Each backslash of the value itself is written as this many.
        let backslash = 2 * quote.len();
        ((at - start) % backslash == escapes.len()).then(|| at - escapes.len())
    });
    Some((quote, &inside[..end.unwrap_or(inside.len())]))
}

/// The value at the start of `text`. `gap` is what stood before its name.
fn unquoted<'a>(name: &str, gap: &str, text: &'a str) -> &'a str {
    // In `Server=db;Password=two words;`, only a semicolon ends a value.
    let field = (gap == ";").then(|| text.split_once(';')).flatten();
    let mut end = first_term(text).len().max(field.map_or(0, |(value, _)| value.len()));
    // These headers have several parts, as in `Basic c2VzYW1l` or `a=1; b=2`.
    if name.ends_with("authorization") || name.ends_with("cookie") {
        let mut is_scheme = text[..end].chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        while let Some(next) = text[end..].trim_start_matches([',', ';', '"']).strip_prefix(' ')
            && (is_scheme || split_while(next, |c| c != ' ').0.contains('='))
        {
            (end, is_scheme) = (text.len() - next.len() + first_term(next).len(), false);
        }
    }
    &text[..end]
}
