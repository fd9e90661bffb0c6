//! Last good values: whose they are, how old, and when they go.

use resilience_core::{circuit_breaker, fallback, timeout};

use crate::support::*;

#[circuit_breaker(name = "stale", window = 1000)]
#[fallback(stale = "5m", capacity = 3, skip(reply), scope = (), ignore = Error::is_not_found)]
async fn price(_sku: &str, reply: Reply) -> Result {
    answer(reply).await
}

#[timeout("1s")]
#[fallback(stale = "5m", skip(reply), scope = (), only_unavailable, ignore = Error::is_not_found, fail_if = |n| *n == 500)]
async fn balance(reply: Reply) -> Result {
    answer(reply).await
}

fn gives(value: u32) -> Reply {
    Reply::of(Ok(value))
}

#[tokio::test(start_paused = true)]
async fn a_key_gets_its_own_value_until_that_is_too_old() {
    let _test = Test::begin();
    price("a", gives(7)).await.unwrap();
    assert_eq!((price("a", DOWN).await, price("b", DOWN).await), (Ok(7), Err(Error::Down)));
    wait(300 * SECOND).await;
    assert_eq!(price("a", DOWN).await, Ok(7));
    wait(1).await;
    assert_eq!(price("a", DOWN).await, Err(Error::Down));
}

#[tokio::test(start_paused = true)]
async fn a_healthy_call_always_runs_and_renews_the_value() {
    let _test = Test::begin();
    price("a", gives(7)).await.unwrap();
    wait(200 * SECOND).await;
    assert_eq!(price("a", gives(8)).await, Ok(8));
    wait(200 * SECOND).await;
    assert_eq!(price("a", DOWN).await, Ok(8));
}

#[tokio::test(start_paused = true)]
async fn it_answers_for_an_open_breaker() {
    let test = Test::begin();
    price("a", gives(7)).await.unwrap();
    breaker("stale").force_open();
    assert_eq!((price("a", OK).await, test.bodies()), (Ok(7), 1));
    assert_eq!(unavailable(price("b", OK).await).name(), "stale");
}

#[tokio::test(start_paused = true)]
async fn at_capacity_the_least_recently_used_value_goes() {
    let _test = Test::begin();
    for (sku, reply) in
        [("a", gives(1)), ("b", gives(2)), ("c", gives(3)), ("a", DOWN), ("d", gives(4))]
    {
        price(sku, reply).await.unwrap();
    }
    for (sku, kept) in [("a", Some(1)), ("b", None), ("c", Some(3)), ("d", Some(4))] {
        assert_eq!(price(sku, DOWN).await.ok(), kept, "{sku}");
    }
}

