//! `grpc-retry-pushback-ms`, as gRPC's retry design (gRFC A6) defines it: a signed 32-bit number.

use std::time::Duration;

use http::HeaderMap;

use crate::outcome::rules::Handling;

pub(super) const PUSHBACK: &str = "grpc-retry-pushback-ms";

/// What a failure with this metadata asks for.
pub(super) fn handling(metadata: &HeaderMap) -> Handling {
    let mut values = metadata.get_all(PUSHBACK).iter();
    let Some(value) = values.next() else { return Handling::new() };
    let millis = value.to_str().ok().and_then(|text| text.parse::<i32>().ok());
    match (millis.map(u64::try_from), values.next()) {
        (Some(Ok(millis)), None) => Handling::new().retry_after(Duration::from_millis(millis)),
        _ => Handling::new().not_retried(),
    }
}
