use resilience_core::{circuit_breaker, fallback, retry, timeout};

struct MyError;

#[circuit_breaker]
async fn plain() -> Result<u32, MyError> { // mistake
    Ok(1)
}

#[circuit_breaker]
#[fallback(fn = maybe)] // mistake
async fn may_let_it_through() -> Result<u32, MyError> {
    Ok(1)
}

#[timeout("1s")]
#[fallback(value = 0)]
async fn may_time_out_in_a_critical_call() -> Result<u32, MyError> { // mistake
    Ok(1)
}

#[timeout("1s")]
#[fallback(fn = maybe)]
async fn has_both_reasons() -> Result<u32, MyError> { // mistake
    Ok(1)
}

#[retry(idempotent)]
#[circuit_breaker]
#[fallback(fn = u32::max_value)]
async fn may_be_refused_after_a_critical_call() -> Result<u32, MyError> { // mistake
    Ok(1)
}

fn maybe() -> Option<u32> {
    None
}

fn main() {}
