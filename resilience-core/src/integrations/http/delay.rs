//! `Retry-After`, and the headers that say the same in milliseconds.

use std::time::{Duration, SystemTime};

use http::header::{DATE, RETRY_AFTER};
use http::{HeaderMap, HeaderValue};

/// About 136 years: above any `max_delay`, and still safe to add to an `Instant`.
const LONGEST: Duration = Duration::from_secs(u32::MAX as u64);

/// Those of `OpenAI` and Azure.
const IN_MILLISECONDS: [&str; 2] = ["retry-after-ms", "x-ms-retry-after-ms"];

/// The wait that a response asks for.
///
/// `retry-after-ms` and `x-ms-retry-after-ms` come first, as they are more exact. `Retry-After` can be
/// in seconds, with or without a fraction, or a date. Of several values, the longest counts.
///
/// A date is measured from the response's own `Date` if it has one, so the two clocks need not
/// agree. Zero, a past date and anything malformed give `None`, which leaves a retry to its own
/// backoff: a server cannot make its clients spin. A huge value gives 136 years, which ends the
/// retries.
pub fn requested_delay(headers: &HeaderMap) -> Option<Duration> {
    named_delay(headers).filter(|delay| !delay.is_zero())
}

/// The same, but zero or a past date gives zero.
pub(super) fn named_delay(headers: &HeaderMap) -> Option<Duration> {
    let until = |moment: SystemTime| {
        let now = headers.get(DATE).and_then(date).unwrap_or_else(SystemTime::now);
        moment.duration_since(now).unwrap_or_default().min(LONGEST)
    };
    let exact = IN_MILLISECONDS.iter().flat_map(|&name| headers.get_all(name));
    let exact = exact.filter_map(|value| number(value, 1000.0)).max();
    let standard = headers.get_all(RETRY_AFTER).iter();
    let standard =
        standard.filter_map(|value| number(value, 1.0).or_else(|| date(value).map(until)));
    exact.filter(|delay| !delay.is_zero()).or_else(|| standard.max()).or(exact)
}

fn number(value: &HeaderValue, units_in_a_second: f64) -> Option<Duration> {
    let text = value.to_str().ok()?.trim();
    // `f64` would also take a sign, an exponent or `NaN`.
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let units = text.parse::<f64>().ok().filter(|_| is_plain)?;
    Some(Duration::from_secs_f64((units / units_in_a_second).min(LONGEST.as_secs_f64())))
}

fn date(value: &HeaderValue) -> Option<SystemTime> {
    httpdate::parse_http_date(value.to_str().ok()?).ok()
}
