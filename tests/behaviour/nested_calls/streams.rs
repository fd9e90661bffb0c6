//! A stream reports to whoever polls it.

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use resilience_core::UnavailableKind::TimedOut;
use resilience_core::{Handling, Rules, circuit_breaker, fallback, retry, timeout};

use crate::support::*;

#[circuit_breaker(critical, stream, ignore = Error::is_not_found)]
async fn pay(steps: Vec<Reply>) -> Result<impl Stream<Item = Result>> {
    Ok(stream::iter(steps).then(answer))
}

#[tokio::test(start_paused = true)]
async fn no_fallback_covers_a_critical_stream_that_fails_or_is_dropped() {
    #[fallback(value = vec![7])]
    #[timeout("1s")]
    async fn checkout(steps: impl Stream<Item = Result>, then: Reply) -> Result<Vec<u32>> {
        let done = steps.try_collect().await?;
        answer(then).await.map(|_| done)
    }
    let _test = Test::begin();
    let read = async |steps| checkout(pay(steps).await.unwrap(), DOWN).await;
    assert_eq!(read(vec![OK, DOWN]).await, Err(Error::Down));
    assert_eq!(read(vec![OK, NOT_FOUND]).await, Err(Error::NotFound));
    assert_eq!(refusal(read(vec![OK, HANG]).await), TimedOut);
    assert_eq!(read(vec![OK, OK]).await, Ok(vec![7]), "the stream itself has succeeded");
}

struct BusyIsInDoubt;

impl Rules<Error> for BusyIsInDoubt {
    fn on_error(&self, error: &Error) -> Handling {
        if let Error::Busy(_) = error { Handling::new().in_doubt() } else { Handling::new() }
    }
}

#[tokio::test(start_paused = true)]
async fn a_plain_retry_repeats_neither_an_idle_stream_nor_an_item_in_doubt() {
    #[circuit_breaker(rules = BusyIsInDoubt, stream)]
    #[timeout(idle = "1s")]
    async fn upload(item: Reply) -> Result<impl Stream<Item = Result>> {
        Ok(stream::once(answer(item)))
    }
    #[retry]
    async fn caller(item: Reply) -> Result<Vec<u32>> {
        upload(item).await?.try_collect().await
    }
    for (item, runs) in [(HANG, 1), (Reply::of(Err(Error::Busy(0))), 1), (DOWN, 3)] {
        let test = Test::begin();
        caller(item).await.unwrap_err();
        assert_eq!(test.bodies(), runs);
    }
}
