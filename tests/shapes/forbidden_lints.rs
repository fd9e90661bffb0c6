//! Under `forbid`, an `allow` in generated code is an error, so that must be silent without one.
#![forbid(
    dead_code,
    improper_ctypes,
    unexpected_cfgs,
    unreachable_code,
    unused_mut,
    unused_parens,
    unused_variables,
    clashing_extern_declarations,
    clippy::diverging_sub_expression,
    clippy::items_after_statements,
    clippy::no_effect_underscore_binding,
    clippy::used_underscore_binding
)]

use futures_util::{Stream, StreamExt};
use resilience_core::{bulkhead, circuit_breaker, fallback, retry, testing::isolate, unguarded};

use crate::{Error, Result};

#[circuit_breaker(name = "forbidden", window = 100, key = host)]
#[retry]
async fn keyed((host, mut port): (&str, u32), _unused: String, _flag: &bool) -> Result<u32> {
    port += 1;
    Ok(port)
}

#[retry]
async fn diverges(mut count: u32) -> Result<u32> {
    loop {
        count -= 1;
        if count == 1 {
            return Ok(count);
        }
    }
}

#[fallback(fn = cached)]
async fn with_function(_id: u32, _sku: &str, _out: &mut u32) -> Result<u32> {
    Err(Error::Down)
}

fn cached(id: u32, _: &str, _: &mut u32) -> u32 {
    id
}

#[fallback(value = first + extra)]
async fn with_value((first, mut second): (u32, u32), extra: u32) -> Result<u32> {
    second += 1;
    if second > 0 { Err(Error::Down) } else { Ok(0) }
}

#[fallback(stale = "1m", scope = user, ignore = Error::is_forbidden)]
async fn with_stale((user, _page): (u32, u32), _id: u32, _sku: &str) -> Result<u32> {
    Ok(4)
}

#[derive(Clone)]
struct Client(u32);

impl Client {
    #[retry]
    #[fallback(value = self.0)]
    async fn owned(self) -> Result<u32> {
        Err(Error::Down)
    }

    #[retry]
    #[fallback(fn = Self::last)]
    async fn borrowed(&mut self) -> Result<u32> {
        Err(Error::Down)
    }

    fn last(&self) -> u32 {
        self.0
    }
}

#[circuit_breaker(name = "forbidden_block", window = 100, key = self.0)]
#[retry]
impl Client {
    async fn in_block(&mut self, _unused: String) -> Result<u32> {
        Ok(self.left_out().0)
    }

    fn left_out(&self) -> Client {
        const NONE: u32 = 0;
        Client(self.0 + NONE)
    }

    #[unguarded]
    async fn unguarded(&self) -> Result<u32> {
        Ok(self.0)
    }
}

#[retry]
#[circuit_breaker(key = host)]
#[fallback(value = spare)]
fn future(
    (host, mut port): (&str, u32),
    mut step: u32,
    spare: u32,
    _note: &str,
) -> impl Future<Output = Result<u32>> + use<> {
    const ONE: u32 = 1;
    port += ONE;
    let mut sum = 0;
    async move {
        step += ONE;
        sum += port + step;
        Ok(sum)
    }
}

#[circuit_breaker]
#[fallback(fn = maybe, error = |_| Error::Down)]
async fn with_function_and_error(_id: u32) -> Result<u32> {
    Err(Error::Down)
}

fn maybe(id: u32) -> Option<u32> {
    (id > 0).then_some(id)
}

#[retry(blocking)]
fn blocking(mut count: u32, _unused: String) -> Result<u32> {
    count += 1;
    Ok(count)
}

#[bulkhead(max = 1, stream)]
async fn streaming(item: u32) -> Result<impl Stream<Item = Result<u32>> + Unpin> {
    Ok(futures_util::stream::iter([Ok(item)]))
}

pub async fn results() -> [Result<u32>; 13] {
    let _isolation = isolate();
    [
        keyed(("a", 0), String::new(), &true).await,
        diverges(3).await,
        with_function(2, "", &mut 0).await,
        with_value((1, 0), 2).await,
        with_stale((0, 0), 0, "").await,
        Client(5).owned().await,
        Client(6).borrowed().await,
        Client(7).in_block(String::new()).await,
        Client(8).unguarded().await,
        future(("a", 3), 4, 0, "").await,
        with_function_and_error(10).await,
        blocking(10, String::new()),
        streaming(12).await.unwrap().next().await.unwrap(),
    ]
}
