//! What stands around an `@`: `user:password@host` with no scheme, and e-mail addresses.

use super::{MASK, split_while};

/// What separates two strings in compact JSON. They count as separate words.
const JSON_GAP: &str = r#"",""#;

pub(super) fn mask(text: &str) -> String {
    let words = |part: &str| part.split(' ').map(mask_word).collect::<Vec<_>>().join(" ");
    text.split(JSON_GAP).map(words).collect::<Vec<_>>().join(JSON_GAP)
}

fn mask_word(word: &str) -> String {
    let Some((before, host)) = word.rsplit_once('@') else { return word.into() };
    // The colon of a JSON field or of a URL's scheme starts no password.
    let colon = before
        .match_indices(':')
        .find(|&(at, _)| !before[..at].ends_with('"') && !before[at..].starts_with("://"));
    match colon {
        Some((at, _)) => {
            let start = without_email_addresses(&before[..at]);
            format!(
                "{}{MASK}@{host}",
                start.trim_end_matches(is_in_user_name).trim_end_matches(MASK)
            )
        }
        None => without_email_addresses(word),
    }
}

fn without_email_addresses(word: &str) -> String {
    let mut parts = word.split('@');
    let mut kept = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let domain = split_while(part, |c| c.is_alphanumeric() || ".-".contains(c)).0;
        let domain = domain.trim_end_matches('.');
        // This tells an address from a version, such as `serde@1.0`.
        let has_top_level =
            domain.rsplit_once('.').is_some_and(|(_, last)| last.starts_with(char::is_alphabetic));
        if has_top_level && kept.ends_with(is_in_user_name) {
            kept.truncate(kept.trim_end_matches(is_in_user_name).len());
            kept.extend([MASK, &part[domain.len()..]]);
        } else {
            kept.extend(["@", part]);
        }
    }
    kept
}

fn is_in_user_name(c: char) -> bool {
    c.is_alphanumeric() || "._%+-".contains(c)
}
