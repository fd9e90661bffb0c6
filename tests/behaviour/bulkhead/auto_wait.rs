//! What `wait = "auto"` promises, and where it is the default.

use std::cell::Cell;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::routing::get;
use futures_util::future::join_all;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use resilience_core::SettingValue::{Auto, Duration, Number};
use resilience_core::UnavailableKind::BulkheadFull;
use resilience_core::tower::ResilienceLayer;
use resilience_core::{Bulkhead, Priority, SettingValue, Timing, bulkhead, priority};
use tokio::time::{Instant, timeout};
use tower::ServiceExt;

use crate::load::send;
use crate::support::*;

#[bulkhead(name = "auto_wait", max = 10, wait = "auto")]
async fn call(reply: Reply) -> Result {
    answer(reply).await
}

#[bulkhead(name = "auto_wait.fair", max = 10, fair = tenant)]
async fn call_for(tenant: u64) -> Result {
    answer(OK.after(100)).await
}

/// Runs 2,000 jobs, so many at a time, and counts those that fail.
async fn failures_of_batch<F: Future<Output = Result>>(width: usize, job: impl Fn() -> F) -> usize {
    let results: Vec<_> =
        stream::iter(0..2000).map(|_| job()).buffer_unordered(width).collect().await;
    results.iter().filter(|result| result.is_err()).count()
}

async fn within(millis: u64, call: impl Future<Output = Result>) -> Result {
    timeout(ms(millis), call).await.unwrap_or(Err(Error::Down))
}

/// Makes 500 calls a second for ten seconds, where there is room for 100. Asserts that the later ones
/// use that room, and are served or refused soon.
async fn assert_prompt_in_an_overload<F>(call: impl Fn() -> F)
where
    F: Future<Output = Result> + Send + 'static,
{
    let mut calls = Vec::new();
    for _ in 0..5000 {
        let (call, began) = (call(), Instant::now());
        calls.push(tokio::spawn(async move { (call.await.is_ok(), began.elapsed()) }));
        wait(2).await;
    }
    let late: Vec<_> = join_all(calls).await.into_iter().skip(2000).take(2500).flatten().collect();
    let served = late.iter().filter(|(is_served, _)| *is_served).count();
    let longest = late.iter().map(|&(_, took)| took).max().unwrap();
    assert!(served >= 480 && longest <= ms(250), "{served} served, and one took {longest:?}");
}

fn effective(pool: &Bulkhead) -> [SettingValue; 3] {
    let all = pool.snapshot().effective;
    ["max", "wait", "queue"].map(|name| all.iter().find(|it| it.name == name).unwrap().value)
}

#[test]
#[allow(dead_code, reason = "only the declarations matter")]
fn it_is_the_default_with_adaptive_priority_or_fair() {
    #[bulkhead(name = "auto_wait.declared", max = 4)]
    async fn plain() -> Result {
        answer(OK).await
    }
    #[bulkhead(name = "auto_wait.declared", priority = Priority::High)]
    async fn urgent() -> Result {
        answer(OK).await
    }
    #[bulkhead(name = "auto_wait.short", adaptive, queue = 7)]
    async fn short() -> Result {
        answer(OK).await
    }
    let _test = Test::begin();
    let of = |builder: resilience_core::Builder<_>| effective(&builder.register().unwrap());
    let auto = [Number(4), Auto, Number(100_000)];

    assert_eq!(effective(&pool("auto_wait.declared")), auto);
    assert_eq!(of(Bulkhead::builder("fair").max(4).fair()), auto);
    assert_eq!(of(Bulkhead::builder("written").max(4).wait(Timing::Auto)), auto);
    assert_eq!(effective(&pool("auto_wait.short")), [Number(10_000), Auto, Number(7)]);

    let none = [Number(4), Duration(ms(0)), Number(4)];
    assert_eq!(of(Bulkhead::builder("plain").max(4)), none);
    assert_eq!(of(Bulkhead::builder("zero").max(4).adaptive(true).fair().wait(ms(0))), none);
}

#[tokio::test(start_paused = true)]
async fn it_waits_out_a_burst() {
    let test = Test::begin();
    let results = join_all((0..500).map(|_| call(OK.after(100)))).await;
    assert_eq!((results.iter().flatten().count(), test.now()), (500, 5000));
}

