use resilience_core::{Unavailable, bulkhead};

#[bulkhead(name = "search", adaptive)]
async fn declares() -> Result<u32, Unavailable> {
    Ok(1)
}

mod equal {
    #[super::bulkhead(name = "search", adaptive)]
    pub async fn call() -> std::io::Result<u32> {
        Ok(1)
    }
}

mod fixed {
    #[super::bulkhead(name = "search", max = 1000)] // mistake
    pub async fn call() -> std::io::Result<u32> {
        Ok(1)
    }
}

fn main() {}
