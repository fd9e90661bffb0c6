use resilience_core::{Unavailable, circuit_breaker, retry};

mod db {
    pub struct Transaction<'c, Database>(pub &'c Database);
}

#[retry]
async fn exclusive(_: &mut db::Transaction<'_, ()>) -> Result<u32, Unavailable> { // mistake
    Ok(1)
}

#[retry]
async fn shared(_: &db::Transaction<'_, ()>) -> Result<u32, Unavailable> { // mistake
    Ok(1)
}

#[circuit_breaker]
async fn not_retried(_: &mut db::Transaction<'_, ()>) -> Result<u32, Unavailable> {
    Ok(1)
}

struct Transaction;

#[retry]
async fn a_payment(_: &Transaction) -> Result<u32, Unavailable> {
    Ok(1)
}

fn main() {}
