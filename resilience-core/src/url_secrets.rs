//! Takes credentials and queries out of the URLs in a text.
//!
//! The URL that an error quotes is often a malformed one, so no parser can be asked. Where a part may be
//! a secret, it goes.

/// What may close a sentence or a quotation around a URL.
const CLOSERS: [char; 11] = [')', ']', '}', '>', '"', '\'', '`', ',', ':', ';', '.'];

/// The text's words must be parted by single spaces.
pub(crate) fn remove(text: &str) -> String {
    let mut pieces = text.split("://");
    let before_any_url = pieces.next().map(String::from);
    let pieces: Vec<_> =
        before_any_url.into_iter().chain(pieces.map(without_credentials)).collect();
    pieces.join("://").split(' ').map(without_query).collect::<Vec<_>>().join(" ")
}

/// Takes the text that follows a `://`.
fn without_credentials(text: &str) -> String {
    let word = text.split(' ').next().unwrap_or_default();
    let url = word.split("\",").next().unwrap_or_default().trim_end_matches(CLOSERS);
    let authority = url.split('/').next().unwrap_or_default();
    let hidden = || format!("…{}", &text[url.len()..]);
    match url.rfind('@') {
        // A password with a space in it.
        None if has_bad_port(authority) => {
            text.split_once('@').map_or_else(hidden, |(_, rest)| rest.into())
        }
        Some(at) if at < authority.len() && !url[..at].contains(['?', '#']) => {
            text[at + 1..].into()
        }
        // Either side of the `@` may be the secret.
        Some(_) if authority.contains([':', '@', '?', '#']) => hidden(),
        _ => text.into(),
    }
}

fn has_bad_port(authority: &str) -> bool {
    let address = authority.split(['?', '#']).next().unwrap_or_default();
    let port = address.split_once(':').filter(|_| !address.starts_with('['));
    port.is_some_and(|(_, port)| !port.starts_with(|c: char| c.is_ascii_digit()))
}

/// Without a scheme, only `?name=` and `&name=` begin a query.
fn without_query(word: &str) -> String {
    let url = word.trim_end_matches(CLOSERS);
    let after_scheme = url.find("://").unwrap_or(url.len());
    let is_pair = |rest: &str| {
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_-.%[]".contains(c);
        rest.split_once('=')
            .is_some_and(|(name, _)| !name.is_empty() && name.chars().all(is_in_name))
    };
    let query = url
        .match_indices(['?', '#', '&'])
        .find(|&(at, sign)| at > after_scheme && sign != "&" || is_pair(&url[at + 1..]));
    format!("{}{}", &url[..query.map_or(url.len(), |(at, _)| at)], &word[url.len()..])
}

#[cfg(test)]
mod tests {
    use super::remove;

    #[test]
    fn secrets_go_and_no_host_is_invented() {
        for (text, left) in [
            ("GET (https://app:pw@db.example/v1?key=pw): 503", "GET (https://db.example/v1): 503"),
            ("redis://:p@ss@cache:6379/0", "redis://cache:6379/0"),
            ("bad URL postgres://app:my pw@db/shop here", "bad URL postgres://db/shop here"),
            ("bad URL postgres://app:pw", "bad URL postgres://…"),
            ("https://app:pa/ss@db.example/v1", "https://…"),
            ("https://app:pa?ss@db.example/v1", "https://…"),
            ("https://db.example/?to=ana@mail.example", "https://db.example/"),
            ("https://proxy.example/https://app:pw@db/#pw", "https://proxy.example/https://db/"),
            (r#"{"a":"http://x","b":"http://app:pw@y"}"#, r#"{"a":"http://x","b":"http://y"}"#),
            ("GET /v1/users?api_key=pw&page=2 failed", "GET /v1/users failed"),
            ("https://x/?q=two words&key=pw", "https://x/ words"),
        ] {
            assert_eq!(remove(text), left);
        }
    }

    #[test]
    fn the_rest_stays() {
        for text in [
            "https://api.example/users/ana@mail.example: 404",
            "https://registry.example/@types/node",
            "http://[::1]:8080/a&b or http://localhost:80, says ana@mail.example",
            r#"{"url":"https://a.example","user":"ana@mail.example"}"#,
            "is x=1? R&D #4 ://é",
        ] {
            assert_eq!(remove(text), text);
        }
    }
}
