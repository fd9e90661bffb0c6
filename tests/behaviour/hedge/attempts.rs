//! When a hedge starts, and whose answer counts.

use std::sync::Arc;

use resilience_core::UnavailableKind::TimedOut;
use resilience_core::{
    EventKind, Hedge, bulkhead, circuit_breaker, fallback, hedge, registry, retry, timeout,
};

use crate::support::*;

fn ok(value: u32, takes: u64) -> Reply {
    Reply::of(Ok(value)).after(takes)
}

#[hedge(name = "hedge.fixed", idempotent, after = "100ms", attempts = 3, budget = "off")]
#[circuit_breaker(name = "hedge.fixed", ignore = Error::is_not_found)]
#[bulkhead(name = "hedge.fixed", max = 9)]
async fn fixed(script: &Script) -> Result {
    script.answer().await
}

async fn race(replies: impl Into<Vec<Reply>>) -> (Result, Vec<u128>, u128) {
    let test = Test::begin();
    let result = fixed(&Script::of(replies)).await;
    assert_eq!(pool("hedge.fixed").snapshot().in_flight, 0);
    (result, test.starts(), test.now())
}

#[tokio::test(start_paused = true)]
async fn the_first_success_wins() {
    assert_eq!(race([ok(1, 100)]).await, (Ok(1), vec![0], 100));
    assert_eq!(race([HANG, ok(2, 30)]).await, (Ok(2), vec![0, 100], 130));
    assert_eq!(race([ok(1, 150), HANG]).await, (Ok(1), vec![0, 100], 150));
    assert_eq!(race([HANG, HANG, ok(3, 900)]).await, (Ok(3), vec![0, 100, 200], 1100));
}

#[tokio::test(start_paused = true)]
async fn a_failure_ends_no_other_attempt_and_the_first_ones_result_stands_for_all() {
    let busy = Reply::of(Err(Error::Busy(1)));
    assert_eq!(race([DOWN.after(50)]).await, (Err(Error::Down), vec![0], 50));
    assert_eq!(race([ok(1, 500), DOWN]).await, (Ok(1), vec![0, 100], 500));
    assert_eq!(race([DOWN.after(150), ok(2, 400)]).await, (Ok(2), vec![0, 100], 500));
    assert_eq!(
        race([DOWN.after(150), busy.after(400)]).await,
        (Err(Error::Down), vec![0, 100], 500)
    );
}

#[tokio::test(start_paused = true)]
async fn a_hedge_is_announced_and_counted_and_its_loser_is_only_dropped() {
    let _test = Test::begin();
    let mut events = registry().subscribe();
    fixed(&Script::of([HANG, OK])).await.unwrap();
    assert!(
        matches!(&drain(&mut events)[..], [event] if matches!(event.kind, EventKind::Hedging { attempt: 2, .. }))
    );
    let all = registry().hedge("hedge.fixed").unwrap().snapshot();
    assert_eq!((all.calls, all.hedges, all.wins), (1, 1, 1));
    let all = breaker("hedge.fixed").snapshot();
    assert_eq!((all.successes, all.failures, all.dropped), (1, 0, 1));
}

#[tokio::test(start_paused = true)]
async fn auto_waits_until_it_knows_the_latency_and_then_follows_it() {
    #[hedge(name = "hedge.auto", idempotent)]
    async fn call(script: &Script) -> Result {
        script.answer().await
    }
    let test = Test::begin();
    let after = || registry().hedge("hedge.auto").unwrap().snapshot().after;
    assert_eq!((call(&Script::of([ok(1, 5000)])).await, test.bodies(), after()), (Ok(1), 1, None));
    for (takes, expected) in [(10, 10..=11), (200, 200..=225)] {
        for _ in 0..200 {
            call(&Script::of([OK.after(takes), OK.after(takes)])).await.unwrap();
        }
        assert!(expected.contains(&after().unwrap().as_millis()), "{:?}", after());
    }
    assert_eq!(call(&Script::of([HANG, ok(2, 1)])).await, Ok(2));
}

