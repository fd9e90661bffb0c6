//! The figures that snapshots give, and whom they are about.

use resilience_core::{Bulkhead, CircuitBreaker, RateLimit, Reason, State, fallback, registry};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_keyed_breaker_sums_the_windows_of_its_keys() {
    let _test = Test::begin();
    let builder = CircuitBreaker::builder("sums").window(4).slow_call(ms(10)).keyed();
    let hosts = builder.register().unwrap();
    for key in ["a", "b"] {
        let slow = hosts.for_key(key).try_acquire().unwrap();
        wait(20).await;
        slow.success();
        hosts.for_key(key).try_acquire().unwrap().failure();
        hosts.for_key(key).try_acquire().unwrap().failure();
    }
    hosts.for_key("c").try_acquire().unwrap().success();
    hosts.for_key("d").try_acquire().unwrap().success();

    let all = hosts.snapshot();
    assert_eq!((all.window_calls, all.window_failures, all.window_slow_calls), (8, 4, 2));
    assert_eq!((all.failure_rate, all.slow_call_rate, all.slow_calls), (Some(50.0), Some(25.0), 2));
}

#[tokio::test(start_paused = true)]
async fn a_keyed_breaker_is_dated_by_the_key_in_trouble_longest() {
    for (first, second) in [("a", "b"), ("b", "a")] {
        let _test = Test::begin();
        let hosts = CircuitBreaker::builder("oldest")
            .window(2)
            .cooldown(ms(30 * SECOND))
            .keyed()
            .register()
            .unwrap();
        let (first, second) = (hosts.for_key(first), hosts.for_key(second));
        wait(100 * SECOND).await;
        first.try_acquire().unwrap().success();
        first.try_acquire().unwrap().failure();
        wait(5 * SECOND).await;
        (0..2).for_each(|_| second.try_acquire().unwrap().failure());

        for recently_used in ["a", "b"] {
            drop(hosts.for_key(recently_used));
            let all = hosts.snapshot();
            assert_eq!((all.since, all.cooldown_left), (ms(5 * SECOND), Some(ms(25 * SECOND))));
            assert!(matches!(all.reason, Some(Reason::FailureRate { failures: 1, calls: 2, .. })));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_made_under_a_hold_is_released_with_the_others() {
    let _test = Test::begin();
    let hosts = CircuitBreaker::builder("held").keyed().register().unwrap();
    hosts.force_open();
    drop(hosts.for_key("late"));
    let config = "circuit_breaker.held.mode = 'disabled'";
    registry().configure(resilience_core::Config::from_toml(config).unwrap()).unwrap();
    assert_eq!(hosts.key_state("late"), Some(State::ForcedOpen));
    hosts.reset();
    assert_eq!(hosts.key_state("late"), Some(State::Disabled));
}

#[tokio::test(start_paused = true)]
async fn what_is_left_is_told_for_each_key_and_refusals_name_their_key() {
    let _test = Test::begin();
    let pool = Bulkhead::builder("left").max(3).keyed().register().unwrap();
    let limit = RateLimit::builder("left").rate(3).keyed().register().unwrap();
    let mut events = registry().subscribe();
    let take = || (pool.for_key("a").try_acquire(), limit.for_key("a").try_acquire());

    let _first = take();
    assert_eq!((pool.snapshot().available, limit.key_state("a")), (2, Some(2)));
    wait(300).await;
    let _rest = [take(), take()];
    assert_eq!(take().1.unwrap_err().retry_after(), Some(ms(700)));
    let keys: Vec<_> = drain(&mut events).into_iter().map(|event| event.key).collect();
    assert_eq!(keys, [Some("a".into()), Some("a".into())]);
}

#[tokio::test(start_paused = true)]
async fn a_fallback_counts_its_entries_and_all_that_it_served() {
    #[resilience_core::timeout("1s")]
    #[fallback(stale = "1m", skip(reply), scope = (), error = |_| Error::Down, only_unavailable, ignore = |_| false)]
    async fn counted(_key: u32, reply: Reply) -> Result {
        answer(reply).await
    }

    let _test = Test::begin();
    for (key, reply) in [(1, OK), (2, OK), (1, HANG), (1, HANG), (2, HANG), (3, HANG), (4, HANG)] {
        let _ = counted(key, reply).await;
    }
    let fallbacks = registry().snapshot().fallbacks;
    let stats = fallbacks.iter().find(|fallback| fallback.name.ends_with("::counted")).unwrap();
    assert_eq!((stats.stale_entries, stats.served_stale, stats.served_error), (2, 3, 2));
    assert_eq!((stats.served(), stats.unanswered, stats.calls), (5, 2, 7));
    assert_eq!(stats.stale_age, Some(ms(3000)));
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_gets_no_value_is_counted_as_unanswered_in_every_form() {
    fn nothing() -> Option<u32> {
        None
    }
    #[fallback(fn = nothing)]
    async fn declined() -> Result {
        Err(Error::Down)
    }
    #[fallback(stale = "1m", scope = (), ignore = |_| false)]
    async fn never_seen() -> Result {
        Err(Error::Down)
    }
    #[resilience_core::timeout("1s")]
    #[fallback(value = 0, only_unavailable)]
    async fn not_for_errors() -> Result {
        Err(Error::Down)
    }
    #[resilience_core::circuit_breaker(critical)]
    async fn charge() -> Result {
        Err(Error::Down)
    }
    #[fallback(value = 0)]
    async fn withheld() -> Result {
        charge().await
    }

    let _test = Test::begin();
    let results = [declined().await, never_seen().await, not_for_errors().await, withheld().await];
    assert!(results.iter().all(Result::is_err));
    let fallbacks = registry().snapshot().fallbacks;
    let called = fallbacks.iter().filter(|fallback| fallback.calls > 0);
    assert_eq!(called.map(|fallback| fallback.unanswered).collect::<Vec<_>>(), [1; 4]);
}

#[tokio::test(start_paused = true)]
async fn a_success_at_the_first_attempt_is_counted_as_such() {
    let _test = Test::begin();
    let retry = resilience_core::Retry::builder("first").register().unwrap();
    retry.call(|| answer(OK)).await.unwrap();
    let stats = retry.snapshot();
    assert_eq!((stats.successes_without_retry, stats.successes_with_retry), (1, 0));
}
