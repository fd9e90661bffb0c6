//! What a call and the calls around it know of each other.

use std::panic::AssertUnwindSafe;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use resilience_core::UnavailableKind::{CircuitOpen, TimedOut};
use resilience_core::{EventKind, Withheld, circuit_breaker, fallback, registry, retry, timeout};

use crate::support::*;

const FAKE: u32 = 99;

#[circuit_breaker(name = "callers payment", critical, ignore = Error::is_not_found)]
async fn charge(reply: Reply) -> Result {
    answer(reply).await
}

#[timeout("1s")]
async fn write(reply: Reply) -> Result {
    answer(reply).await
}

#[retry]
async fn retried(body: impl AsyncFn() -> Result + Copy) -> Result {
    body().await
}

#[retry(idempotent)]
async fn idempotent(body: impl AsyncFn() -> Result + Copy) -> Result {
    body().await
}

#[fallback(value = FAKE)]
async fn covered(body: impl Future<Output = Result>) -> Result {
    body.await
}

fn withheld(events: &mut resilience_core::Events) -> Vec<Withheld> {
    let why = |kind| if let EventKind::Withheld(why) = kind { Some(why) } else { None };
    drain(events).into_iter().filter_map(|event| why(event.kind)).collect()
}

#[tokio::test(start_paused = true)]
async fn a_failed_charge_is_neither_repeated_nor_covered_up() {
    #[retry]
    #[fallback(value = FAKE)]
    async fn checkout() -> Result {
        charge(DOWN).await
    }
    let test = Test::begin();
    let mut events = registry().subscribe();

    assert_eq!((checkout().await, test.bodies()), (Err(Error::Down), 1));
    assert_eq!(withheld(&mut events), [Withheld::RetryAfterCriticalCall, Withheld::FallbackValue]);
}