#[tokio::test(start_paused = true)]
async fn each_attempt_has_its_own_timeout_and_the_retry_repeats_the_race() {
    #[fallback(value = 7)]
    #[retry(attempts = 2, jitter = 0)]
    #[hedge(idempotent, after = "300ms")]
    #[timeout("1s")]
    async fn call() -> Result {
        answer(HANG).await
    }
    let test = Test::begin();
    assert_eq!((call().await, test.starts(), test.now()), (Ok(7), vec![0, 300, 1400, 1700], 2700));
}

#[tokio::test(start_paused = true)]
async fn total_ends_the_race_and_blames_only_the_attempt_that_had_half() {
    #[hedge(idempotent, after = "600ms")]
    #[circuit_breaker(name = "hedge.total")]
    #[timeout(name = "hedge.total", total = "1s")]
    async fn call() -> Result {
        answer(HANG).await
    }
    let test = Test::begin();
    assert_eq!((refusal(call().await), test.starts(), test.now()), (TimedOut, vec![0, 600], 1000));
    let all = breaker("hedge.total").snapshot();
    assert_eq!((all.failures, all.dropped), (1, 1));
    assert_eq!(registry().timeout("hedge.total").unwrap().snapshot().timed_out, 1);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_further_in_says_that_another_attempt_may_have_run() {
    #[bulkhead(max = 1)]
    async fn inner() -> Result {
        answer(DOWN.after(5 * SECOND)).await
    }
    #[hedge(idempotent, after = "1s", ignore = |error| *error != Error::Down)]
    async fn outer() -> Result {
        inner().await
    }
    let _test = Test::begin();
    assert!(unavailable(outer().await).may_have_run());
}

#[tokio::test(start_paused = true)]
async fn owned_arguments_and_self_are_cloned_for_each_attempt_and_freed() {
    #[derive(Clone, Debug)]
    struct Client(Arc<()>);
    impl Client {
        #[hedge(idempotent, after = "1s")]
        #[fallback(value = format!("{} {path}", Arc::strong_count(&self.0)))]
        async fn get(self, mut path: String, (takes, _): (u64, u8)) -> Result<String> {
            path.push('!');
            answer(DOWN.after(takes)).await?;
            Ok(format!("{self:?} {path}"))
        }
    }
    let test = Test::begin();
    let call = tokio::spawn(Client(Arc::new(())).get("a".into(), (2000, 0)));
    assert_eq!((call.await.unwrap().unwrap(), test.bodies()), ("1 a".into(), 2));
}

#[tokio::test(start_paused = true)]
async fn a_stale_value_goes_by_the_start_of_the_attempt_that_won() {
    #[hedge(idempotent, after = "100ms")]
    #[fallback(stale = "1h", scope = (), skip(script), ignore = Error::is_not_found)]
    async fn read(script: &Script) -> Result {
        script.answer().await
    }
    let _test = Test::begin();
    for (hedged, kept) in [([ok(1, 300), HANG], 2), ([HANG, ok(1, 200)], 1)] {
        let (hedged, between) = (Script::of(hedged), Script::of([ok(2, 0)]));
        let later = async {
            wait(50).await;
            read(&between).await
        };
        assert_eq!(tokio::join!(read(&hedged), later), (Ok(1), Ok(2)));
        assert_eq!(read(&Script::of([DOWN])).await, Ok(kept));
    }
}

#[tokio::test(start_paused = true)]
async fn a_handle_hedges_too() {
    let test = Test::begin();
    let hedge = Hedge::builder("hedge.handle").after(ms(40)).register().unwrap();
    let script = Script::of([HANG, ok(2, 5)]);
    assert_eq!((hedge.call_idempotent(|| script.answer()).await, test.now()), (Ok(2), 45));
}

#[tokio::test(start_paused = true)]
async fn an_ignored_error_does_not_beat_an_attempt_that_goes_on_to_succeed() {
    #[hedge(idempotent, after = "10ms", budget = "off", ignore = Error::is_not_found)]
    async fn create(script: &Script) -> Result {
        script.answer().await
    }
    let _test = Test::begin();
    assert_eq!(create(&Script::of([OK.after(50), NOT_FOUND])).await, Ok(1));
    assert_eq!(create(&Script::of([NOT_FOUND.after(20), OK.after(50)])).await, Ok(1));
    assert_eq!(create(&Script::of([DOWN.after(50), NOT_FOUND])).await, Err(Error::NotFound));
}
