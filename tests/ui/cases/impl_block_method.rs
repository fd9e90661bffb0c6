//! No method is left out in silence.
use std::pin::Pin;

use futures_util::stream::BoxStream;
use resilience_core::{Unavailable, bulkhead, circuit_breaker, fallback, unguarded};

type Reply = Result<u32, Unavailable>;
type Later = Pin<Box<dyn Future<Output = Reply>>>;

struct Client;

macro_rules! methods {
    () => {};
}

#[bulkhead(max = 1)]
impl Client {
    async fn unknown(&self) -> Client { // mistake
        Client
    }

    fn aliased_future(&self) -> Later { // mistake
        Box::pin(std::future::ready(Ok(1)))
    }

    fn opaque_future(&self) -> impl Future<Output = Reply> { // mistake
        std::future::ready(Ok(1))
    }

    methods!(); // mistake

    async fn streams(&self) -> Result<BoxStream<'static, u32>, Unavailable> { // mistake
        todo!()
    }

    #[unguarded(bulkhead)] // mistake
    async fn partly(&self) -> Reply {
        Ok(1)
    }
}

#[circuit_breaker(key = host, critical)]
impl Client {
    async fn without_the_key(&self) -> Reply { // mistake
        Ok(1)
    }

    #[fallback(value = 0)] // mistake
    async fn faking(&self, host: &str) -> Reply {
        Ok(host.len() as u32)
    }
}

fn main() {}
