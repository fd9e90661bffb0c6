//! The attributes add a constant to a future, never a multiple of its body.

use std::hint::black_box;

use resilience_core::{bulkhead, circuit_breaker, fallback, hedge, rate_limit, retry, timeout};

use crate::{Result, pending_once};

const LIMIT: usize = 512;

async fn body<const BYTES: usize>(sku: &str) -> Result {
    let buffer = [0u8; BYTES];
    pending_once().await;
    black_box((&buffer, sku));
    Ok(1)
}

async fn plain<const BYTES: usize>(sku: &str) -> Result {
    body::<BYTES>(sku).await
}

#[fallback(fn = list_price)]
#[retry(idempotent)]
#[circuit_breaker]
#[rate_limit(rate = 100, wait = "1s")]
#[bulkhead(max = 10, wait = "1s")]
#[timeout("1s")]
async fn all_six<const BYTES: usize>(sku: &str) -> Result {
    body::<BYTES>(sku).await
}

#[fallback(fn = list_price)]
#[retry(idempotent)]
#[circuit_breaker(key = sku)]
#[rate_limit(key = sku, rate = 100, wait = "1s")]
#[bulkhead(key = sku, max = 10, wait = "1s")]
#[timeout("1s")]
async fn keyed<const BYTES: usize>(sku: &str) -> Result {
    body::<BYTES>(sku).await
}

#[fallback(stale = "1m", scope = (), ignore = |_| false)]
#[retry(idempotent)]
#[circuit_breaker]
#[rate_limit(rate = 100, wait = "1s")]
#[bulkhead(max = 10, wait = "1s")]
#[timeout("1s")]
async fn stale<const BYTES: usize>(sku: &str) -> Result {
    body::<BYTES>(sku).await
}

fn list_price(sku: &str) -> Option<u32> {
    sku.parse().ok()
}

fn added<const BYTES: usize>() -> [usize; 3] {
    let sizes = [
        size_of_val(&all_six::<BYTES>("")),
        size_of_val(&keyed::<BYTES>("")),
        size_of_val(&stale::<BYTES>("")),
    ];
    sizes.map(|size| size - size_of_val(&plain::<BYTES>("")))
}

#[test]
fn all_six_add_at_most_512_bytes_whatever_the_bodys_size() {
    let added = [added::<0>(), added::<64>(), added::<1024>(), added::<65_536>()];
    println!("bytes added without keys, with keys, with `stale`: {added:?}");
    assert!(added.as_flattened().iter().all(|&bytes| bytes <= LIMIT));
}

#[test]
fn a_hedged_future_holds_only_its_first_body() {
    #[hedge(idempotent)]
    #[circuit_breaker]
    async fn hedged<const BYTES: usize>(sku: &str) -> Result {
        body::<BYTES>(sku).await
    }
    let added = size_of_val(&hedged::<65_536>("")) - size_of_val(&plain::<65_536>(""));
    assert!(added <= 2 * LIMIT, "{added}");
}

#[test]
#[allow(clippy::large_types_passed_by_value, reason = "that is the case")]
fn an_owned_argument_adds_one_copy_of_itself() {
    async fn plain(request: [u8; 1024]) -> Result {
        pending_once().await;
        Ok(request[0].into())
    }

    #[fallback(value = request[0].into())]
    #[retry(idempotent)]
    #[circuit_breaker]
    #[rate_limit(rate = 100, wait = "1s")]
    #[bulkhead(max = 10, wait = "1s")]
    #[timeout("1s")]
    async fn all_six(request: [u8; 1024]) -> Result {
        pending_once().await;
        Ok(request[0].into())
    }

    let added = size_of_val(&all_six([0; 1024])) - size_of_val(&plain([0; 1024]));
    assert!(added <= LIMIT + 1024, "{added}");
}
