//! One nesting, in whatever order the attributes are written.

use resilience_core::UnavailableKind::{CircuitOpen, RateLimited, TimedOut};
use resilience_core::{
    Cause, bulkhead, circuit_breaker, fallback, rate_limit, registry, retry, timeout,
};

use crate::support::*;

/// Puts the attributes that the letters stand for, in their order, on a function.
macro_rules! stacked {
    ([$($done:tt)*]) => { $($done)* async fn call(reply: Reply) -> Result { answer(reply).await } };
    ([$($done:tt)*] F $($rest:tt)*) => { stacked!([$($done)* #[fallback(value = 0)]] $($rest)*); };
    ([$($done:tt)*] R $($rest:tt)*) => { stacked!([$($done)* #[retry(jitter = 0, idempotent)]] $($rest)*); };
    ([$($done:tt)*] C $($rest:tt)*) => { stacked!([$($done)* #[circuit_breaker(name = "nesting", window = 4)]] $($rest)*); };
    ([$($done:tt)*] L $($rest:tt)*) => { stacked!([$($done)* #[rate_limit(name = "nesting", rate = 5, per = "1h")]] $($rest)*); };
    ([$($done:tt)*] B $($rest:tt)*) => { stacked!([$($done)* #[bulkhead(name = "nesting", max = 1, wait = "5s")]] $($rest)*); };
    ([$($done:tt)*] T $($rest:tt)*) => { stacked!([$($done)* #[timeout("1s")]] $($rest)*); };
}

/// Runs `$check` on a function for each order.
macro_rules! orders {
    ($check:ident: $($($letter:ident)+),+) => {$({
        stacked!([] $($letter)+);
        Box::pin($check(stringify!($($letter)+), call)).await;
    })+};
}

#[tokio::test(start_paused = true)]
async fn retry_breaker_and_fallback_give_three_bodies_then_one_fallback_in_every_order() {
    async fn check(order: &str, call: impl AsyncFn(Reply) -> Result) {
        let test = Test::begin();
        let mut events = registry().subscribe();
        assert_eq!((call(DOWN).await, test.bodies()), (Ok(0), 3), "{order}");
        assert_eq!(breaker("nesting").snapshot().failures, 3, "{order}");
        let told: Vec<_> = drain(&mut events).iter().map(|event| event.kind.to_string()).collect();
        let expected = [
            "attempt 1 failed; retrying in 100ms",
            "attempt 2 failed; retrying in 200ms",
            "attempt 3 failed; giving up: no attempt is left",
            "served the `value` fallback",
        ];
        assert_eq!(told, expected, "{order}");
    }
    orders!(check: F R C, F C R, R F C, R C F, C F R, C R F);
}

#[tokio::test(start_paused = true)]
async fn all_six_behave_alike_in_any_order() {
    async fn check(order: &str, call: impl AsyncFn(Reply) -> Result) {
        let test = Test::begin();
        let taken = pool("nesting").try_acquire().unwrap();
        // It queues for longer than the timeout, and each attempt then times out and is recorded.
        let (hung, ()) = tokio::join!(call(HANG), async {
            wait(2000).await;
            drop(taken);
        });
        assert_eq!((hung, test.starts()), (Ok(0), vec![2000, 3100, 4300]), "{order}");
        // The fourth failure opens the breaker, which then refuses before a turn is spent.
        assert_eq!((call(DOWN).await, call(OK).await), (Ok(0), Ok(0)), "{order}");
        assert_eq!(limit("nesting").snapshot().available, 1, "{order}");
        // The rate limit refuses before a permit is taken, and the breaker does not record that.
        breaker("nesting").reset();
        assert_eq!((call(OK).await, call(OK).await), (Ok(1), Ok(0)), "{order}");
        let all = breaker("nesting").snapshot();
        assert_eq!((all.successes, all.failures, all.rejected), (1, 4, 1), "{order}");
        assert_eq!((pool("nesting").snapshot().admitted, test.now()), (1 + 5, 5300), "{order}");
    }
    // Two Latin squares: in each, every attribute takes every place. In the first, each also
    // directly follows every other.
    orders!(check:
        F R T C B L, R C F L T B, C L R B F T, L B C T R F, B T L F C R, T F B R L C,
        F R C L B T, R C L B T F, C L B T F R, L B T F R C, B T F R C L, T F R C L B,
        T B L C R F
    );
}

#[circuit_breaker(name = "nesting.queued", window = 1, probes = 1, slow_call = "1s")]
#[bulkhead(name = "nesting.queued", max = 1, wait = "1h", queue = 10)]
async fn queued(reply: Reply) -> Result {
    answer(reply).await
}

#[tokio::test(start_paused = true)]
async fn a_call_that_queued_in_a_bulkhead_asks_the_breaker_again() {
    let test = Test::begin();
    let (failed, second, third) =
        tokio::join!(biased; queued(DOWN.after(10)), queued(OK), queued(OK));
    assert_eq!((failed, refusal(second)), (Err(Error::Down), CircuitOpen));
    assert!(!unavailable(third).may_have_run());
    assert_eq!((test.bodies(), pool("nesting.queued").snapshot().in_flight), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waited_for_its_turn_asks_the_breaker_again() {
    #[circuit_breaker(window = 1)]
    #[rate_limit(rate = 1, wait = "1s")]
    async fn call(reply: Reply) -> Result {
        answer(reply).await
    }
    let test = Test::begin();
    let (failed, waited) = tokio::join!(biased; call(DOWN.after(10)), call(OK));
    assert_eq!((failed, refusal(waited), test.bodies()), (Err(Error::Down), CircuitOpen, 1));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_queued_through_a_cooldown_becomes_a_probe() {
    let _test = Test::begin();
    let breaker = breaker("nesting.queued");
    let taken = pool("nesting.queued").try_acquire().unwrap();
    let waiter = start(queued(OK)).await;
    breaker.try_acquire().unwrap().failure();
    wait(30 * SECOND).await;
    drop(taken);
    assert_eq!(waiter.await.unwrap(), Ok(1));
    assert_eq!(breaker.state(), resilience_core::State::Closed);
}

#[tokio::test(start_paused = true)]
async fn a_probe_that_queued_is_not_refused_for_its_own_slot() {
    let _test = Test::begin();
    play("F", queued).await;
    wait(30 * SECOND).await;
    let taken = pool("nesting.queued").try_acquire().unwrap();
    let probe = start(queued(OK)).await;
    drop(taken);
    assert_eq!(probe.await.unwrap(), Ok(1));
}

#[tokio::test(start_paused = true)]
async fn time_in_a_queue_does_not_make_a_call_slow() {
    let _test = Test::begin();
    let taken = pool("nesting.queued").try_acquire().unwrap();
    let waiter = start(queued(OK.after(900))).await;
    give_up_after(5 * SECOND, queued(OK)).await;
    drop(taken);
    assert_eq!(waiter.await.unwrap(), Ok(1));
    assert_eq!(breaker("nesting.queued").snapshot().slow_calls, 0);
}

#[tokio::test(start_paused = true)]
async fn waiting_for_a_turn_holds_no_permit_and_is_not_timed() {
    #[rate_limit(rate = 1, per = "5s", wait = "5s")]
    #[bulkhead(name = "nesting.turn", max = 1)]
    #[timeout("1s")]
    async fn call() -> Result {
        answer(HANG).await
    }
    let test = Test::begin();
    assert_eq!(refusal(call().await), TimedOut);
    let waiter = start(call()).await;
    assert_eq!(pool("nesting.turn").snapshot().in_flight, 0);
    assert_eq!(refusal(call().await), RateLimited);
    assert_eq!((refusal(waiter.await.unwrap()), test.now()), (TimedOut, 6000));
}

#[tokio::test(start_paused = true)]
async fn the_fallback_holds_no_permit_and_is_not_timed() {
    #[bulkhead(name = "nesting.fallback", max = 1)]
    #[timeout("1s")]
    #[fallback(fn = permits_held)]
    async fn call() -> Result<u64> {
        Err(Error::Down)
    }
    async fn permits_held(_: Cause<u64, Error>) -> u64 {
        wait(HOUR).await;
        pool("nesting.fallback").snapshot().in_flight
    }
    let _test = Test::begin();
    assert_eq!(call().await, Ok(0));
}
