use futures_util::stream::{self, BoxStream, Empty, Stream};
use resilience_core::{Unavailable, bulkhead, circuit_breaker, fallback, timeout};

#[bulkhead(max = 1)] // mistake
async fn escapes_the_bulkhead() -> Result<impl Stream<Item = u32>, Unavailable> {
    Ok(stream::empty())
}

#[timeout("1s")] // mistake
async fn escapes_the_timeout() -> Result<BoxStream<'static, u32>, Unavailable> {
    Ok(Box::pin(stream::empty()))
}

#[timeout(idle = "1s")] // mistake
async fn idle_without_a_stream() -> Result<u32, Unavailable> {
    Ok(1)
}

#[bulkhead(max = 1, stream)]
async fn not_boxed() -> Result<Empty<u32>, Unavailable> { // mistake
    Ok(stream::empty())
}

#[timeout(idle = "1s", stream)]
async fn cannot_fail() -> Result<impl Stream<Item = u32>, Unavailable> { // mistake
    Ok(stream::empty())
}

#[bulkhead(max = 1, stream)]
#[circuit_breaker(stream = false)] // mistake
async fn both() -> Result<impl Stream<Item = u32>, Unavailable> {
    Ok(stream::empty())
}

#[bulkhead(max = 1, stream = "yes")] // mistake
async fn not_a_choice() -> Result<u32, Unavailable> {
    Ok(1)
}

#[fallback(stale = "1m", scope = (), ignore = |_| false, stream)] // mistake
async fn kept() -> Result<impl Stream<Item = u32>, Unavailable> {
    Ok(stream::empty())
}

#[timeout(lifetime = "5m")] // mistake
async fn lifetime_without_stream() -> Result<u32, resilience_core::Unavailable> {
    Ok(1)
}

fn main() {}
