use resilience_core::{Unavailable, circuit_breaker, hedge};

#[circuit_breaker(name = "payment", critical)]
async fn charge() -> Result<(), Unavailable> {
    Ok(())
}

#[hedge(idempotent)]
#[circuit_breaker(name = "payment")] // mistake
async fn refund() -> Result<(), Unavailable> {
    Ok(())
}

fn main() {}
