use futures_util::TryFuture;
use futures_util::future::BoxFuture;
use resilience_core::{Unavailable, circuit_breaker, retry};

type Reply = Result<u32, Unavailable>;

async fn fetch() -> Reply {
    Ok(1)
}

#[circuit_breaker]
fn without_a_block() -> impl Future<Output = Reply> { // mistake
    fetch()
}

#[circuit_breaker]
fn without_an_output() -> impl TryFuture<Ok = u32, Error = Unavailable> { // mistake
    async { fetch().await }
}

#[circuit_breaker]
fn passing_it_by(is_urgent: bool) -> BoxFuture<'static, Reply> {
    if is_urgent {
        return Box::pin(async { fetch().await }); // mistake
    }
    Box::pin(async { fetch().await })
}

#[retry]
fn begun_outside() -> BoxFuture<'static, Reply> {
    let call: BoxFuture<'static, Reply> = Box::pin(fetch()); // mistake
    Box::pin(async move { call.await })
}

#[circuit_breaker(fail_if = |count| *count > limit)] // mistake
fn shadowing(limit: u32) -> impl Future<Output = Reply> {
    let limit = limit * 2;
    async move { Ok(limit) }
}

#[circuit_breaker]
fn no_result() -> BoxFuture<'static, u32> { // mistake
    Box::pin(async { 1 })
}

#[circuit_breaker]
fn returns_other_work(is_quick: bool) -> std::pin::Pin<Box<dyn Future<Output = Result<u32, Unavailable>>>> {
    if is_quick {
        return Box::pin(fetch()); // mistake
    }
    Box::pin(async { Ok(1) })
}

fn main() {}
