//! A stream's first item, and its `lifetime`.

use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use resilience_core::UnavailableKind::TimedOut;
use resilience_core::stream::started;
use resilience_core::{Config, bulkhead, circuit_breaker, registry, retry, timeout};

use crate::support::*;

type Items = BoxStream<'static, Result>;

fn items(replies: Vec<Reply>) -> Items {
    stream::iter(replies).then(answer).boxed()
}

#[retry(idempotent, delay = "0s")]
#[timeout(after = "1s", stream)]
async fn first_of(attempts: &mut Vec<Vec<Reply>>) -> Result<Items> {
    Ok(started(items(attempts.remove(0))).await?.boxed())
}

#[tokio::test(start_paused = true)]
async fn the_timeout_and_the_retry_cover_the_first_item_and_no_other() {
    let test = Test::begin();
    let mut attempts = vec![vec![HANG], vec![DOWN, OK], vec![OK, DOWN.after(5000), OK]];
    let stream = first_of(&mut attempts).await.unwrap();
    assert_eq!(test.now(), 1000);
    assert_eq!(stream.collect::<Vec<_>>().await, [Ok(1), Err(Error::Down), Ok(1)]);
}

#[tokio::test(start_paused = true)]
async fn a_started_stream_keeps_its_size_and_an_empty_one_is_not_polled_again() {
    assert_eq!(started(items(vec![OK, OK])).await.unwrap().size_hint(), (2, Some(2)));
    let empty = stream::unfold((), async |()| None::<(Result, ())>);
    assert_eq!(started(Box::pin(empty)).await.unwrap().count().await, 0);
}

#[tokio::test(start_paused = true)]
async fn the_lifetime_covers_the_opening_too() {
    #[timeout(lifetime = "5s", stream)]
    async fn silent() -> Result<Items> {
        Ok(started(items(vec![HANG])).await?.boxed())
    }
    let test = Test::begin();
    assert_eq!((refusal(silent().await.map(drop)), test.now()), (TimedOut, 5000));
}

#[circuit_breaker(name = "mortal")]
#[bulkhead(name = "mortal", max = 1)]
#[timeout(name = "mortal", lifetime = "1s", stream)]
async fn mortal(gap: u64) -> Result<Items> {
    wait(100).await;
    Ok(items(vec![OK.after(gap); 100]))
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_trickles_or_hangs_fails_at_its_lifetime() {
    for (gap, idle, good) in [(200, "off", 4), (200, "250ms", 4), (HOUR, "off", 0), (HOUR, "1m", 0)]
    {
        let test = Test::begin();
        let toml = format!("timeout.mortal.idle = '{idle}'");
        registry().configure(Config::from_toml(&toml).unwrap()).unwrap();
        let mut stream = mortal(gap).await.unwrap();
        let mut all: Vec<_> = stream.by_ref().collect().await;
        assert_eq!((refusal(all.pop().unwrap()), all.len(), test.now()), (TimedOut, good, 1000));
        assert_eq!(
            (breaker("mortal").snapshot().failures, pool("mortal").snapshot().in_flight),
            (1, 0)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_consumer_is_cut_off_too_but_that_is_no_failure() {
    let _test = Test::begin();
    let mut stream = mortal(0).await.unwrap();
    assert_eq!(stream.next().await, Some(Ok(1)));
    wait(900).await;
    assert_eq!((refusal(stream.next().await.unwrap()), stream.next().await), (TimedOut, None));
    assert_eq!(breaker("mortal").snapshot().failures, 0);
}
