//! `impl` blocks, `blocking` and `stream` among generics, `cfg` and other macros.

use std::fmt::Debug;
use std::pin::Pin;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use resilience_core::testing::isolate;
use resilience_core::{bulkhead, circuit_breaker, registry, retry, unguarded};
use tracing::instrument;

use crate::{Error, Result, assert_send};

/// Gives 1 in its second attempt.
fn second(runs: &mut u32) -> Result<u32> {
    *runs += 1;
    if *runs == 2 { Ok(1) } else { Err(Error::Down) }
}

#[async_trait]
trait Store: Send + Sync {
    async fn get(&self, runs: &mut u32) -> Result<u32>;
    async fn nested(&mut self, runs: &mut u32) -> Result<u32>;
    async fn size(&self) -> usize;
    async fn close(&self);
    async fn raw(&self, runs: &mut u32) -> Result<u32>;
}

macro_rules! store {
    ($Type:ident: $(#[$attribute:meta])+) => {
        struct $Type;

        $(#[$attribute])+
        impl Store for $Type {
            #[instrument(skip(self))]
            async fn get(&self, runs: &mut u32) -> Result<u32> {
                second(runs)
            }

            async fn nested(&mut self, runs: &mut u32) -> Result<u32> {
                self.get(runs).await
            }

            async fn size(&self) -> usize {
                0
            }

            async fn close(&self) {}

            #[unguarded]
            async fn raw(&self, runs: &mut u32) -> Result<u32> {
                second(runs)
            }
        }
    };
}

store!(Above: #[retry] #[bulkhead(max = 1)] #[async_trait]);
store!(Below: #[async_trait] #[retry] #[bulkhead(max = 1)]);
store!(TonicAbove: #[retry] #[bulkhead(max = 1)] #[tonic::async_trait]);
store!(TonicBetween: #[retry] #[tonic::async_trait] #[bulkhead(max = 1)]);

#[tokio::test(start_paused = true)]
async fn async_trait_goes_above_or_below() {
    let _isolation = isolate();
    let stores: [Box<dyn Store>; 4] =
        [Box::new(Above), Box::new(Below), Box::new(TonicAbove), Box::new(TonicBetween)];
    for mut store in stores {
        assert_eq!(store.get(&mut 0).await, Ok(1));
        assert_eq!(store.nested(&mut 0).await, Ok(1));
        assert_eq!(store.raw(&mut 0).await, Err(Error::Down));
        assert_eq!((store.size().await, store.close().await), (0, ()));
    }
}

#[derive(Clone, Debug)]
struct Cache<T, const N: usize>(T);

#[derive(Debug, PartialEq)]
struct Summary;

macro_rules! getter {
    () => {
        async fn made(&self) -> Result<u32> {
            Err(Error::Forbidden)
        }
    };
}

#[retry]
#[circuit_breaker(ignore = |error| error.is_forbidden())]
impl<T: Clone + Debug + Send + Sync, const N: usize> Cache<T, N> {
    const LIMIT: usize = N;

    #[cfg(any())]
    async fn conditional(&self) -> Missing {}

    #[cfg(test)]
    async fn conditional(&self, #[cfg(any())] missing: Missing, runs: &mut u32) -> Result<u32> {
        second(runs)
    }

    #[instrument(err)]
    async fn generic<U: Debug + Clone>(self, value: U, runs: &mut u32) -> Result<U> {
        second(runs).map(|_| value)
    }

    async fn shared(self: Arc<Self>, runs: &mut u32) -> Result<u32> {
        second(runs)
    }

    fn boxed<'a>(&'a self, runs: &'a mut u32) -> BoxFuture<'a, Result<u32>> {
        Box::pin(async move { self.conditional(runs).await })
    }

    fn idle(&self) -> BoxFuture<'_, usize> {
        Box::pin(async move { size_of_val(self) })
    }

    fn summary(&self) -> (Summary, &T) {
        (Summary, &self.0)
    }

    fn value(&self) -> T {
        const _: () = ();
        self.0.clone()
    }

    const fn limit(&self) -> usize {
        let _ = self;
        Self::LIMIT
    }

    #[unguarded]
    async fn summarize(&self) -> Summary {
        Summary
    }

    #[unguarded]
    getter!();
}

#[tokio::test(start_paused = true)]
async fn a_generic_block_takes_every_kind_of_member() {
    let _isolation = isolate();
    let cache = Cache::<u8, 2>(9);
    assert_eq!(assert_send(cache.conditional(&mut 0)).await, Ok(1));
    assert_eq!(cache.clone().generic("a", &mut 0).await, Ok("a"));
    assert_eq!(Arc::new(cache.clone()).shared(&mut 0).await, Ok(1));
    assert_eq!(cache.boxed(&mut 0).await, Ok(1));
    assert_eq!((cache.idle().await, cache.value(), cache.limit()), (1, 9, 2));
    assert_eq!((cache.summary().0, cache.summarize().await), (Summary, Summary));
    assert_eq!(cache.made().await, Err(Error::Forbidden));
    let breaker = registry().circuit_breaker(concat!(module_path!(), "::Cache")).unwrap();
    assert_eq!(breaker.snapshot().successes, 4);
}

trait Job {
    type Output;

    async fn run(&self, runs: &mut u32) -> Self::Output;
}

#[retry]
impl Job for Summary {
    type Output = Result<u32>;

    async fn run(&self, runs: &mut u32) -> Self::Output {
        second(runs)
    }
}

#[tokio::test(start_paused = true)]
async fn a_result_behind_an_associated_type_is_guarded() {
    let _isolation = isolate();
    assert_eq!(Summary.run(&mut 0).await, Ok(1));
}

type Items<T> = Pin<Box<dyn Stream<Item = Result<T>> + Send>>;

#[async_trait]
trait Source {
    async fn watch(&self) -> Result<Items<u32>>;
    fn compute(&self, runs: &mut u32) -> Result<u32>;
}

#[async_trait]
#[circuit_breaker]
impl<T: Send + Sync> Source for Cache<T, 0> {
    #[bulkhead(name = "blocks_streams", max = 9, stream)]
    #[instrument(skip_all)]
    async fn watch(&self) -> Result<Items<u32>> {
        Ok(stream::iter([Ok(1)]).boxed())
    }

    #[retry(delay = "1ms", blocking)]
    #[instrument(skip(self))]
    fn compute(&self, runs: &mut u32) -> Result<u32> {
        second(runs)
    }
}

impl<T: Clone + Send + 'static> Cache<T, 1> {
    #[bulkhead(name = "blocks_streams", stream)]
    #[retry]
    #[instrument(skip_all)]
    async fn into_stream<U: From<T>>(self) -> Result<impl Stream<Item = Result<U>>> {
        Ok(stream::iter([self.0]).map(|item| Ok(item.into())))
    }

    #[bulkhead(name = "blocks_streams", stream)]
    fn later(&self) -> impl Future<Output = Result<BoxStream<'static, T>>> + use<T> {
        let item = self.0.clone();
        async move { Ok(stream::iter([item]).boxed()) }
    }

    #[retry(delay = "1ms", blocking)]
    fn into_value<U: From<T>>(self, runs: &mut u32) -> Result<U> {
        second(runs).map(|_| self.0.into())
    }
}

#[tokio::test]
async fn stream_and_blocking_fit_async_trait_instrument_generics_and_self_by_value() {
    let _isolation = isolate();
    let in_flight = || registry().bulkhead("blocks_streams").unwrap().snapshot().in_flight;
    let boxed = Cache::<u8, 0>(0).watch().await.unwrap();
    let opaque = Cache::<u8, 1>(2).into_stream::<u32>().await.unwrap();
    let later = Cache::<u8, 1>(3).later().await.unwrap();
    assert_eq!(in_flight(), 3);
    let items = boxed.chain(opaque).chain(later.map(|item| Ok(item.into())));
    assert_eq!((items.collect::<Vec<_>>().await, in_flight()), (vec![Ok(1), Ok(2), Ok(3)], 0));

    assert_eq!(Cache::<u8, 0>(0).compute(&mut 0), Ok(1));
    assert_eq!(Cache::<u8, 1>(4).into_value(&mut 0), Ok(4_u64));
}
