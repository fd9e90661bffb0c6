use resilience_core::{Unavailable, rate_limit};

#[rate_limit(name = "plan", key = tenant, rate = quota)]
async fn search(tenant: u32, quota: u32) -> Result<u32, Unavailable> {
    Ok(1)
}

#[rate_limit(name = "plan", key = tenant)] // mistake
async fn suggest(tenant: u32) -> Result<u32, Unavailable> {
    Ok(1)
}

fn main() {}
