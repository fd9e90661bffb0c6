//! Priorities: where a call gets one, and what it does in the queue.

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use resilience_core::Priority::{High, Low, Normal};
use resilience_core::UnavailableKind::BulkheadFull;
use resilience_core::{Priority, bulkhead, context, hedge, priority, rate_limit, retry};

use crate::support::*;

#[bulkhead(name = "priorities.context", max = 1, wait = "1s", queue = 3)]
async fn by_context() -> Result {
    answer(OK.after(10)).await
}

#[bulkhead(name = "priorities.context", priority = priority)]
async fn by_argument(priority: Priority) -> Result<Priority> {
    answer(OK.after(10)).await.map(|_| priority::current())
}

/// Starts the calls in order behind one that is running, and gives the time at which each one ended.
async fn ends<T, F>(test: &Test, calls: impl IntoIterator<Item = F>) -> Vec<Option<u128>>
where
    F: Future<Output = Result<T>>,
{
    start(by_context()).await;
    join_all(calls.into_iter().map(|call| async { call.await.ok().map(|_| test.now()) })).await
}

#[tokio::test(start_paused = true)]
async fn the_highest_priority_is_served_first() {
    let test = Test::begin();
    let calls = [Low, Normal, High].map(|it| priority::with(it, by_context()));
    assert_eq!(ends(&test, calls).await, [40, 30, 20].map(Some));
}

#[tokio::test(start_paused = true)]
async fn an_argument_overrides_the_context_for_its_bulkhead_alone() {
    let test = Test::begin();
    let calls = [(High, Low), (Low, High)]
        .map(|(outer, argument)| priority::with(outer, by_argument(argument)));
    assert_eq!(ends(&test, calls).await, [30, 20].map(Some));
    assert_eq!(priority::with(Low, by_argument(High)).await, Ok(Low));
}

#[tokio::test(start_paused = true)]
async fn a_handle_has_its_own_priority_or_the_current_one() {
    let test = Test::begin();
    let plain = pool("priorities.context");
    let low = plain.with_priority(Low);
    let calls = [(High, &low), (Normal, &plain), (High, &plain)]
        .map(|(outer, handle)| priority::with(outer, handle.call(answer(OK.after(10)))));
    assert_eq!(ends(&test, calls).await, [40, 30, 20].map(Some));
}

#[tokio::test(start_paused = true)]
async fn a_full_queue_drops_the_last_of_its_lowest_priority_for_a_better_call() {
    let test = Test::begin();
    let calls = [Low, Low, Normal, High, Low].map(by_argument);
    assert_eq!(ends(&test, calls).await, [Some(40), None, Some(30), Some(20), None]);

    let stats = pool("priorities.context").snapshot();
    assert_eq!([Low, Normal, High].map(|it| stats.rejected_with(it)), [2, 0, 0]);
    assert_eq!(stats.rejected, 2);
}

#[tokio::test(start_paused = true)]
async fn a_dropped_waiter_is_refused_at_once_and_a_running_call_is_left_alone() {
    let test = Test::begin();
    let running = start(by_argument(Low)).await;
    let dropped = start(by_argument(Low)).await;
    for _ in 0..3 {
        start(by_argument(High)).await;
    }
    assert_eq!((refusal(dropped.await.unwrap()), test.now()), (BulkheadFull, 0));
    assert!(running.await.unwrap().is_ok());
}

#[tokio::test(start_paused = true)]
async fn the_innermost_priority_wins_and_ends_with_its_future() {
    let current = || async {
        wait(1).await;
        priority::current()
    };
    let nested =
        priority::with(High, async { (priority::with(Low, current()).await, current().await) });
    assert_eq!(tokio::join!(nested, current()), ((Low, High), Normal));
}

#[test]
fn a_panic_restores_the_priority() {
    assert_eq!(priority::with_blocking(High, priority::current), High);
    assert!(
        std::panic::catch_unwind(|| priority::with_blocking(High, || panic!("a bug"))).is_err()
    );
    assert_eq!(priority::current(), Normal);
}

#[tokio::test(start_paused = true)]
async fn only_carried_work_keeps_the_priority() {
    let spawn_all = async {
        [
            tokio::spawn(context::carry(async { priority::current() })),
            context::spawn_blocking(priority::current),
            tokio::spawn(async { priority::current() }),
            tokio::spawn(context::carry(priority::with(High, async { priority::current() }))),
        ]
    };
    let seen = join_all(priority::with(Low, spawn_all).await).await;
    assert_eq!(
        seen.into_iter().map(|it| it.unwrap()).collect::<Vec<_>>(),
        [Low, Low, Normal, High]
    );
}

