//! A URL keeps only its scheme, host and port.

use super::{CLOSERS, MASK, first_term, split_while};

pub(super) fn shorten(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some(at) = text.find("://") {
        let (before, rest) = text.split_at(at + "://".len());
        let (host, length) = host_and_length(rest);
        kept.extend([before, host]);
        text = &rest[length..];
    }
    kept + text
}

/// What to keep of the URL whose `://` comes just before `text`, and how much of `text` it covers.
fn host_and_length(text: &str) -> (&str, usize) {
    let url = first_term(text);
    let authority = url.split('/').next().unwrap_or_default();
    // Credentials with a space in them.
    if let Some(next) = text[authority.len()..].trim_start_matches(CLOSERS).strip_prefix(' ')
        && let Some((more, _)) = split_while(next, |c| c != ' ').0.split_once('@')
        && (authority.contains(':') || more.contains(':'))
    {
        return (MASK, text.len() - next.len() + first_term(next).len());
    }
    let is_plain_host = authority.contains('.') && !authority.contains([':', '@', '?', '#']);
    let address = match url.rfind('@') {
        Some(at) if at < authority.len() && !url[..at].contains(['?', '#']) => &authority[at + 1..],
        // Either side of the `@` may be the secret.
        Some(_) if !is_plain_host => "",
        _ => authority,
    };
    let hosts = address.split(['?', '#', ';', '&', '"', '\\']).next().unwrap_or_default();
    let is_clear = url.is_empty() || !hosts.is_empty() && hosts.split(',').all(has_valid_port);
    (if is_clear { hosts } else { MASK }, url.len())
}

/// What is not a port may be a password.
fn has_valid_port(address: &str) -> bool {
    let after_ipv6 = address.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let port = after_ipv6.map_or(address, |(_, rest)| rest).split_once(':');
    port.is_none_or(|(_, port)| port.parse::<u16>().is_ok())
}

/// Removes the query of a URL that has no scheme. Only `?name=`, `#name=` or `&name=` begins one.
pub(super) fn without_queries(mut text: &str) -> String {
    let is_pair = |text| {
        let (name, rest) = split_while(text, |c| c.is_ascii_alphanumeric() || "_-.%[]".contains(c));
        !name.is_empty() && rest.starts_with('=')
    };
    let mut kept = String::new();
    while let Some((at, _)) =
        text.match_indices(['?', '#', '&']).find(|&(at, _)| is_pair(&text[at + 1..]))
    {
        kept.push_str(&text[..at]);
        text = &text[at + first_term(&text[at..]).len()..];
    }
    kept + text
}
