//! Steady traffic, and a dependency that it can overload.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::support::{Result, wait};

/// Four workers behind a queue. They go on with a request whose caller has given up.
#[derive(Clone)]
pub struct Workers(Arc<Semaphore>);

/// Milliseconds between calls, for work of 20 ms: half of what the workers can do, and 2.5 times.
pub const LIGHT: u64 = 10;
pub const HEAVY: u64 = 2;

impl Workers {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(4)))
    }

    /// A request that takes a worker for 20 ms.
    pub fn work(&self) -> impl Future<Output = Result> + Send + use<> {
        let workers = Arc::clone(&self.0);
        async move {
            let request = tokio::spawn(async move {
                let _worker = workers.acquire().await;
                wait(20).await;
            });
            request.await.unwrap();
            Ok(1)
        }
    }
}

/// The calls that ended while they were being sent.
#[derive(Debug, Default)]
pub struct Tally {
    pub served: u64,
    pub failed: u64,
    /// The milliseconds that the last one served took.
    pub latency: u128,
}

/// Makes a call every `gap` milliseconds for `seconds`. Those that have not ended by then go on.
pub async fn send<F>(gap: u64, seconds: u64, call: impl Fn() -> F) -> Tally
where
    F: Future<Output = Result> + Send + 'static,
{
    let (mut calls, mut tally) = (JoinSet::new(), Tally::default());
    for _ in 0..seconds * 1000 / gap {
        let (call, began) = (call(), Instant::now());
        calls.spawn(async move { call.await.map(|_| began.elapsed().as_millis()) });
        wait(gap).await;
        while let Some(ended) = calls.try_join_next() {
            match ended.unwrap() {
                Ok(latency) => (tally.served, tally.latency) = (tally.served + 1, latency),
                Err(_) => tally.failed += 1,
            }
        }
    }
    calls.detach_all();
    tally
}
