//! Spans, as an OpenTelemetry exporter gets them.

mod attempts;
mod events;
pub mod export;
mod waits;

use std::io;
use std::time::Duration;

use tokio::time::sleep;

type Result<T = ()> = io::Result<T>;

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Answers after this long.
async fn answer(millis: u64, is_good: bool) -> Result {
    sleep(ms(millis)).await;
    if is_good { Ok(()) } else { Err(io::Error::other("down")) }
}
