//! `resilience.wait`, and the calls that make no span.

use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};

use resilience_core::tower::ResilienceLayer;
use resilience_core::{
    Bulkhead, RateLimit, bulkhead, circuit_breaker, context, fallback, hedge, rate_limit, retry,
    testing, timeout,
};
use tokio::time::sleep;
use tower::{Layer, ServiceExt, service_fn};

use super::export::{ON_EXPORT, trace};
use super::{Result, answer, ms};

fn pool(name: &str, wait: u64) -> Bulkhead {
    Bulkhead::builder(name).max(1).wait(ms(wait)).register().unwrap()
}

/// Takes a permit, and gives it back after this long.
fn occupy(pool: &Bulkhead, millis: u64) {
    let permit = pool.try_acquire().unwrap();
    tokio::spawn(async move {
        sleep(ms(millis)).await;
        drop(permit);
    });
}

/// The trace in `docs/traces.md`.
#[tokio::test(start_paused = true)]
async fn the_spans_of_a_slow_call_leave_no_gap_but_its_first_attempt() {
    #[fallback(value = ())]
    #[retry(name = "prices", attempts = 2, delay = "100ms", jitter = 0, idempotent)]
    #[rate_limit(name = "prices", rate = 1, per = "1s", wait = "2s")]
    #[bulkhead(name = "prices", max = 1, wait = "2s")]
    #[timeout(name = "prices", after = "300ms")]
    async fn price() -> Result {
        pending().await
    }
    let _isolation = testing::isolate();
    let registry = resilience_core::registry();
    registry.rate_limit("prices").unwrap().try_acquire().unwrap();
    occupy(&registry.bulkhead("prices").unwrap(), 2000);

    let trace = trace(price()).await;
    assert_eq!(
        trace.tree(),
        [
            "0-3300 request",
            "  0-1000 resilience.wait policy=rate_limit name=prices attempt=1 outcome=admitted",
            "  1000-2000 resilience.wait policy=bulkhead name=prices attempt=1 outcome=admitted",
            "  2300-2400 resilience.wait policy=retry name=prices attempt=2 previous_error=`prices` timed out outcome=elapsed",
            "  2400-3300 resilience.attempt policy=retry name=prices attempt=2 outcome=timed_out error=`prices` timed out",
            "    2400-3000 resilience.wait policy=rate_limit name=prices attempt=2 outcome=admitted",
        ]
    );
    let events = trace.events("request");
    assert_eq!(events[0], "a call timed out policy=timeout name=prices limit=after duration=300ms");
    assert!(events[3].starts_with("served the `value` fallback"), "{events:#?}");
    assert!(events[3].ends_with("error=`prices` timed out"), "{events:#?}");
}

#[tokio::test(start_paused = true)]
async fn a_healthy_call_and_a_refusal_without_a_wait_make_no_span() {
    #[fallback(value = ())]
    #[retry(idempotent)]
    #[hedge(after = "1s", idempotent)]
    #[circuit_breaker]
    #[rate_limit(rate = 1, per = "1h", wait = "1s")]
    #[bulkhead(max = 1, wait = "1s")]
    #[timeout(total = "5s")]
    async fn call() -> Result {
        answer(10, true).await
    }
    let _isolation = testing::isolate();
    assert_eq!(trace(call()).await.tree(), ["0-10 request"]);
    assert_eq!(trace(call()).await.tree(), ["0-0 request"]);
}

