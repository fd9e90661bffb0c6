//! Masks the secrets that can be recognised in an error's text.
//!
//! The URL or JSON that an error quotes is often malformed, so no parser can be used. Where a part
//! may be a secret, it goes. Each step takes linear time.

mod addresses;
mod named;
mod random;
#[cfg(test)]
mod tests;
mod urls;

/// Stands for what was removed.
const MASK: &str = "…";
/// Punctuation that may close a sentence or a quotation.
const CLOSERS: [char; 12] = [')', ']', '}', '>', '"', '\'', '`', ',', ':', ';', '.', '\\'];

/// The words of `text` must be separated by single spaces.
pub(crate) fn mask(text: &str) -> String {
    // URLs go first, so that `https://token:…@host` keeps its host.
    let text = named::mask(&urls::without_queries(&urls::shorten(text)));
    random::mask(&addresses::mask(&text))
}

/// Splits `text` before its first character that is not `wanted`.
fn split_while(text: &str, mut wanted: impl FnMut(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()))
}

/// The start of `text`, up to a space or the end of a JSON field, without closing punctuation.
///
/// It goes on past those while a bracket or a quotation is open, as in `Some("two words")`.
fn first_term(text: &str) -> &str {
    let (mut depth, mut is_quoted, mut closed_at) = (0_usize, false, 0);
    let mut end = text.len();
    for (at, c) in text.char_indices() {
        let ends_field = || c == ',' && text[at + 1..].trim_start_matches('\\').starts_with('"');
        match c {
            '"' if depth > 0 => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' if depth > 0 => (depth, closed_at) = (depth - 1, at + 1),
            _ if depth == 0 && (c == ' ' || ends_field()) => {
                end = at;
                break;
            }
            _ => {}
        }
    }
    &text[..text[..end].trim_end_matches(CLOSERS).len().max(closed_at)]
}
