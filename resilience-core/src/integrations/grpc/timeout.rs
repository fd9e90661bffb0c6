//! `grpc-timeout`, as gRPC over HTTP/2 defines it: at most eight digits, and a unit.

use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue};
use tonic::Status;

const NAME: HeaderName = HeaderName::from_static("grpc-timeout");
const DIGITS: usize = 8;
const LARGEST: u128 = 99_999_999;
const UNITS: [(char, Duration); 6] = [
    ('n', Duration::from_nanos(1)),
    ('u', Duration::from_micros(1)),
    ('m', Duration::from_millis(1)),
    ('S', Duration::from_secs(1)),
    ('M', Duration::from_secs(60)),
    ('H', Duration::from_secs(3600)),
];

/// The shortest that is written, or `Err` if any is malformed.
pub(crate) fn read(headers: &HeaderMap) -> Result<Option<Duration>, ()> {
    headers.get_all(NAME).iter().try_fold(None, |shortest: Option<Duration>, value| {
        let time = parse(value).ok_or(())?;
        Ok(Some(shortest.map_or(time, |shortest| shortest.min(time))))
    })
}

fn parse(value: &HeaderValue) -> Option<Duration> {
    let text = value.to_str().ok()?;
    let (digits, unit) =
        UNITS.into_iter().find_map(|(letter, unit)| Some((text.strip_suffix(letter)?, unit)))?;
    if digits.len() > DIGITS || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    unit.checked_mul(digits.parse().ok()?)
}

/// Rounds down, in the finest unit that fits.
pub(crate) fn write(headers: &mut HeaderMap, time: Duration) {
    let counts = UNITS.map(|(letter, unit)| (time.as_nanos() / unit.as_nanos(), letter));
    let (count, letter) =
        counts.into_iter().find(|&(count, _)| count <= LARGEST).unwrap_or((LARGEST, 'H'));
    let value = format!("{count}{letter}").try_into().expect("digits and a letter are a value");
    headers.insert(NAME, value);
}

/// Its code is one that no breaker counts.
pub(crate) fn malformed() -> Status {
    Status::invalid_argument(
        "malformed grpc-timeout: expected 1 to 8 digits, and then H, M, S, m, u or n",
    )
}
