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

#[rate_limit(rate = 10, cost = 11)] // mistake
async fn above_the_rate() -> Result<(), Unavailable> {
    Ok(())
}

#[rate_limit(rate = 10, cost = 10)]
async fn the_whole_rate() -> Result<(), Unavailable> {
    Ok(())
}

struct Client;

#[rate_limit(rate = 10, cost = -1)] // mistake
impl Client {
    async fn negative(&self) -> Result<(), Unavailable> {
        Ok(())
    }
}

fn main() {}
