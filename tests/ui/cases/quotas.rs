use resilience_core::{Unavailable, rate_limit};

#[rate_limit(name = "second", rate = 10)]
#[rate_limit(rate = 1000, per = "24h")] // mistake
async fn unnamed() -> Result<(), Unavailable> {
    Ok(())
}

#[rate_limit(name = "second")]
#[rate_limit(name = "second")] // mistake
async fn twice() -> Result<(), Unavailable> {
    Ok(())
}

#[rate_limit(rate = 10, cost = weight)] // mistake
async fn not_an_integer(weight: f64) -> Result<(), Unavailable> {
    Ok(())
}

fn main() {}
