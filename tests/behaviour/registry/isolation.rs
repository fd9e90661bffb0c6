//! Tests that do not see each other.

use std::sync::Barrier;
use std::thread;

use futures_util::future::join_all;
use resilience_core::State::{Closed, ForcedOpen, Open};
use resilience_core::testing::isolate;
use resilience_core::{Bulkhead, circuit_breaker, fallback, registry};
use tokio::runtime::Builder;

use crate::support::*;

#[circuit_breaker(name = "isolation", window = 2, cooldown = "1h")]
async fn call(reply: Reply) -> Result {
    answer(reply).await
}

#[test]
fn parallel_tests_that_trip_one_name_do_not_see_each_other() {
    let both_have_called = Barrier::new(2);
    let test = |replies: [Reply; 3]| {
        let _isolation = isolate();
        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build();
        let runtime = runtime.unwrap();
        for reply in replies {
            let _ = runtime.block_on(call(reply));
            both_have_called.wait();
        }
        let all = breaker("isolation").snapshot();
        (all.state, all.successes, all.failures, all.rejected)
    };
    thread::scope(|scope| {
        let other = scope.spawn(|| test([DOWN, DOWN, OK]));
        assert_eq!(test([OK, OK, DOWN]), (Open, 2, 1, 0));
        assert_eq!(other.join().unwrap(), (Open, 0, 2, 1));
    });
}

#[tokio::test(start_paused = true)]
async fn spawned_tasks_share_their_tests_registry() {
    let _isolation = isolate();
    join_all([DOWN, DOWN].map(|reply| tokio::spawn(call(reply)))).await;
    assert_eq!(breaker("isolation").state(), Open);
}

#[tokio::test(start_paused = true)]
async fn the_programs_own_registry_is_untouched_and_comes_back() {
    #[circuit_breaker(name = "isolation.global")]
    async fn global(reply: Reply) -> Result {
        answer(reply).await
    }
    play("S", global).await;
    {
        let _isolation = isolate();
        play("FF", global).await;
        Bulkhead::builder("isolation.made").max(1).register().unwrap();
        assert_eq!(breaker("isolation.global").snapshot().successes, 0);
    }
    play("S", global).await;
    let all = breaker("isolation.global").snapshot();
    assert_eq!((all.successes, all.failures), (2, 0));
    assert!(registry().bulkhead("isolation.made").is_none());
}

#[test]
fn isolations_nest_and_have_their_own_events() {
    let _outer = isolate();
    breaker("isolation").force_open();
    let mut events = registry().subscribe();
    let inner = isolate();
    assert_eq!(breaker("isolation").state(), Closed);
    breaker("isolation").disable();
    drop(inner);
    assert_eq!((breaker("isolation").state(), drain(&mut events).len()), (ForcedOpen, 0));
}

#[tokio::test(start_paused = true)]
async fn stale_caches_are_fresh_too() {
    #[fallback(stale = "1h", skip(reply), scope = (), ignore = Error::is_not_found)]
    async fn cached(reply: Reply) -> Result {
        answer(reply).await
    }
    let _outer = isolate();
    play("S", cached).await;
    let inner = isolate();
    assert_eq!(cached(DOWN).await, Err(Error::Down));
    drop(inner);
    assert_eq!(cached(DOWN).await, Ok(1));
}

#[test]
fn a_multi_thread_runtime_shares_one_isolation_and_counts_exactly() {
    let isolation = isolate();
    let runtime = isolation.extend_to(&mut Builder::new_multi_thread()).worker_threads(4).build();
    runtime.unwrap().block_on(async {
        let caller = || async {
            for _ in 0..1000 {
                call(OK).await.unwrap();
            }
        };
        join_all((0..8).map(|_| tokio::spawn(caller()))).await;
        let blocking = tokio::task::spawn_blocking(|| breaker("isolation").snapshot().successes);
        assert_eq!(blocking.await.unwrap(), 8000);
    });
    assert_eq!(breaker("isolation").snapshot().successes, 8000);
}

#[test]
fn any_thread_can_be_adopted_with_the_runtime_that_it_builds() {
    let isolation = isolate();
    let shared = isolation.share();
    let worker = thread::spawn(move || {
        shared.adopt_thread();
        drop(shared.enter());
        let runtime = Builder::new_current_thread().enable_time().build().unwrap();
        runtime.block_on(async { [call(DOWN).await, call(DOWN).await] })
    });
    assert!(worker.join().unwrap().iter().all(std::result::Result::is_err));
    assert_eq!(breaker("isolation").state(), Open);
}

#[test]
fn a_thread_that_enters_an_isolation_leaves_it_with_the_guard() {
    let isolation = isolate();
    let shared = isolation.share();
    breaker("isolation").force_open();
    let pooled = thread::spawn(move || {
        let entered = shared.enter();
        let inside = breaker("isolation").state();
        drop(entered);
        (inside, breaker("isolation").state())
    });
    assert_eq!(pooled.join().unwrap(), (ForcedOpen, Closed));
}

#[test]
fn an_error_that_a_test_makes_equals_the_real_one() {
    use resilience_core::UnavailableKind::{BulkheadFull, RateLimited, TimedOut};
    use resilience_core::testing::unavailable;
    let _isolation = isolate();
    let pool = Bulkhead::builder("made to order").max(1).register().unwrap();
    let _permit = pool.try_acquire().unwrap();
    assert_eq!(unavailable(BulkheadFull, "made to order").build(), pool.try_acquire().unwrap_err());

    let wait = std::time::Duration::from_millis(250);
    let error = unavailable(RateLimited, "sms").retry_after(wait).may_have_run(true).build();
    assert_eq!(
        (error.kind(), error.retry_after(), error.may_have_run()),
        (RateLimited, Some(wait), true)
    );
    assert_eq!(unavailable(RateLimited, "sms").build().to_string(), "rate limit `sms` is used up");
    assert!(unavailable(TimedOut, "sms").build().may_have_run());
}
