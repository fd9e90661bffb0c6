//! Under `forbid`, an `allow` in generated code is an error, so that must be silent without one.
#![forbid(
    dead_code,
    improper_ctypes,
    unreachable_code,
    unused_mut,
    unused_parens,
    unused_variables,
    clashing_extern_declarations,
    clippy::diverging_sub_expression,
    clippy::no_effect_underscore_binding,
    clippy::used_underscore_binding
)]

use resilience_core::{circuit_breaker, fallback, retry, testing::isolate};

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

pub async fn results() -> [Result<u32>; 7] {
    let _isolation = isolate();
    [
        keyed(("a", 0), String::new(), &true).await,
        diverges(3).await,
        with_function(2, "", &mut 0).await,
        with_value((1, 0), 2).await,
        with_stale((0, 0), 0, "").await,
        Client(5).owned().await,
        Client(6).borrowed().await,
    ]
}
