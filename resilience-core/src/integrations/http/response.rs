//! The responses of other libraries, behind one trait.

use http::{HeaderMap, StatusCode};

/// A response that the rules can read: that of http 1, as in hyper and axum, or of reqwest 0.13
/// (feature `reqwest`).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an HTTP response",
    note = "the rules read the `Response` of http 1 and, with the feature `reqwest`, of reqwest 0.13; that of another version is a different type",
    note = "for a function that returns a decoded body, write `rules = http::Rules`"
)]
pub trait Response {
    /// Its status.
    fn status(&self) -> StatusCode;
    /// Its headers.
    fn headers(&self) -> &HeaderMap;
}

#[cfg(feature = "reqwest")]
impl Response for reqwest::Response {
    fn status(&self) -> StatusCode {
        self.status()
    }

    fn headers(&self) -> &HeaderMap {
        self.headers()
    }
}

impl<B> Response for http::Response<B> {
    fn status(&self) -> StatusCode {
        self.status()
    }

    fn headers(&self) -> &HeaderMap {
        self.headers()
    }
}
