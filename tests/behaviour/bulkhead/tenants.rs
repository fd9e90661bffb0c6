//! `fair`: tenants that share one limit.

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use resilience_core::UnavailableKind::BulkheadFull;
use resilience_core::{Bulkhead, Priority, bulkhead, priority};

use crate::support::*;

#[bulkhead(name = "tenants.shared", max = 3, wait = "1h", queue = 4, fair = tenant)]
async fn shared(tenant: &str, reply: Reply) -> Result {
    answer(reply).await
}

/// Frees one permit, and tells which of two waiters gets it. The first of them has waited longer.
async fn winner<T: Send + 'static>(
    free: impl Send,
    first: impl Future<Output = T> + Send + 'static,
    second: impl Future<Output = T> + Send + 'static,
) -> &'static str {
    let (first, second) = (start(first).await, start(second).await);
    drop(free);
    wait(15).await;
    match (first.is_finished(), second.is_finished()) {
        (true, false) => "first",
        (false, true) => "second",
        other => panic!("one should have ended, but got {other:?}"),
    }
}

fn short() -> Reply {
    OK.after(10)
}

fn permit_of(name: &str, tenant: &str) -> resilience_core::BulkheadPermit {
    pool(name).for_tenant(tenant).try_acquire().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_tenant_may_use_the_whole_limit_while_nobody_else_waits() {
    let test = Test::begin();
    join_all([(); 6].map(|()| shared("noisy", short()))).await;
    assert_eq!(test.starts(), [0, 0, 0, 10, 10, 10]);
}

#[tokio::test(start_paused = true)]
async fn a_free_permit_goes_to_the_tenant_with_the_fewest_calls_running() {
    let _test = Test::begin();
    let [_held, _too, free] = ["noisy"; 3].map(|tenant| permit_of("tenants.shared", tenant));
    assert_eq!(winner(free, shared("noisy", short()), shared("quiet", short())).await, "second");
}

#[tokio::test(start_paused = true)]
async fn a_call_that_ends_no_longer_counts_for_its_tenant() {
    let _test = Test::begin();
    let [_held, _too, free] = ["a", "c", "b"].map(|tenant| permit_of("tenants.shared", tenant));
    assert_eq!(winner(free, shared("a", short()), shared("b", short())).await, "second");
}

#[tokio::test(start_paused = true)]
async fn tenants_with_equally_many_calls_running_take_turns() {
    let _test = Test::begin();
    let [_held, _too, free] = ["b", "c", "a"].map(|tenant| permit_of("tenants.shared", tenant));
    assert_eq!(winner(free, shared("a", short()), shared("quiet", short())).await, "second");
}

#[tokio::test(start_paused = true)]
async fn tenants_that_come_back_at_once_do_not_starve_one_that_waits() {
    let test = Test::begin();
    let _held = ["other"; 2].map(|tenant| permit_of("tenants.shared", tenant));
    for tenant in ["a", "b"] {
        start(async move { while shared(tenant, short()).await.is_ok() {} }).await;
    }
    let both = join_all([(); 2].map(|()| shared("c", short())));
    tokio::time::timeout(ms(100), both).await.unwrap();
    assert_eq!(test.now(), 60);
}

#[tokio::test(start_paused = true)]
async fn priority_comes_before_fairness() {
    let _test = Test::begin();
    let [_held, _too, free] = ["noisy"; 3].map(|tenant| permit_of("tenants.shared", tenant));
    let urgent = priority::with(Priority::High, shared("noisy", short()));
    assert_eq!(winner(free, shared("quiet", short()), urgent).await, "second");
}

#[tokio::test(start_paused = true)]
async fn counts_are_exact_among_many_running_calls() {
    let _test = Test::begin();
    let builder = Bulkhead::builder("many").max(402).wait(ms(HOUR)).fair();
    let pool = builder.register().unwrap();
    let mut held: Vec<_> =
        (0..401).map(|call| pool.for_tenant(call % 2).try_acquire().unwrap()).collect();
    held.push(pool.for_tenant(2).try_acquire().unwrap());
    let call = |tenant: i32| {
        let handle = pool.for_tenant(tenant);
        async move { handle.call(answer(short())).await }
    };
    assert_eq!(winner(held.pop(), call(0), call(1)).await, "second");
}

#[tokio::test(start_paused = true)]
async fn a_tenant_that_fills_the_queue_loses_its_own_calls() {
    let test = Test::begin();
    let _held = ["other"; 3].map(|tenant| permit_of("tenants.shared", tenant));
    let mut noisy = Vec::new();
    for _ in 0..4 {
        noisy.push(start(shared("noisy", OK)).await);
    }
    let quiet = start(shared("quiet", OK)).await;
    assert_eq!(refusal(noisy.pop().unwrap().await.unwrap()), BulkheadFull);
    assert_eq!(refusal(shared("noisy", OK).await), BulkheadFull);
    assert_eq!((quiet.is_finished(), test.now()), (false, 0));
}

#[tokio::test(start_paused = true)]
async fn calls_that_name_no_tenant_count_as_one() {
    let _test = Test::begin();
    let handle = pool("tenants.shared");
    let [_held, _too, free] = [(); 3].map(|()| handle.try_acquire().unwrap());
    let unnamed = async move { handle.call(answer(short())).await };
    assert_eq!(winner(free, unnamed, shared("quiet", short())).await, "second");
}

#[tokio::test(start_paused = true)]
async fn the_tenants_share_each_keys_limit() {
    #[bulkhead(name = "tenants.keyed", max = 2, wait = "1h", key = host, fair = tenant)]
    async fn call(host: &str, tenant: String) -> Result {
        answer(short()).await
    }
    let _test = Test::begin();
    let [_held, free, _elsewhere, _too] = [("x", "a"), ("x", "a"), ("y", "b"), ("y", "b")]
        .map(|(host, tenant)| pool("tenants.keyed").for_tenant(tenant).for_key(host))
        .map(|handle| handle.try_acquire().unwrap());
    assert_eq!(winner(free, call("x", "a".into()), call("x", "b".into())).await, "second");
}

#[tokio::test(start_paused = true)]
async fn a_stream_counts_for_its_tenant_until_it_is_dropped() {
    #[bulkhead(name = "tenants.shared", fair = tenant, stream)]
    async fn subscribe(tenant: &str) -> Result<stream::BoxStream<'static, Result>> {
        Ok(stream::pending().boxed())
    }
    let _test = Test::begin();
    drop(subscribe("b").await);
    let _open = subscribe("a").await.unwrap();
    let [_held, free] = ["c"; 2].map(|tenant| permit_of("tenants.shared", tenant));
    assert_eq!(winner(free, shared("a", short()), shared("b", short())).await, "second");
}

