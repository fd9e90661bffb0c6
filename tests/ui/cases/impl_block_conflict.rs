use resilience_core::{Unavailable, bulkhead};

#[bulkhead(name = "api", max = 1)]
async fn first() -> Result<u32, Unavailable> { Ok(1) }

struct Client;

#[bulkhead(name = "api", max = 2)] // mistake
impl Client {
    async fn a(&self) -> Result<u32, Unavailable> { Ok(1) }
    async fn b(&self) -> Result<u32, Unavailable> { Ok(1) }
}

fn main() {
    let _ = (first(), Client.a(), Client.b());
}
