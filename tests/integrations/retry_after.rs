//! Reading `Retry-After`.

use std::time::Duration;

use ::http::{HeaderMap, HeaderValue, Response};
use resilience_core::{http, retry, testing};
use tokio::time::Instant;

const NOW: &str = "Sun, 06 Nov 1994 08:49:37 GMT";
const LONGEST: u64 = u32::MAX as u64;

fn seconds(date: Option<&'static str>, values: &[&[u8]]) -> Option<u64> {
    let mut headers = HeaderMap::new();
    headers.extend(date.map(|date| (::http::header::DATE, HeaderValue::from_static(date))));
    for value in values {
        headers.append("retry-after", HeaderValue::from_bytes(value).unwrap());
    }
    http::requested_delay(&headers).map(|delay| delay.as_secs())
}

#[test]
fn seconds_and_all_three_date_forms_are_read_against_the_servers_clock() {
    for value in [
        "120",
        " 0120 ",
        "Sun, 06 Nov 1994 08:51:37 GMT",
        "Sunday, 06-Nov-94 08:51:37 GMT",
        "Sun Nov  6 08:51:37 1994",
    ] {
        assert_eq!(seconds(Some(NOW), &[value.as_bytes()]), Some(120), "{value}");
    }
}

#[test]
fn without_a_valid_date_header_the_local_clock_is_used() {
    for date in [None, Some("yesterday")] {
        assert_eq!(seconds(date, &[NOW.as_bytes()]), None);
        assert_eq!(seconds(date, &[b"Fri, 31 Dec 9999 23:59:59 GMT"]), Some(LONGEST));
    }
}

#[test]
fn zero_past_and_malformed_values_ask_for_nothing() {
    let past = "Sun, 06 Nov 1994 08:49:36 GMT";
    let no_such_day = "Sun, 99 Nov 1994 08:49:37 GMT";
    for value in [
        "",
        " ",
        "0",
        "0.0",
        ".",
        "1.2.3",
        "-1",
        "+5",
        "1e9",
        "NaN",
        "5s",
        "५",
        NOW,
        past,
        no_such_day,
    ] {
        assert_eq!(seconds(Some(NOW), &[value.as_bytes()]), None, "{value}");
    }
    assert_eq!(seconds(Some(NOW), &[b"\xff\xfe"]), None);
}

#[test]
fn huge_values_saturate_and_the_longest_of_several_wins() {
    assert_eq!(seconds(None, &[b"18446744073709551615"]), Some(LONGEST));
    assert_eq!(seconds(None, &[&[b'9'; 10_000]]), Some(LONGEST));
    assert_eq!(seconds(None, &[b"3", b"soon", b"7", b"5"]), Some(7));
}

#[test]
fn fractions_and_milliseconds_are_read_and_the_finer_header_wins() {
    for (headers, millis) in [
        (&[("retry-after", "1.75")][..], 1750),
        (&[("retry-after-ms", "1500")], 1500),
        (&[("x-ms-retry-after-ms", "250.0")], 250),
        (&[("retry-after", "2"), ("retry-after-ms", "1200")], 1200),
        (&[("retry-after", "2"), ("retry-after-ms", "soon")], 2000),
        (&[("retry-after", "2"), ("retry-after-ms", "0")], 2000),
    ] {
        let parsed =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let delay = http::requested_delay(&parsed.collect());
        assert_eq!(delay, Some(Duration::from_millis(millis)), "{headers:?}");
    }
}

#[retry(attempts = 2, jitter = 0, max_elapsed = "1m", fail_if = http::is_failure, retry_after = http::retry_after)]
async fn busy(retry_after: &str) -> anyhow::Result<Response<()>> {
    Ok(Response::builder().status(429).header("retry-after", retry_after).body(())?)
}

#[tokio::test(start_paused = true)]
async fn a_retry_waits_as_asked_but_neither_spins_nor_hangs() {
    let _isolation = testing::isolate();
    for (value, millis) in [("7", 7000), ("0", 100), ("soon", 100), ("99999999999999999999", 0)] {
        let start = Instant::now();
        assert_eq!(busy(value).await.unwrap().status(), 429);
        assert_eq!(start.elapsed(), Duration::from_millis(millis), "{value}");
    }
}
