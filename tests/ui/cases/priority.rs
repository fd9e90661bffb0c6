use resilience_core::{Unavailable, bulkhead, rate_limit};

struct Account;

#[bulkhead(max = 10, priority = "high")] // mistake
async fn a_word() -> Result<(), Unavailable> {
    Ok(())
}

#[bulkhead(max = 10, priority = level)] // mistake
async fn a_number(level: u8) -> Result<(), Unavailable> {
    Ok(())
}

#[bulkhead(max = 10, fair)] // mistake
async fn no_tenant() -> Result<(), Unavailable> {
    Ok(())
}

#[bulkhead(max = 10, fair = true)] // mistake
async fn one_tenant() -> Result<(), Unavailable> {
    Ok(())
}

#[bulkhead(max = 10, fair = account)] // mistake
async fn no_hash(account: &Account) -> Result<(), Unavailable> {
    Ok(())
}

#[bulkhead(max = 10, wait = "off")] // mistake
async fn another_word() -> Result<(), Unavailable> {
    Ok(())
}

#[bulkhead(max = 10, fair = tenant, wait = "0s", queue = 5)] // mistake
async fn no_queue(tenant: u32) -> Result<(), Unavailable> {
    Ok(())
}

#[rate_limit(rate = 10, priority = resilience_core::Priority::High)] // mistake
async fn another_policy() -> Result<(), Unavailable> {
    Ok(())
}

#[rate_limit(rate = 10, wait = "auto")] // mistake
async fn another_policys_wait() -> Result<(), Unavailable> {
    Ok(())
}

fn main() {}
