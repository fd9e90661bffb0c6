//! Takes credentials and queries out of the URLs in a text.
//!
//! The URL that an error quotes is often a malformed one, so no parser can be asked. Where a part may be
//! a secret, it goes.

/// What may close a sentence or a quotation around a URL.
const CLOSERS: [char; 11] = [')', ']', '}', '>', '"', '\'', '`', ',', ':', ';', '.'];
/// Between two strings.
const JSON_GAP: &str = r#"",""#;

/// The text's words must be parted by single spaces.
pub(crate) fn remove(text: &str) -> String {
    let mut pieces = text.split("://");
    let before_any_url = pieces.next().map(String::from);
    let pieces: Vec<_> =
        before_any_url.into_iter().chain(pieces.map(without_credentials)).collect();
    let without_queries =
        |part: &str| part.split(' ').map(without_query).collect::<Vec<_>>().join(" ");
    pieces.join("://").split(JSON_GAP).map(without_queries).collect::<Vec<_>>().join(JSON_GAP)
}

/// Takes the text that follows a `://`.
fn without_credentials(text: &str) -> String {
    let mut words = text.split(' ');
    let (word, next) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let url = unquoted(word);
    let authority = url.split('/').next().unwrap_or_default();
    let hidden = |length: usize| format!("…{}", &text[length..]);
    // Credentials with a space in them.
    if let Some((more, _)) = next.split_once('@').filter(|_| authority == word)
        && (word.contains(':') || more.contains(':'))
    {
        return hidden(word.len() + 1 + unquoted(next).len());
    }
    let is_plain_host = authority.contains('.') && !authority.contains([':', '@', '?', '#']);
    match url.rfind('@') {
        Some(at) if at < authority.len() && !url[..at].contains(['?', '#']) => {
            text[at + 1..].into()
        }
        // Either side of the `@` may be the secret.
        Some(_) if !is_plain_host => hidden(url.len()),
        None if has_bad_port(authority) => hidden(url.len()),
        _ => text.into(),
    }
}

/// The start of a word, without the punctuation or the JSON that follows it.
fn unquoted(word: &str) -> &str {
    word.split(JSON_GAP).next().unwrap_or_default().trim_end_matches(CLOSERS)
}

fn has_bad_port(authority: &str) -> bool {
    let address = authority.split(['?', '#']).next().unwrap_or_default();
    let port = address.split_once(':').filter(|_| !address.starts_with('['));
    port.is_some_and(|(_, port)| port.parse::<u16>().is_err())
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
            ("bad URL postgres://app:my pw@db/shop here", "bad URL postgres://… here"),
            ("postgres://app:1 pw@db/shop", "postgres://…"),
            ("postgres://my app:pw@db/shop", "postgres://…"),
            ("https://app:p@ss pw@db/x", "https://…"),
            ("https://to/ken@git.example/repo", "https://…"),
            (r#"https://app:1a",pw@db/x"#, "https://db/x"),
            ("https://app:9pw", "https://…"),
            ("http://db:port/x is down; mail ops@x", "http://… is down; mail ops@x"),
            (r#"{"url":"https://x/?k=pw","status":503}"#, r#"{"url":"https://x/","status":503}"#),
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
