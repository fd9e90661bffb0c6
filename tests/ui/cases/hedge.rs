use resilience_core::{Unavailable, bulkhead, circuit_breaker, hedge};

#[hedge] // mistake
async fn no_word() -> Result<u32, Unavailable> {
    Ok(1)
}

#[hedge(idempotent)]
async fn shared_buffer(buffer: &mut Vec<u8>) -> Result<usize, Unavailable> { // mistake
    Ok(buffer.len())
}

#[hedge(idempotent)] // mistake
#[bulkhead(max = 1, blocking)]
fn blocks() -> Result<u32, Unavailable> {
    Ok(1)
}

#[hedge(idempotent)] // mistake
#[circuit_breaker(critical)]
async fn moves_money() -> Result<u32, Unavailable> {
    Ok(1)
}

#[hedge(idempotent)] // mistake
#[bulkhead(max = 1, stream)]
async fn streams() -> Result<u32, Unavailable> {
    Ok(1)
}

struct Once;

#[hedge(idempotent)]
async fn not_clone(once: Once) -> Result<Once, Unavailable> { // mistake
    Ok(once)
}

fn main() {}
