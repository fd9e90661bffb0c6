use std::pin::Pin;

use resilience_core::{Unavailable, rate_limit};

#[rate_limit(rate = 10, settle = 5)] // mistake
async fn no_closure() -> Result<u32, Unavailable> {
    Ok(1)
}

#[rate_limit(rate = 10, settle = |share| *share)] // mistake
async fn no_integer() -> Result<f64, Unavailable> {
    Ok(1.0)
}

#[rate_limit(rate = 10, stream, settle = |_| 1)] // mistake
async fn streamed() -> Result<Pin<Box<u32>>, Unavailable> {
    Ok(Box::pin(1))
}

fn main() {}
