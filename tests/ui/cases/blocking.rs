use resilience_core::{Unavailable, bulkhead, fallback, timeout};

#[bulkhead(max = 1, blocking)] // mistake
async fn already_async() -> Result<u32, Unavailable> {
    Ok(1)
}

#[bulkhead(max = 1, blocking)]
#[timeout("1s")] // mistake
fn with_a_timeout() -> Result<u32, Unavailable> {
    Ok(1)
}

#[bulkhead(max = 1, blocking, stream)] // mistake
fn with_a_stream() -> Result<u32, Unavailable> {
    Ok(1)
}

#[fallback(fn = later, blocking)] // mistake
fn with_an_async_fallback() -> Result<u32, Unavailable> {
    Ok(1)
}

async fn later() -> u32 {
    0
}

fn main() {}
