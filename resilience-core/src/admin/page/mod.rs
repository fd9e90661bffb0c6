//! The page: the files of this folder, joined into one response.

use std::hash::{BuildHasher, RandomState};

use axum::http::header;
use axum::response::{Html, IntoResponse};

const MARKUP: &str = include_str!("index.html");
const STYLE: &str = include_str!("style.css");
/// One script, in which each file uses only those before it.
const SCRIPT: &str = concat!(
    include_str!("dom.js"),
    include_str!("server.js"),
    include_str!("format.js"),
    include_str!("chart.js"),
    include_str!("instance.js"),
    include_str!("list.js"),
    include_str!("frame.js"),
    include_str!("dialog.js"),
    include_str!("token.js"),
    include_str!("poll.js"),
    include_str!("offers.js"),
    include_str!("main.js"),
);

pub(super) async fn serve() -> impl IntoResponse {
    let nonce = nonce();
    // Trusted types make the browser refuse to parse any string as HTML, so names stay text.
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; \
         connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; \
         frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
    );
    let page = MARKUP
        .replace("<!-- style -->", &format!("<style nonce=\"{nonce}\">\n{STYLE}</style>"))
        .replace(
            "<!-- script -->",
            &format!("<script type=\"module\" nonce=\"{nonce}\">\n{SCRIPT}</script>"),
        );
    ([(header::CONTENT_SECURITY_POLICY, policy)], Html(page))
}

/// 128 bits from a hasher whose keys are secret, and differ for every `RandomState`.
fn nonce() -> String {
    let secret = RandomState::new();
    format!("{:016x}{:016x}", secret.hash_one(0), secret.hash_one(1))
}
