use resilience_core::{Unavailable, bulkhead, circuit_breaker, fallback, retry, timeout};

#[circuit_breaker(failure_rate = 0.5)] // mistake
async fn case_0() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(failure_rate = "50%")] // mistake
async fn case_1() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(cooldown = 30)] // mistake
async fn case_2() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(cooldown = 30s)] // mistake
async fn case_3() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(cooldown = "30")] // mistake
async fn case_4() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(cooldown = "soon")] // mistake
async fn case_5() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(cooldown = "5M")] // mistake
async fn case_6() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(critical = true)] // mistake
async fn case_7() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(window)] // mistake
async fn case_8() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(window = 10 probes = 1)] // mistake
async fn case_9() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(name = 7)] // mistake
async fn case_10() -> Result<u32, Unavailable> {
    Ok(1)
}

#[bulkhead(max = "many")] // mistake
async fn case_11() -> Result<u32, Unavailable> {
    Ok(1)
}

#[fallback(fn = "cached")] // mistake
async fn case_12() -> Result<u32, Unavailable> {
    Ok(1)
}

#[fallback(fn = || 1)] // mistake
async fn case_13() -> Result<u32, Unavailable> {
    Ok(1)
}

#[retry(attempts = 1.5)] // mistake
async fn case_14() -> Result<u32, Unavailable> {
    Ok(1)
}

#[timeout(2)] // mistake
async fn case_15() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(cooldown = 5000)] // mistake
async fn case_104() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(failure_rate = 50%)] // mistake
async fn case_105() -> Result<u32, Unavailable> {
    Ok(1)
}

#[resilience_core::bulkhead(adaptive = true)] // mistake
async fn with_a_value() -> std::io::Result<u32> {
    Ok(1)
}

#[circuit_breaker(hang = "never")] // mistake
async fn no_such_word() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(cooldown = "off")] // mistake
async fn cannot_be_off() -> Result<u32, Unavailable> {
    Ok(1)
}

#[circuit_breaker(ramp_up = "auto")] // mistake
async fn cannot_be_automatic() -> Result<u32, Unavailable> {
    Ok(1)
}

fn main() {}