#[tokio::test(start_paused = true)]
async fn a_charge_that_went_through_is_not_repeated_for_a_later_failure() {
    let test = Test::begin();
    let checkout = async || charge(OK).await.and(Err(Error::Down));

    assert_eq!(covered(retried(checkout)).await, Ok(FAKE));
    assert_eq!(test.bodies(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_attempt_that_fails_before_its_charge_is_repeated() {
    let _test = Test::begin();
    let lookup = Script::of([DOWN, OK]);

    let checkout = async || charge(Reply::of(Ok(lookup.answer().await? + 1))).await;
    assert_eq!(retried(checkout).await, Ok(2));
}

#[tokio::test(start_paused = true)]
async fn a_refused_charge_may_be_repeated_but_not_covered_up() {
    let _test = Test::begin();
    breaker("callers payment").force_open();

    assert_eq!(refusal(covered(retried(async || charge(OK).await)).await), CircuitOpen);
    assert_eq!(breaker("callers payment").snapshot().rejected, 3);
}

#[tokio::test(start_paused = true)]
async fn a_declined_charge_is_not_covered_up() {
    let _test = Test::begin();
    assert_eq!(covered(charge(NOT_FOUND)).await, Err(Error::NotFound));
}

#[tokio::test(start_paused = true)]
async fn any_failed_charge_counts_whatever_the_others_did() {
    let _test = Test::begin();
    let both = async {
        let _ = charge(DOWN).await;
        charge(OK).await.and(Err(Error::Busy(0)))
    };
    assert_eq!(covered(both).await, Err(Error::Busy(0)));
}

#[tokio::test(start_paused = true)]
async fn critical_holds_at_every_use_of_the_name_and_for_every_key() {
    #[circuit_breaker(name = "callers payment")]
    async fn refund() -> Result {
        answer(DOWN).await
    }
    #[circuit_breaker(critical, key = bank)]
    async fn transfer(bank: &str) -> Result {
        answer(DOWN).await
    }
    let _test = Test::begin();

    assert_eq!(covered(refund()).await, Err(Error::Down));
    assert_eq!(covered(transfer("a")).await, Err(Error::Down));
    breaker("callers payment").disable();
    assert_eq!(covered(refund()).await, Err(Error::Down));
}

#[tokio::test(start_paused = true)]
async fn a_charge_is_judged_after_its_own_retries() {
    #[retry(idempotent)]
    #[circuit_breaker(critical)]
    async fn charge_once(script: &Script) -> Result {
        script.answer().await
    }
    let test = Test::begin();
    let script = Script::of([DOWN, OK]);

    let checkout = async || charge_once(&script).await.and(Err(Error::Down));
    assert_eq!((covered(retried(checkout)).await, test.bodies()), (Ok(FAKE), 2));
}

#[tokio::test(start_paused = true)]
async fn only_a_retry_that_succeeds_makes_up_for_a_failed_charge() {
    let _test = Test::begin();
    let replies = std::cell::RefCell::new(vec![OK, DOWN]);
    let next = || replies.borrow_mut().pop();
    let pay = async || charge(next().ok_or(Error::Busy(0))?).await;

    assert_eq!(covered(async { idempotent(pay).await.and(Err(Error::Down)) }).await, Ok(FAKE));
    replies.replace(vec![DOWN]);
    assert_eq!(covered(idempotent(pay)).await, Err(Error::Busy(0)));
}

#[tokio::test(start_paused = true)]
async fn the_rules_hold_through_three_levels() {
    #[circuit_breaker]
    async fn indifferent() -> Result {
        covered(retried(async || charge(DOWN.after(10)).await)).await
    }
    let test = Test::begin();

    assert_eq!(covered(retried(async || indifferent().await)).await, Err(Error::Down));
    assert_eq!(test.bodies(), 1);
}

#[tokio::test(start_paused = true)]
async fn every_form_that_gives_a_value_is_withheld() {
    #[fallback(fn = list_price, stale = "1h", scope = (), skip(reply), ignore = Error::is_not_found)]
    async fn cached(reply: Reply) -> Result {
        charge(reply).await
    }
    fn list_price() -> u32 {
        FAKE
    }
    let _test = Test::begin();
    let mut events = registry().subscribe();

    assert_eq!((cached(OK).await, cached(DOWN).await), (Ok(1), Err(Error::Down)));
    assert_eq!(withheld(&mut events), [Withheld::FallbackValue]);
    assert_eq!(registry().snapshot().fallbacks.iter().map(|all| all.served()).sum::<u64>(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_charge_that_a_timeout_drops_is_not_covered_up_but_the_error_form_applies() {
    #[timeout("1s")]
    #[fallback(value = FAKE)]
    async fn valued() -> Result {
        charge(HANG).await
    }
    #[timeout("1s")]
    #[fallback(stale = "1h", scope = (), skip(reply), only_unavailable, ignore = |_| false, error = |_| Error::Busy(5))]
    async fn worded(reply: Reply) -> Result {
        charge(reply).await
    }
    let _test = Test::begin();

    assert_eq!(refusal(valued().await), TimedOut);
    assert_eq!((worded(OK).await, worded(HANG).await), (Ok(1), Err(Error::Busy(5))));
}

#[tokio::test(start_paused = true)]
async fn error_beside_a_value_converts_the_timeout_that_drops_a_charge() {
    #[timeout("1s")]
    #[fallback(value = order.len(), error = |_| format!("{order} is in doubt"))]
    async fn checkout(order: String, pays: bool) -> std::result::Result<usize, String> {
        drop(order);
        let result = if pays { charge(HANG).await } else { answer(HANG).await };
        result.map(|_| 0).map_err(|error| error.to_string())
    }
    let _test = Test::begin();
    assert_eq!(checkout("tea".into(), true).await, Err("tea is in doubt".into()));
    assert_eq!(checkout("tea".into(), false).await, Ok(3));
}

#[tokio::test(start_paused = true)]
async fn a_charge_that_loses_a_select_is_not_covered_up() {
    let _test = Test::begin();
    let impatient = async {
        tokio::select! {
            result = retried(async || charge(HANG).await) => result,
            () = wait(10) => Err(Error::Down),
        }
    };
    assert_eq!(covered(impatient).await, Err(Error::Down));
}

#[tokio::test(start_paused = true)]
async fn a_retry_that_is_dropped_in_its_delay_still_tells_of_its_failed_charge() {
    let _test = Test::begin();
    let impatient = async {
        give_up_after(10, idempotent(async || charge(DOWN).await)).await;
        Err(Error::Down)
    };
    assert_eq!(covered(impatient).await, Err(Error::Down));
}

#[tokio::test(start_paused = true)]
async fn a_charge_that_panics_is_not_covered_up_and_leaves_no_trace() {
    let test = Test::begin();
    let caught = async || {
        let panics = idempotent(async || charge(PANIC.after(1)).await);
        AssertUnwindSafe(panics).catch_unwind().await.unwrap_or(Err(Error::Down))
    };

    assert_eq!((covered(retried(caught)).await, test.bodies()), (Err(Error::Down), 1));
    assert_eq!(covered(retried(async || answer(DOWN).await)).await, Ok(FAKE));
    assert_eq!(test.bodies(), 4);
}

#[tokio::test(start_paused = true)]
async fn siblings_never_see_each_other() {
    let test = Test::begin();
    let read = || covered(retried(async || answer(DOWN.after(10)).await));

    let joined = tokio::join!(read(), covered(charge(DOWN.after(5))), write(HANG), read());
    assert_eq!((joined.0, joined.1, joined.3), (Ok(FAKE), Err(Error::Down), Ok(FAKE)));
    assert_eq!(test.bodies(), 8);

    let calls = [read().boxed_local(), charge(DOWN.after(5)).boxed_local()];
    let results: Vec<_> = FuturesUnordered::from_iter(calls).collect().await;
    assert_eq!(results, [Err(Error::Down), Ok(FAKE)]);

    let raced = tokio::select! { result = read() => result, result = charge(HANG) => result };
    assert_eq!((raced, test.bodies()), (Ok(FAKE), 16));
}

#[tokio::test(start_paused = true)]
async fn a_caller_hears_all_that_it_joins() {
    let _test = Test::begin();
    let all = async {
        let (read, _) = tokio::join!(covered(answer(DOWN.after(10))), charge(DOWN.after(5)));
        assert_eq!(read, Ok(FAKE));
        Err(Error::Down)
    };
    assert_eq!(covered(all).await, Err(Error::Down));
}

#[tokio::test(start_paused = true)]
async fn spawning_breaks_the_chain() {
    let test = Test::begin();
    let detached = async || tokio::spawn(charge(DOWN)).await.unwrap();
    assert_eq!((covered(retried(detached)).await, test.bodies()), (Ok(FAKE), 3));
}

#[tokio::test(start_paused = true)]
async fn a_fallback_runs_outside_its_own_function_and_inside_its_callers() {
    #[retry]
    #[fallback(fn = pay_otherwise)]
    async fn pay() -> Result {
        answer(DOWN).await
    }
    async fn pay_otherwise() -> Result {
        charge(OK).await
    }
    let _test = Test::begin();
    breaker("callers payment").force_open();

    assert!(!unavailable(covered(pay()).await).may_have_run());
}

#[tokio::test(start_paused = true)]
async fn only_idempotent_repeats_an_attempt_that_timed_out() {
    #[retry(when = |_| true)]
    #[timeout("1s")]
    async fn careful() -> Result {
        answer(HANG).await
    }
    let test = Test::begin();
    let mut events = registry().subscribe();

    assert_eq!((refusal(careful().await), test.bodies()), (TimedOut, 1));
    assert_eq!((refusal(retried(async || write(HANG).await).await), test.bodies()), (TimedOut, 2));
    assert_eq!(withheld(&mut events), [Withheld::RetryAfterTimeout; 2]);
    assert_eq!(
        (refusal(idempotent(async || write(HANG).await).await), test.bodies()),
        (TimedOut, 5)
    );
    assert_eq!((retried(async || write(DOWN).await).await, test.bodies()), (Err(Error::Down), 8));
}

#[tokio::test(start_paused = true)]
async fn a_timeout_counts_even_if_a_fallback_further_in_has_answered_it() {
    let test = Test::begin();
    let body = async || covered(write(HANG)).await.and(Err(Error::Down));
    assert_eq!((retried(body).await, test.bodies()), (Err(Error::Down), 1));
}

#[tokio::test(start_paused = true)]
async fn a_refusal_in_a_callers_later_attempt_may_have_run() {
    #[circuit_breaker(window = 1, cooldown = "1m")]
    #[timeout("1s")]
    async fn slow_charge() -> Result {
        answer(HANG).await
    }
    let test = Test::begin();

    let through_a_listener = async || retried(async || slow_charge().await).await;
    let last = unavailable(idempotent(through_a_listener).await);
    assert_eq!((last.kind(), last.may_have_run(), test.bodies()), (CircuitOpen, true, 1));

    let later = retried(async || wait(1).map(|()| Err(Error::Down)).await);
    let sibling = wait(101).then(|()| slow_charge());
    assert!(!unavailable(tokio::join!(later, sibling).1).may_have_run());
}

#[tokio::test(start_paused = true)]
async fn a_refused_retry_does_not_make_up_for_a_failed_charge() {
    #[retry(idempotent)]
    #[resilience_core::rate_limit(rate = 1, per = "1m")]
    #[fallback(value = FAKE)]
    async fn checkout() -> Result {
        charge(DOWN).await
    }
    let _test = Test::begin();
    assert_eq!(refusal(checkout().await), resilience_core::UnavailableKind::RateLimited);
}
