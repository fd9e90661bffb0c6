use resilience_core::{Unavailable, bulkhead};

#[bulkhead(name = "search", max = 10, fair = tenant)]
async fn for_a_tenant(tenant: &str) -> Result<(), Unavailable> {
    Ok(())
}

#[bulkhead(name = "search")] // mistake
async fn for_nobody() -> Result<(), Unavailable> {
    Ok(())
}

fn main() {}
