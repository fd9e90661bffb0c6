use resilience_core::{Unavailable, circuit_breaker, retry, timeout};

#[retry] // mistake
#[timeout("1s")]
async fn no_choice() -> Result<u32, Unavailable> {
    Ok(1)
}

#[timeout(name = "set elsewhere")]
#[retry(attempts = 2)] // mistake
async fn named_timeout() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(critical)]
#[retry] // mistake
#[timeout("1s")]
async fn when_would_not_do_here() -> Result<u32, Unavailable> {
    Ok(1)
}

#[retry(idempotent)]
#[timeout("1s")]
async fn retries_timeouts() -> Result<u32, Unavailable> {
    Ok(1)
}

#[retry(when = |_| true)]
#[timeout("1s")]
async fn never_retries_timeouts() -> Result<u32, Unavailable> {
    Ok(1)
}

fn main() {}