#[tokio::test(start_paused = true)]
async fn a_handles_wait_says_how_it_has_ended() {
    let _isolation = testing::isolate();
    let pool = pool("pool", 100);
    occupy(&pool, 160);
    let trace = trace(async {
        pool.acquire().await.unwrap_err();
        tokio::time::timeout(ms(20), pool.call(answer(0, true))).await.unwrap_err();
        let _permit = pool.acquire().await.unwrap();
        sleep(ms(40)).await;
    });
    let wait = "resilience.wait policy=bulkhead name=pool attempt=1";
    assert_eq!(
        trace.await.tree()[1..],
        [
            format!("  0-100 {wait} outcome=refused error=bulkhead `pool` is full"),
            format!("  100-120 {wait} outcome=cancelled"),
            format!("  120-160 {wait} outcome=admitted"),
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_queue_that_was_passed_is_not_blamed_for_the_next_refusal() {
    #[rate_limit(name = "tokens", key = user, rate = 1, per = "1s", wait = "2s")]
    #[bulkhead(name = "full", max = 1)]
    async fn call(user: &str) -> Result {
        Ok(())
    }
    let _isolation = testing::isolate();
    call("ann").await.unwrap();
    occupy(&resilience_core::registry().bulkhead("full").unwrap(), 5000);
    assert_eq!(
        trace(async { call("ann").await.unwrap_err() }).await.tree()[1..],
        [
            "  0-1000 resilience.wait policy=rate_limit name=tokens key=ann attempt=1 outcome=admitted"
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_sibling_that_waits_for_its_callers_permit_has_a_span() {
    struct Client;
    #[bulkhead(name = "client", max = 1)]
    impl Client {
        async fn both(&self) -> Result {
            tokio::try_join!(self.one(), self.one()).map(drop)
        }
        async fn one(&self) -> Result {
            answer(10, true).await
        }
    }
    let _isolation = testing::isolate();
    assert_eq!(
        trace(Client.both()).await.tree()[1..],
        ["  0-10 resilience.wait policy=bulkhead name=client attempt=1 outcome=admitted"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_request_that_queues_in_the_layer_has_a_span() {
    let _isolation = testing::isolate();
    occupy(&pool("layer", 100), 30);
    let layer = ResilienceLayer::builder().bulkhead("layer").build().unwrap();
    let service = layer.layer(service_fn(|()| answer(10, true)));
    assert_eq!(
        trace(service.oneshot(())).await.tree(),
        [
            "0-40 request",
            "  0-30 resilience.wait policy=bulkhead name=layer attempt=1 outcome=admitted"
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn carried_work_waits_in_its_callers_span() {
    let _isolation = testing::isolate();
    let limit = RateLimit::builder("carried").rate(1).wait(ms(2000)).register().unwrap();
    limit.try_acquire().unwrap();
    let work = async { tokio::spawn(context::carry(async move { limit.acquire().await })).await };
    assert_eq!(
        trace(work).await.tree()[1..],
        ["  0-1000 resilience.wait policy=rate_limit name=carried attempt=1 outcome=admitted"]
    );

    let current = || tracing::Span::current().metadata().unwrap().name();
    trace(async { assert_eq!(context::spawn_blocking(current).await.unwrap(), "request") }).await;
}

#[tokio::test(start_paused = true)]
async fn a_subscriber_that_panics_as_a_wait_is_cancelled_leaves_nobody_in_the_queue() {
    let _isolation = testing::isolate();
    let pool = pool("panics", 100);
    let _permit = pool.try_acquire().unwrap();
    trace(async {
        let mut waiter = Box::pin(pool.acquire());
        assert!(futures_util::poll!(&mut waiter).is_pending());
        ON_EXPORT.set(Some(|| panic!("the exporter is broken")));
        catch_unwind(AssertUnwindSafe(|| drop(waiter))).unwrap_err();
        ON_EXPORT.set(None);
    })
    .await;
    assert_eq!(pool.snapshot().queued, 0);
}

#[tokio::test]
async fn a_blocked_thread_has_the_same_span() {
    #[bulkhead(name = "threads", max = 1, wait = "1h", blocking)]
    fn call() -> Result {
        Ok(())
    }
    let _isolation = testing::isolate();
    let pool = resilience_core::registry().bulkhead("threads").unwrap();
    let permit = pool.try_acquire().unwrap();
    std::thread::spawn(move || {
        while pool.snapshot().queued == 0 {
            std::thread::sleep(ms(1));
        }
        drop(permit);
    });
    let tree = trace(async { call().unwrap() }).await.tree();
    let wait = "resilience.wait policy=bulkhead name=threads attempt=1 outcome=admitted";
    assert!(tree.len() == 2 && tree[1].ends_with(wait), "{tree:#?}");
}
