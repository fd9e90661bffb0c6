use resilience_core::{circuit_breaker, fallback, timeout};

struct MyError;

#[circuit_breaker]
async fn plain() -> Result<u32, MyError> { // mistake
    Ok(1)
}

#[timeout("1s")]
#[fallback(fn = maybe)] // mistake
async fn may_let_it_through() -> Result<u32, MyError> {
    Ok(1)
}

fn maybe() -> Option<u32> {
    None
}

fn main() {}