#[tokio::test(start_paused = true)]
async fn it_waits_for_slow_calls_before_any_latency_is_known() {
    let _test = Test::begin();
    let results = join_all((0..20).map(|_| call(OK.after(10 * SECOND)))).await;
    assert_eq!(results.iter().flatten().count(), 20);
}

#[tokio::test(start_paused = true)]
async fn no_call_waits_longer_than_the_stated_bound() {
    for usual in [None, Some(10), Some(HOUR)] {
        let test = Test::begin();
        if let Some(usual) = usual {
            call(OK.after(usual)).await.unwrap();
        }
        let _held = [(); 10].map(|()| pool("auto_wait").try_acquire().unwrap());
        let began = test.now();
        assert_eq!(refusal(call(OK).await), BulkheadFull);
        assert!(test.now() - began <= 30_000, "{usual:?}");
        assert_eq!(pool("auto_wait").snapshot().settings.wait, ms(30 * SECOND));
    }
}

#[tokio::test(start_paused = true)]
async fn in_a_lasting_overload_it_refuses_within_about_the_usual_latency() {
    let _test = Test::begin();
    let timed = |priority| async move {
        let began = Instant::now();
        let is_served = priority::with(priority, call(OK.after(100))).await.is_ok();
        (priority, is_served, began.elapsed())
    };
    // There is room for 100 calls a second, and 500 come.
    let mut calls = Vec::new();
    for number in 0..5000 {
        calls.push(tokio::spawn(timed(if number % 10 == 0 {
            Priority::High
        } else {
            Priority::Low
        })));
        wait(2).await;
    }
    let late: Vec<_> = join_all(calls).await.into_iter().skip(2500).flatten().collect();

    assert!(late.iter().filter(|(_, is_served, _)| !is_served).count() > 1900);
    for (priority, is_served, took) in late {
        assert!(is_served || priority == Priority::Low);
        assert!(took <= ms(if is_served { 300 } else { 200 }), "{took:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_impatient_caller_does_not_make_a_batch_an_overload() {
    let mut failures = Vec::new();
    for (width, gap, patience) in [(200, 150, 5), (200, 1300, 5), (200, 100, 500), (20, 20, 5)] {
        let _test = Test::begin();
        let (alone, _, fair, _) = tokio::join!(
            failures_of_batch(width, || call(OK.after(100))),
            send(gap, 20, || within(patience, call(OK.after(100)))),
            failures_of_batch(width, || call_for(1)),
            send(gap, 20, || within(patience, call_for(2))),
        );
        failures.push([alone, fair]);
    }
    assert_eq!(failures, [[0; 2]; 4]);
}

#[tokio::test(start_paused = true)]
async fn an_impatient_caller_does_not_make_a_limit_on_trial_refuse_calls() {
    #[bulkhead(name = "auto_wait.adaptive", adaptive)]
    async fn call(takes: u64) -> Result {
        answer(OK.after(takes)).await
    }
    let _test = Test::begin();
    send(10, 5, || call(50)).await;
    // The latency climbs to five seconds in a minute, whatever the load.
    let takes = Cell::new(50_000);
    let climbing = || call(takes.replace((takes.get() + 825).min(5_000_000)) / 1000);
    let (patient, _) =
        tokio::join!(send(10, 90, climbing), send(1000, 90, || within(200, call(50))));
    assert_eq!(patient.failed, 0);
}

#[tokio::test(start_paused = true)]
async fn an_overload_is_seen_although_all_callers_give_up_early() {
    let _test = Test::begin();
    assert_prompt_in_an_overload(|| within(400, call(OK.after(100)))).await;
}

#[tokio::test(start_paused = true)]
async fn an_overload_is_seen_although_the_queue_is_full() {
    #[bulkhead(name = "auto_wait.bounded", max = 10, wait = "auto", queue = 400)]
    async fn call() -> Result {
        answer(OK.after(100)).await
    }
    let _test = Test::begin();
    assert_prompt_in_an_overload(call).await;
}

#[tokio::test(start_paused = true)]
async fn an_overload_is_seen_among_tenants_that_call_once() {
    let (_test, tenant) = (Test::begin(), Cell::new(0));
    assert_prompt_in_an_overload(|| call_for(tenant.replace(tenant.get() + 1))).await;
}

#[tokio::test(start_paused = true)]
async fn a_tenants_burst_or_batch_is_served_beside_the_overload_of_another() {
    let mut failures = Vec::new();
    for width in [100, 200] {
        let _test = Test::begin();
        let quiet = async {
            wait(5000).await;
            let burst = join_all((0..width).map(|_| call_for(2))).await;
            [width - burst.iter().flatten().count(), failures_of_batch(width, || call_for(2)).await]
        };
        failures.push(tokio::join!(quiet, send(4, 50, || call_for(1))).0);
    }
    assert_eq!(failures, [[0; 2]; 2]);
}

#[tokio::test(start_paused = true)]
async fn busy_tenants_that_outnumber_the_permits_do_not_starve_a_quiet_one() {
    let mut failures = Vec::new();
    for busy in [1, 10, 20, 50] {
        let (_test, calls) = (Test::begin(), Cell::new(0));
        let (quiet, _) = tokio::join!(
            send(1003, 20, || call_for(busy)),
            send(2, 20, || call_for(calls.replace(calls.get() + 1) % busy)),
        );
        failures.push(20 - 1 - quiet.served);
    }
    assert_eq!(failures, [0; 4]);
}

#[tokio::test(start_paused = true)]
async fn the_usual_latency_of_a_stream_is_how_long_it_keeps_its_permit() {
    #[bulkhead(name = "auto_wait", stream)]
    async fn open(takes: u64) -> Result<impl Stream<Item = Result>> {
        answer(OK.after(takes)).await?;
        Ok(stream::once(answer(OK.after(100 - takes))))
    }
    for opening in [0, 10] {
        let _test = Test::begin();
        let read = async move || open(opening).await?.try_fold(0, async |_, item| Ok(item)).await;
        assert_prompt_in_an_overload(move || async move { read().await }).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_layer_learns_how_long_a_response_body_keeps_its_permit() {
    let _test = Test::begin();
    let body =
        async || Body::from_stream(stream::once(async { answer(OK.after(100)).await.map(|_| "") }));
    let layer = ResilienceLayer::builder().bulkhead("auto_wait").for_axum().stream();
    let app = Router::new().route("/", get(body)).layer(layer.build().unwrap());
    let read = async |app: Router| {
        let response = app.oneshot(Request::new(Body::empty())).await.unwrap();
        let is_served = response.status().is_success();
        to_bytes(response.into_body(), 1000).await.unwrap();
        is_served.then_some(1).ok_or(Error::Down)
    };
    assert_prompt_in_an_overload(|| read(app.clone())).await;
}

#[test]
fn blocking_calls_wait_and_keep_to_max() {
    #[bulkhead(name = "auto_wait.blocking", max = 2, wait = "auto", blocking)]
    fn automatic() -> Result<u64> {
        Ok(pool("auto_wait.blocking").snapshot().in_flight)
    }
    #[bulkhead(name = "auto_wait.blocking_adaptive", max = 2, adaptive, blocking)]
    fn adaptive() -> Result<u64> {
        Ok(pool("auto_wait.blocking_adaptive").snapshot().in_flight)
    }
    let calls: [(_, fn() -> _); 2] =
        [("auto_wait.blocking", automatic), ("auto_wait.blocking_adaptive", adaptive)];
    for (name, call) in calls {
        let [_held, free] = [(); 2].map(|()| pool(name).try_acquire().unwrap());
        let threads = [(); 8].map(|()| std::thread::spawn(call));
        while pool(name).snapshot().queued < 8 {
            std::thread::yield_now();
        }
        drop(free);
        assert_eq!(threads.map(|thread| thread.join().unwrap().unwrap()), [2; 8]);
    }
}

#[test]
fn the_error_for_a_bad_wait_names_it() {
    let _test = Test::begin();
    let error = Bulkhead::builder("off").max(1).wait(Timing::Off).register().unwrap_err();
    assert!(error.to_string().contains("\"auto\", or a duration"), "{error}");
}
