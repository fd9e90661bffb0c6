//! The value after a name such as `password` or `Bearer`.

use super::{CLOSERS, MASK, first_term, split_while};

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// A name that contains one of these is a secret's, as `PGPASSWORD` and `secret_key_base` are.
const ANYWHERE: [&str; 6] = ["password", "passwd", "passphrase", "secret", "api_key", "apikey"];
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
        let before = &kept[..kept.len() - name.len()];
        let Some(value) = value_after(before, name, rest) else { continue };
        let start = rest.len() - value.len();
        let (quote, secret) =
            quoted(value).unwrap_or_else(|| ("", unquoted(before, name, &rest[..start], value)));
        if !secret.is_empty() {
            let start = start + quote.len();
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
    let mut words = name.as_bytes().chunk_by(|a, b| {
        a.is_ascii_uppercase() || a.is_ascii_lowercase() && b.is_ascii_lowercase()
    });
    let last = words.next_back().unwrap_or_default();
    let name = name.to_ascii_lowercase();
    ANYWHERE.iter().any(|part| name.contains(part))
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || LAST_WORDS.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(last))
}

/// The text from the start of a secret on, if `name` announces one in `rest`.
fn value_after<'a>(before: &str, name: &str, rest: &'a str) -> Option<&'a str> {
    if name.eq_ignore_ascii_case("basic") {
        // Unlike a word, base64 has a capital after a small letter.
        let value = rest.strip_prefix(' ')?;
        let word = split_while(value, is_in_name).0.trim_start_matches(char::is_uppercase);
        return word.contains(char::is_uppercase).then_some(value);
    }
    if !name.eq_ignore_ascii_case("bearer") && !names_a_secret(name) {
        return None;
    }
    let name = name.to_ascii_lowercase();
    let after_name = rest.trim_start_matches('\\').strip_prefix(QUOTES).unwrap_or(rest);
    let (sign, after_sign) = split_while(after_name.trim_start(), |c| ":=>".contains(c));
    let value = after_sign.trim_start();
    let after_verb = value.strip_prefix("is ").or(value.strip_prefix("provided: "));
    let value = after_verb.filter(|_| sign.is_empty()).unwrap_or(value);
    let is_secret = match sign {
        "=" | "==" | "=>" | ":=" => true,
        ":" => !(after_sign.starts_with(' ') && starts_a_cause(before, value)),
        // An XML element, and not a type such as `Option<Token>`.
        ">" => before.ends_with('<') && after_sign.starts_with(char::is_alphanumeric),
        "" if !rest.starts_with(' ') => false,
        "" if name == "bearer" => !is_among(AFTER_BEARER, split_while(value, is_in_name).0),
        "" if name.starts_with("--") => true,
        // With no sign, the value must stand out, as in `token s3same` or `PASSWORD 'sesame'`.
        // MySQL writes an index as `for key 'name'`, and parsers write `unexpected token '}'`.
        "" => match value.strip_prefix(QUOTES) {
            Some(inside) if name == "token" => inside.starts_with(char::is_alphanumeric),
            Some(_) => name != "key" || !before.ends_with("for "),
            None => {
                let word = split_while(value, is_in_name).0;
                word.contains(char::is_numeric) && word.contains(char::is_alphabetic)
            }
        },
        _ => false,
    };
    is_secret.then_some(value)
}

/// Whether `text` starts with a word of [`CAUSES`] or an HTTP status, or is prose after words such
/// as "failed to fetch". Prose alone is not enough: `password: sesame was refused` is prose too.
fn starts_a_cause(before: &str, text: &str) -> bool {
    let word = split_while(text, |c| c != ' ').0.trim_end_matches(CLOSERS);
    let is_prose = split_while(text, char::is_alphabetic).1.starts_with(' ');
    is_among(CAUSES, word)
        || matches!(word.parse::<u16>(), Ok(400..600))
        || is_prose && before.rsplit(' ').take(4).any(|word| is_among("to cannot not error", word))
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

/// The value at the start of `text`. `sign` stands between it and its name.
fn unquoted<'a>(before: &str, name: &str, sign: &str, text: &'a str) -> &'a str {
    let (name, mut end) = (name.to_ascii_lowercase(), first_term(text).len());
    if sign.contains('=') {
        // In `Password=two words;` only a semicolon ends the value. A `=` or `:` before it shows that
        // this is no connection string, unless a semicolon also came before the name.
        let stops = if before.trim_end().ends_with(';') { ";" } else { ";=:" };
        let (field, after) = split_while(text, |c| !stops.contains(c));
        end = end.max(if after.starts_with(';') { field.len() } else { 0 });
    }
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
