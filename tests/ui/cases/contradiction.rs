use resilience_core::{Unavailable, bulkhead, circuit_breaker, retry};

#[circuit_breaker(window = 10, min_calls = 11)] // mistake
async fn case_0() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(slow_call_rate = 50)] // mistake
async fn case_1() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(cooldown = "1m", max_cooldown = "10s")] // mistake
async fn case_2() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(max_keys = 10)] // mistake
async fn case_3() -> Result<u32, Unavailable> {
    Ok(1)
}

#[bulkhead(max = 1, queue = 5)] // mistake
async fn case_4() -> Result<u32, Unavailable> {
    Ok(1)
}

#[retry(delay = "2s", max_delay = "1s")] // mistake
async fn case_5() -> Result<u32, Unavailable> {
    Ok(1)
}

fn main() {}
