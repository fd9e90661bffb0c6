//! The rules one by one, for `fail_if`, `ignore` and `retry_after`.

use std::error::Error;
use std::time::Duration;

use super::answer::Answer;
use super::cause::Finding;
use super::delay::requested_delay;
use super::not_a_response::for_a_response_write_http_retry_after;
use super::response::Response;
use crate::integrations::any_error::AnyError;
use crate::outcome::error::Cause;

/// For `fail_if`: whether the status is 5xx, 408, 429, or a 403 that names a delay.
///
/// Any other response is a success to the breaker, since the server has answered.
pub fn is_failure(response: &impl Response) -> bool {
    // A healthy call does not read its headers.
    response.status().as_u16() >= 400 && Answer::of(response).is_failure()
}

/// For `ignore`: whether the error is a 4xx that is no [failure](is_failure), or a request that could
/// not be built, such as one with an invalid URL.
///
/// It searches [the whole error](super#errors). Any other is a failure, such as a broken connection
/// or a body that does not decode.
pub fn is_callers_fault<Via>(error: &impl AnyError<Via>) -> bool {
    match Finding::search(error.as_error()) {
        Some(Finding::Status(answer)) => !answer.is_failure(),
        Some(Finding::InvalidRequest) => true,
        _ => false,
    }
}

/// For `retry_after`, on a function that returns the response: its [`requested_delay`], or that of
/// a [`StatusError`](super::StatusError).
///
/// It does not make a response a failure: a returned 503 is retried only under
/// `fail_if = `[`is_failure`].
pub fn retry_after<Via>(cause: &Cause<impl Response, impl AnyError<Via>>) -> Option<Duration> {
    match cause {
        Cause::BadValue(response) => requested_delay(response.headers()),
        Cause::Error(error) => kept_delay(error.as_error()),
        Cause::Unavailable(_) => None,
    }
}

/// For `retry_after`, on a function that returns a decoded body: the delay that
/// [`error_for_status`](super::error_for_status) kept. reqwest's method of that name discards the header.
///
/// ```
/// # #[cfg(feature = "reqwest")] mod example {
/// # use resilience_core::{http, retry};
/// # type BoxError = Box<dyn std::error::Error + Send + Sync>;
/// #[retry(retry_after = http::retry_after_error)]
/// async fn text(client: &reqwest::Client, url: &str) -> Result<String, BoxError> {
///     Ok(http::error_for_status(client.get(url).send().await?)?.text().await?)
/// }
/// # }
/// ```
///
/// On a function that returns the response it would miss the header, and so does not compile
/// ("type annotations needed"). Write [`retry_after`] there, which reads errors too.
///
/// ```compile_fail,E0283
/// # use resilience_core::{http, retry};
/// # type BoxError = Box<dyn std::error::Error + Send + Sync>;
/// #[retry(fail_if = http::is_failure, retry_after = http::retry_after_error)]
/// async fn get(url: &str) -> Result<::http::Response<String>, BoxError> {
///     // …
/// #   Ok(Default::default())
/// }
/// ```
pub fn retry_after_error<Body, Via>(
    cause: &Cause<impl for_a_response_write_http_retry_after<Body>, impl AnyError<Via>>,
) -> Option<Duration> {
    let Cause::Error(error) = cause else { return None };
    kept_delay(error.as_error())
}

fn kept_delay(error: &(dyn Error + 'static)) -> Option<Duration> {
    let Some(Finding::Status(answer)) = Finding::search(error) else { return None };
    answer.delay()
}
