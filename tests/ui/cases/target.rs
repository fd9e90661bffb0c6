use resilience_core::{Unavailable, bulkhead, circuit_breaker};

#[circuit_breaker]
#[bulkhead(max = 1)]
fn not_async() -> Result<u32, Unavailable> { // mistake
    Ok(1)
}

#[circuit_breaker] // mistake
struct NotAFunction;

fn uses_it(_: NotAFunction) {}

trait Api {
    #[circuit_breaker]
    async fn no_body(&self) -> Result<u32, Unavailable>; // mistake
}

#[circuit_breaker]
async fn no_return_type() {} // mistake

fn main() {}
