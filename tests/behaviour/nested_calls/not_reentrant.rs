//! Streams and hedges under an `impl` block, which can outlast or outnumber their caller's permit.

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use resilience_core::UnavailableKind::BulkheadFull;
use resilience_core::{bulkhead, circuit_breaker, hedge};

use crate::support::*;

type Items = BoxStream<'static, Result>;

struct Feed;

#[circuit_breaker(name = "apart")]
#[bulkhead(name = "apart", max = 1)]
impl Feed {
    #[bulkhead(name = "apart", stream)]
    async fn subscribe(&self) -> Result<Items> {
        Ok(stream::iter([OK.after(1000), DOWN]).then(answer).boxed())
    }

    #[bulkhead(name = "apart", stream)]
    async fn relay(&self) -> Result<Items> {
        self.subscribe().await
    }

    async fn drain(&self) -> Result<usize> {
        Ok(self.subscribe().await?.count().await)
    }

    async fn start(&self) -> Result<()> {
        tokio::spawn(self.subscribe().await?.count());
        Ok(())
    }

    #[hedge(idempotent, after = "10ms")]
    async fn get(&self) -> Result {
        answer(OK.after(50)).await
    }

    async fn wrap(&self) -> Result {
        self.get().await
    }
}

/// Successes, failures, and permits in use.
fn counts() -> (u64, u64, u64) {
    let all = breaker("apart").snapshot();
    (all.successes, all.failures, pool("apart").snapshot().in_flight)
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_outlives_its_caller_gets_a_permit() {
    let _test = Test::begin();
    Feed.start().await.unwrap();
    wait(500).await;
    assert_eq!((refusal(Feed.start().await), counts()), (BulkheadFull, (0, 0, 1)));
    wait(1000).await;
    assert_eq!(counts(), (0, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn one_that_its_caller_drains_or_passes_on_needs_no_permit_and_gives_one_outcome() {
    let _test = Test::begin();
    assert_eq!((Feed.drain().await, counts()), (Ok(2), (0, 1, 0)));
    let mut items = Feed.relay().await.unwrap();
    assert_eq!((items.next().await, counts()), (Some(Ok(1)), (0, 1, 1)));
    assert_eq!((items.count().await, counts()), (1, (0, 2, 0)));
}

#[tokio::test(start_paused = true)]
async fn a_hedge_of_a_sibling_needs_its_own_permit() {
    let test = Test::begin();
    assert_eq!((Feed.wrap().await, test.bodies()), (Ok(1), 1));
}