#[tokio::test(start_paused = true)]
async fn another_form_answers_on_a_miss_and_is_not_cached() {
    #[fallback(stale = "1m", value = list_price, skip(reply, list_price), scope = (), ignore = Error::is_not_found)]
    async fn call(list_price: u32, reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    assert_eq!((call(10, DOWN).await, call(20, DOWN).await), (Ok(10), Ok(20)));
    assert_eq!((call(30, gives(7)).await, call(30, DOWN).await), (Ok(7), Ok(7)));
}

#[tokio::test(start_paused = true)]
async fn an_ignored_error_withdraws_the_value_of_its_key_alone() {
    let _test = Test::begin();
    price("a", gives(7)).await.unwrap();
    price("b", gives(8)).await.unwrap();
    assert_eq!(price("a", NOT_FOUND).await, Err(Error::NotFound));
    assert_eq!((price("a", DOWN).await, price("b", DOWN).await), (Err(Error::Down), Ok(8)));
    price("a", gives(9)).await.unwrap();
    assert_eq!(price("a", DOWN).await, Ok(9));
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_only_unavailable_passes_on_keeps_the_value_unless_it_is_ignored() {
    let _test = Test::begin();
    balance(gives(7)).await.unwrap();
    for (reply, passed_on) in [(DOWN, Err(Error::Down)), (gives(500), Ok(500))] {
        assert_eq!((balance(reply).await, balance(HANG).await), (passed_on, Ok(7)));
    }
    assert_eq!(balance(NOT_FOUND).await, Err(Error::NotFound));
    assert!(balance(HANG).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_slow_success_does_not_bring_back_a_value_withdrawn_meanwhile() {
    let _test = Test::begin();
    let slow = start(price("a", gives(7).after(100))).await;
    assert_eq!(price("a", NOT_FOUND).await, Err(Error::NotFound));
    assert_eq!(slow.await.unwrap(), Ok(7));
    assert_eq!(price("a", DOWN).await, Err(Error::Down));
}

#[tokio::test(start_paused = true)]
async fn a_slow_failure_is_not_served_a_value_withdrawn_meanwhile() {
    let _test = Test::begin();
    price("a", gives(7)).await.unwrap();
    let slow = start(price("a", DOWN.after(100))).await;
    assert_eq!(price("a", NOT_FOUND).await, Err(Error::NotFound));
    assert_eq!(slow.await.unwrap(), Err(Error::Down));
}

#[tokio::test(start_paused = true)]
async fn a_bad_value_is_replaced_and_never_kept() {
    #[fallback(stale = "1m", skip(status), scope = (), ignore = Error::is_not_found, fail_if = |n| *n >= 500)]
    async fn call(status: u32) -> Result {
        Ok(status)
    }
    let _test = Test::begin();
    assert_eq!((call(500).await, call(503).await), (Ok(500), Ok(503)));
    assert_eq!((call(200).await, call(503).await), (Ok(200), Ok(200)));
}

#[tokio::test(start_paused = true)]
async fn one_scopes_value_is_never_served_to_another() {
    struct Client(&'static str);
    impl Client {
        #[fallback(stale = "1m", skip(reply), scope = self.0, ignore = Error::is_not_found)]
        async fn invoice(&self, _number: &str, reply: Reply) -> Result {
            answer(reply).await
        }
    }
    let _test = Test::begin();
    Client("ab").invoice("c", gives(7)).await.unwrap();
    assert_eq!(Client("ab").invoice("c", DOWN).await, Ok(7));
    assert_eq!(Client("xy").invoice("c", DOWN).await, Err(Error::Down));
    assert_eq!(Client("a").invoice("bc", DOWN).await, Err(Error::Down));
}

#[tokio::test(start_paused = true)]
async fn keys_that_hash_alike_are_not_mixed_up() {
    #[derive(Clone, PartialEq, Eq)]
    struct User(u32);
    impl std::hash::Hash for User {
        fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
    }
    #[fallback(stale = "1m", skip(reply), scope = (), ignore = Error::is_not_found)]
    async fn call(_user: &User, reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    call(&User(1), gives(7)).await.unwrap();
    assert_eq!((call(&User(2), DOWN).await, call(&User(1), DOWN).await), (Err(Error::Down), Ok(7)));
}

#[tokio::test(start_paused = true)]
async fn a_failed_attempt_keeps_the_value_and_an_ignored_error_in_a_later_one_withdraws_it() {
    #[resilience_core::retry(idempotent)]
    #[timeout("1s")]
    #[fallback(stale = "5m", skip(script), scope = (), only_unavailable, ignore = Error::is_not_found)]
    async fn retried(script: &Script) -> Result {
        script.answer().await
    }

    let _test = Test::begin();
    retried(&Script::of([gives(7)])).await.unwrap();
    assert_eq!(retried(&Script::of([DOWN, HANG, HANG])).await, Ok(7));
    assert_eq!(retried(&Script::of([DOWN, NOT_FOUND])).await, Err(Error::NotFound));
    assert!(retried(&Script::of([HANG; 3])).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_slow_success_does_not_replace_the_value_of_a_later_call() {
    let _test = Test::begin();
    let slow = start(price("a", gives(7).after(100))).await;
    price("a", gives(8)).await.unwrap();
    assert_eq!(slow.await.unwrap(), Ok(7));
    assert_eq!(price("a", DOWN).await, Ok(8));
}

#[tokio::test(start_paused = true)]
async fn withdrawals_of_other_keys_matter_only_to_a_call_that_outlasts_ten_thousand() {
    for (withdrawals, served) in [(10_000, Ok(8)), (10_001, Err(Error::Down))] {
        let _test = Test::begin();
        let slow = start(price("a", gives(8).after(100))).await;
        for other in 0..withdrawals {
            price(&other.to_string(), NOT_FOUND).await.unwrap_err();
        }
        slow.await.unwrap().unwrap();
        assert_eq!(price("a", DOWN).await, served);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_outlasts_ten_thousand_withdrawals_still_replaces_an_older_value() {
    let _test = Test::begin();
    price("a", gives(1)).await.unwrap();
    let slow = start(price("a", gives(2).after(100))).await;
    for other in 0..10_001 {
        price(&other.to_string(), NOT_FOUND).await.unwrap_err();
    }
    assert_eq!((slow.await.unwrap(), price("a", DOWN).await), (Ok(2), Ok(2)));
}

#[tokio::test(start_paused = true)]
async fn a_slow_success_does_not_take_the_place_of_a_later_one_that_was_evicted() {
    let _test = Test::begin();
    let slow = start(price("a", gives(1).after(100))).await;
    for sku in ["a", "b", "c", "d"] {
        price(sku, gives(2)).await.unwrap();
    }
    assert_eq!((slow.await.unwrap(), price("a", DOWN).await), (Ok(1), Err(Error::Down)));
}

#[tokio::test(start_paused = true)]
async fn asking_for_a_value_that_is_too_old_does_not_keep_it() {
    let _test = Test::begin();
    price("old", OK).await.unwrap();
    wait(301 * SECOND).await;
    for sku in ["b", "c"] {
        price(sku, gives(7)).await.unwrap();
    }
    price("old", DOWN).await.unwrap_err();
    price("d", OK).await.unwrap();
    assert_eq!(price("b", DOWN).await, Ok(7));
}

#[tokio::test(start_paused = true)]
async fn a_task_local_user_in_the_scope_gets_only_their_own_value() {
    tokio::task_local!(static USER: &'static str);
    #[fallback(stale = "1m", skip(reply), scope = USER.get(), ignore = Error::is_not_found)]
    async fn inbox(reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    USER.scope("ann", inbox(gives(7))).await.unwrap();
    assert_eq!(USER.scope("bob", inbox(DOWN)).await, Err(Error::Down));
    assert_eq!(USER.scope("ann", inbox(DOWN)).await, Ok(7));
}

#[tokio::test(start_paused = true)]
async fn a_retried_attempt_is_newer_than_a_call_made_during_its_delay() {
    #[resilience_core::retry(attempts = 2, jitter = 0)]
    #[fallback(stale = "5m", skip(script), scope = (), ignore = Error::is_not_found)]
    async fn access(script: &Script) -> Result {
        script.answer().await
    }
    for meanwhile in [gives(7), NOT_FOUND] {
        let _test = Test::begin();
        let (retried, between) = (Script::of([DOWN, gives(8)]), Script::of([meanwhile]));
        let (last, _) = tokio::join!(access(&retried), access(&between));
        assert_eq!(last, Ok(8));
        assert_eq!(access(&Script::of([DOWN; 2])).await, Ok(8));
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_queued_is_as_new_as_the_start_of_its_body() {
    #[resilience_core::bulkhead(max = 1, wait = "1s")]
    #[fallback(stale = "5m", skip(reply), scope = (), ignore = Error::is_not_found)]
    async fn queued(reply: Reply) -> Result {
        answer(reply).await
    }
    let _test = Test::begin();
    let _ = tokio::join!(queued(NOT_FOUND.after(100)), queued(gives(8)));
    assert_eq!(queued(DOWN).await, Ok(8));
}

#[tokio::test(start_paused = true)]
async fn a_slow_withdrawal_spares_the_value_of_an_attempt_that_began_later() {
    let _test = Test::begin();
    let slow = start(price("a", NOT_FOUND.after(100))).await;
    price("a", gives(8)).await.unwrap();
    assert_eq!(slow.await.unwrap(), Err(Error::NotFound));
    assert_eq!(price("a", DOWN).await, Ok(8));
}

#[tokio::test(start_paused = true)]
async fn a_slow_withdrawal_does_not_undo_a_later_one() {
    let _test = Test::begin();
    let (first, between) = (NOT_FOUND.after(100), gives(7).after(200));
    let _ = tokio::join!(price("a", first), price("a", between), price("a", NOT_FOUND));
    assert_eq!(price("a", DOWN).await, Err(Error::Down));
}