#[tokio::test(start_paused = true)]
async fn a_lent_permit_counts_for_the_tenant_that_took_it() {
    struct Client;
    #[bulkhead(name = "tenants.shared", fair = tenant)]
    impl Client {
        async fn on_behalf(&self, tenant: &str, reply: Reply) -> Result {
            self.call("b", reply).await
        }
        async fn call(&self, tenant: &str, reply: Reply) -> Result {
            answer(reply).await
        }
    }
    let _test = Test::begin();
    Client.on_behalf("b", short()).await.unwrap();
    start(Client.on_behalf("a", HANG)).await;
    let [_held, free] = ["c"; 2].map(|tenant| permit_of("tenants.shared", tenant));
    assert_eq!(winner(free, shared("a", short()), shared("b", short())).await, "second");
}

#[tokio::test(start_paused = true)]
async fn a_loan_that_is_replaced_leaves_each_tenants_count_right() {
    struct Client(&'static str);
    #[bulkhead(name = "tenants.shared", fair = self.0)]
    impl Client {
        /// The first sibling keeps the loan, and is not polled while the second waits.
        async fn outer(&self) -> Result {
            let mut first = std::pin::pin!(self.inner());
            assert!(futures_util::poll!(&mut first).is_pending());
            self.inner().await?;
            first.await
        }
        async fn inner(&self) -> Result {
            answer(short()).await
        }
    }
    let _test = Test::begin();
    let [_held, other] = ["a", "c"].map(|tenant| permit_of("tenants.shared", tenant));
    Client("c").outer().await.unwrap();
    let _too = permit_of("tenants.shared", "c");
    assert_eq!(winner(other, shared("a", short()), shared("b", short())).await, "second");
}

#[test]
fn blocking_calls_are_served_fairly() {
    #[bulkhead(name = "tenants.blocking", max = 2, wait = "1h", fair = tenant, blocking)]
    fn call(tenant: &'static str, order: &std::sync::mpsc::Sender<&'static str>) -> Result<()> {
        order.send(tenant).map_err(|_| Error::Down)
    }
    let (order, served) = std::sync::mpsc::channel();
    let [_held, free] = ["noisy"; 2].map(|tenant| permit_of("tenants.blocking", tenant));
    std::thread::scope(|scope| {
        for (queued, tenant) in [(1, "noisy"), (2, "quiet")] {
            let order = &order;
            scope.spawn(move || call(tenant, order).unwrap());
            while pool("tenants.blocking").snapshot().queued < queued {
                std::thread::yield_now();
            }
        }
        drop(free);
    });
    assert_eq!(served.try_iter().collect::<Vec<_>>(), ["quiet", "noisy"]);
}

#[test]
fn all_uses_of_a_name_have_fair_or_none() {
    let _test = Test::begin();
    let error = Bulkhead::builder("tenants.shared").register().unwrap_err().to_string();
    assert!(error.contains("give every use `fair`, or use two names"), "{error}");
    assert!(Bulkhead::builder("tenants.shared").fair().register().is_ok());
}