#[tokio::test(start_paused = true)]
async fn hedged_and_streaming_calls_have_their_priority() {
    #[hedge(idempotent)]
    #[bulkhead(name = "priorities.none_free", max = 1, wait = "0s", priority = priority)]
    async fn hedged(priority: Priority) -> Result {
        answer(OK).await
    }
    #[bulkhead(name = "priorities.none_free", priority = priority, stream)]
    async fn streamed(priority: Priority) -> Result<stream::BoxStream<'static, Result>> {
        Ok(stream::once(answer(OK)).boxed())
    }
    let _test = Test::begin();
    let refused =
        || [Low, Normal, High].map(|it| pool("priorities.none_free").snapshot().rejected_with(it));
    let _stream = streamed(Normal).await.unwrap();

    assert!(hedged(High).await.is_err() && streamed(Low).await.is_err());
    assert_eq!(refused(), [1, 0, 1]);
}

#[tokio::test(start_paused = true)]
async fn the_priority_can_come_from_any_shape_of_argument() {
    #[derive(Clone)]
    struct Job {
        priority: Priority,
        tenant: String,
    }
    #[retry]
    #[bulkhead(name = "priorities.shapes", max = 1, wait = "0s", priority = priority, fair = tenant)]
    async fn destructured(Job { priority, tenant }: Job) -> Result {
        answer(OK).await
    }
    #[bulkhead(name = "priorities.shapes", priority = job.priority, fair = (&job.tenant, 1))]
    fn returned(job: &Job) -> impl Future<Output = Result> + use<> {
        async { answer(OK).await }
    }
    #[bulkhead(name = "priorities.shapes", priority = self.priority, fair = self.tenant)]
    impl Job {
        async fn consumed(self) -> Result {
            answer(OK).await
        }
    }
    let _test = Test::begin();
    let _permit = pool("priorities.shapes").try_acquire().unwrap();
    let job = |priority| Job { priority, tenant: "a".into() };

    destructured(job(Low)).await.unwrap_err();
    returned(&job(High)).await.unwrap_err();
    job(High).consumed().await.unwrap_err();
    let stats = pool("priorities.shapes").snapshot();
    assert_eq!([Low, Normal, High].map(|it| stats.rejected_with(it)), [1, 0, 2]);
}

#[test]
fn blocking_calls_are_served_by_priority() {
    #[bulkhead(name = "priorities.blocking", max = 1, wait = "1h", queue = 2, blocking)]
    fn call(order: &std::sync::mpsc::Sender<Priority>) -> Result<()> {
        order.send(priority::current()).map_err(|_| Error::Down)
    }
    let (pool, (order, served)) = (pool("priorities.blocking"), std::sync::mpsc::channel());
    let permit = pool.try_acquire().unwrap();
    std::thread::scope(|scope| {
        for (queued, priority) in [(1, Low), (2, High)] {
            let order = &order;
            scope.spawn(move || priority::with_blocking(priority, || call(order)).unwrap());
            while pool.snapshot().queued < queued {
                std::thread::yield_now();
            }
        }
        drop(permit);
    });
    assert_eq!(served.try_iter().collect::<Vec<_>>(), [High, Low]);
}

#[tokio::test(start_paused = true)]
async fn siblings_take_no_room_in_the_queue_and_are_never_dropped() {
    struct Client;
    #[bulkhead(name = "priorities.block", max = 1, wait = "1s", queue = 1)]
    impl Client {
        async fn both(&self) -> Result {
            let (first, second) = tokio::join!(self.one(), self.one());
            Ok(first? + second?)
        }
        async fn one(&self) -> Result {
            answer(OK.after(10)).await
        }
    }
    let _test = Test::begin();
    let both = start(priority::with(Low, Client.both())).await;
    let urgent = start(priority::with(High, Client.one())).await;
    assert_eq!(refusal(priority::with(High, Client.one()).await), BulkheadFull);
    assert_eq!(urgent.await.unwrap(), Ok(1));
    assert_eq!(both.await.unwrap(), Ok(2));
}

#[tokio::test(start_paused = true)]
async fn waiters_hold_no_tokens_of_a_rate_limit_further_in() {
    #[bulkhead(name = "priorities.outer", max = 2, wait = "auto")]
    async fn outer() -> Result {
        inner().await
    }
    #[rate_limit(rate = 100)]
    async fn inner() -> Result {
        answer(OK.after(100)).await
    }
    let test = Test::begin();
    for _ in 0..200 {
        start(priority::with(Low, outer())).await;
    }
    assert_eq!((priority::with(High, outer()).await, test.now()), (Ok(1), 200));
}
