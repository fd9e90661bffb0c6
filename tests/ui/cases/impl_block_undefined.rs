use resilience_core::{Unavailable, bulkhead, circuit_breaker};

type Result = std::result::Result<u32, Unavailable>;

struct Client<const N: usize>;

#[bulkhead(max = UNDEFINED)] // mistake
impl Client<2> {
    async fn a(&self) -> Result { Ok(1) }
    async fn b(&self) -> Result { Ok(1) }
}

#[circuit_breaker(key = undefined)] // mistake
impl Client<10> {
    async fn a(&self) -> Result { Ok(1) }
    async fn b(&self) -> Result { Ok(1) }
}

fn main() {}
