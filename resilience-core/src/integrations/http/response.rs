//! The responses of other libraries, behind one trait.

use http::{HeaderMap, StatusCode};

/// A response that the rules can read: that of reqwest 0.13, or of http 1, as in hyper and axum.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an HTTP response",
    note = "the rules read the `Response` of reqwest 0.13 and of http 1; that of another version is a different type",
    note = "for a function that returns a decoded body, write `ignore = http::is_callers_fault` and `retry_after = http::retry_after_error`"
)]
pub trait Response {
    /// Its status.
    fn status(&self) -> StatusCode;
    /// Its headers.
    fn headers(&self) -> &HeaderMap;
}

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
