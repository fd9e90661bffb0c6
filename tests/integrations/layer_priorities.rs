//! The tower layer's `priority` and `fair`.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use axum::routing::get;
use resilience_core::Priority::{High, Low, Normal};
use resilience_core::tower::ResilienceLayer;
use resilience_core::{Bulkhead, CircuitBreaker, Priority, priority, testing};
use tokio::sync::Semaphore;
use tokio::task::yield_now;
use tokio::time::{advance, sleep};
use tower::{Layer, ServiceExt, service_fn};

use crate::{LONG, client, serve};

/// Lets the sockets work. The runtime is never idle meanwhile, so a paused clock stands still.
async fn spin_until(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(120), "it never came about");
        yield_now().await;
    }
}

/// The sockets are real, but the test moves the clock. So the load is exact on a busy machine too.
#[tokio::test(start_paused = true)]
async fn under_five_times_the_load_the_high_priority_is_served_and_no_client_can_claim_it() {
    const REQUESTS: usize = 1000;
    const GAP: Duration = Duration::from_millis(10);
    const KINDS: [&str; 10] = [
        "checkout", "plain", "pushy", "plain", "pushy", "plain", "pushy", "plain", "pushy", "plain",
    ];

    let _isolation = testing::isolate();
    // It serves 20 requests a second, and 100 come.
    let bulkhead = Bulkhead::builder("shop").max(4).register().unwrap();
    let arrived = Arc::new(AtomicUsize::new(0));
    let arrivals = Arc::clone(&arrived);
    let layer = ResilienceLayer::builder().bulkhead("shop").for_axum().priority(
        move |request: &Request| {
            arrivals.fetch_add(1, Relaxed);
            if request.uri().path() == "/checkout" { High } else { Low }
        },
    );
    let handler = async || {
        sleep(20 * GAP).await;
        format!("{:?}", priority::current())
    };
    let url = serve(Router::new().fallback(handler).layer(layer.build().unwrap())).await;

    let (client, mut calls) = (client(), Vec::new());
    for kind in KINDS.into_iter().cycle().take(REQUESTS) {
        let mut request = client.get(format!("{url}/{kind}"));
        if kind == "pushy" {
            request = request.header("priority", "u=0").header("x-priority", "high");
        }
        calls.push(tokio::spawn(async move {
            let response = request.send().await.unwrap();
            (kind, response.status().as_u16(), response.text().await.unwrap())
        }));
        spin_until(|| arrived.load(Relaxed) == calls.len()).await;
        advance(GAP).await;
    }
    while bulkhead.snapshot().in_flight > 0 {
        advance(GAP).await;
    }
    spin_until(|| calls.iter().all(tokio::task::JoinHandle::is_finished)).await;

    let (mut checkouts, mut refused) = (0, [0, 0]);
    for call in calls {
        let (kind, status, priority) = call.await.unwrap();
        let is_checkout = kind == "checkout";
        if status == 200 {
            assert_eq!(priority, if is_checkout { "High" } else { "Low" });
            checkouts += usize::from(is_checkout);
        } else {
            assert_eq!(status, 503);
            refused[usize::from(is_checkout)] += 1;
        }
    }
    assert!(checkouts >= 95, "{checkouts} of 100 were served");
    assert!(refused[0] >= 700, "it was no overload: {refused:?}");
    assert_eq!([Low, High].map(|it| bulkhead.snapshot().rejected_with(it)), refused);
}

/// As above, but the handler queues for its workers, and the bulkhead must find their number.
#[tokio::test(start_paused = true)]
async fn under_five_times_the_load_an_adaptive_limit_serves_the_high_priority_in_time() {
    const GAP: Duration = Duration::from_millis(10);
    const CALM: usize = 50;

    let _isolation = testing::isolate();
    let bulkhead = Bulkhead::builder("shop").adaptive(true).register().unwrap();
    let arrived = Arc::new(AtomicUsize::new(0));
    let arrivals = Arc::clone(&arrived);
    let layer = ResilienceLayer::builder().bulkhead("shop").for_axum().priority(
        move |request: &Request| {
            arrivals.fetch_add(1, Relaxed);
            if request.uri().path() == "/checkout" { High } else { Low }
        },
    );
    // They serve 20 requests a second.
    let workers = Arc::new(Semaphore::new(2));
    let handler = async move || {
        let _worker = workers.acquire().await;
        sleep(10 * GAP).await;
    };
    let in_time = Arc::new(AtomicUsize::new(0));
    let checkouts = Arc::clone(&in_time);
    let count = from_fn(move |request: Request, next: Next| {
        let (checkouts, began) = (Arc::clone(&checkouts), tokio::time::Instant::now());
        async move {
            let is_checkout = request.uri().path() == "/checkout";
            let response = next.run(request).await;
            let is_served = response.status() == 200 && began.elapsed() <= Duration::from_secs(2);
            checkouts.fetch_add(usize::from(is_checkout && is_served), Relaxed);
            response
        }
    });
    let app = Router::new().fallback(handler).layer(layer.build().unwrap()).layer(count);
    let url = serve(app).await;

    // After a calm start, 100 requests come each second until after the end of the limit's term.
    let (client, mut calls) = (client(), Vec::new());
    for number in 0..CALM + 4000 {
        let is_checkout = number >= CALM && number % 20 == 0;
        let request =
            client.get(format!("{url}/{}", if is_checkout { "checkout" } else { "plain" }));
        calls.push(tokio::spawn(async move { request.send().await.unwrap().status() }));
        spin_until(|| arrived.load(Relaxed) == calls.len()).await;
        for _ in 0..if number < CALM { 10 } else { 1 } {
            advance(GAP).await;
        }
    }
    let limit = bulkhead.snapshot().limit;
    while bulkhead.snapshot().in_flight > 0 {
        advance(GAP).await;
    }
    spin_until(|| calls.iter().all(tokio::task::JoinHandle::is_finished)).await;

    assert!(in_time.load(Relaxed) >= 190, "{in_time:?} of 200 were served in time");
    assert!(
        limit < 10 && bulkhead.snapshot().rejected_with(Low) > 2500,
        "{:?}",
        bulkhead.snapshot()
    );
}

#[tokio::test]
async fn without_a_closure_a_request_has_its_callers_priority_whatever_its_headers_say() {
    let _isolation = testing::isolate();
    Bulkhead::builder("shop").max(1).register().unwrap();
    let layer = ResilienceLayer::builder().bulkhead("shop").for_axum().build().unwrap();
    let app = Router::new().fallback(async || format!("{:?}", priority::current())).layer(layer);

    let request = client().get(serve(app.clone()).await).header("priority", "u=0");
    assert_eq!(request.send().await.unwrap().text().await.unwrap(), "Normal");

    let response = priority::with(Low, app.oneshot(Request::new(String::new()))).await.unwrap();
    assert_eq!(axum::body::to_bytes(response.into_body(), 100).await.unwrap(), "Low");
}

#[tokio::test(start_paused = true)]
async fn the_layer_and_a_handle_know_the_same_tenants() {
    type Job = (Priority, String);

    let _isolation = testing::isolate();
    let bulkhead = Bulkhead::builder("jobs").max(2).wait(LONG).queue(3).fair().keyed();
    let bulkhead = bulkhead.register().unwrap().for_key("host");
    let layer = || ResilienceLayer::builder().bulkhead("jobs").key_str(|_: &Job| "host");
    let inner = service_fn(async |_: Job| {
        sleep(Duration::from_millis(1)).await;
        io::Result::Ok(tokio::time::Instant::now())
    });
    let borrowing = layer().fair_str(|job: &Job| &job.1).priority(|job: &Job| job.0);
    let owning = layer().priority(|job: &Job| job.0).fair(|job: &Job| job.1.clone());
    let services = [
        borrowing.build().unwrap().layer(inner).boxed_clone(),
        owning.build().unwrap().layer(inner).boxed_clone(),
    ];

    for service in services {
        let [_held, free] = ["noisy"; 2].map(|it| bulkhead.for_tenant(it).try_acquire().unwrap());
        let call = async |priority, tenant: &str| {
            service.clone().oneshot((priority, tenant.into())).await.unwrap()
        };
        let (noisy, quiet, urgent, ()) = tokio::join!(
            call(Normal, "noisy"),
            call(Normal, "quiet"),
            call(High, "noisy"),
            async { drop(free) }
        );
        assert!(urgent < quiet && quiet < noisy);
    }
}

#[tokio::test(start_paused = true)]
async fn a_streamed_response_counts_for_its_tenant_until_its_body_is_dropped() {
    let _isolation = testing::isolate();
    let bulkhead = Bulkhead::builder("feeds").max(2).wait(LONG).fair().register().unwrap();
    let layer = ResilienceLayer::builder().bulkhead("feeds").for_axum().stream();
    let layer = layer.fair_str(|request: &Request| request.uri().path()).build().unwrap();
    let app = Router::new().fallback(async || "news").layer(layer);
    let get = |path| app.clone().oneshot(Request::get(path).body(String::new()).unwrap());

    drop(get("/b").await);
    let (_open, other) = (get("/a").await, get("/c").await);
    let (a, b) = (tokio::spawn(get("/a")), tokio::spawn(get("/b")));
    sleep(Duration::from_millis(1)).await;
    drop(other);
    sleep(Duration::from_millis(1)).await;
    assert_eq!((a.is_finished(), b.is_finished(), bulkhead.snapshot().queued), (false, true, 1));
}

#[test]
fn a_priority_changes_only_the_default_of_wait() {
    let _isolation = testing::isolate();
    let unwritten = Bulkhead::builder("unwritten").max(1).register().unwrap();
    let written = Bulkhead::builder("written").max(1).wait(Duration::ZERO).register().unwrap();
    for name in ["unwritten", "written"] {
        ResilienceLayer::builder().bulkhead(name).priority(|(): &()| High).build().unwrap();
    }
    assert_eq!([unwritten, written].map(|it| it.snapshot().settings.wait.is_zero()), [false, true]);
}

#[test]
fn a_layer_and_its_bulkhead_must_agree_on_fair() {
    let _isolation = testing::isolate();
    Bulkhead::builder("fair").max(1).fair().register().unwrap();
    Bulkhead::builder("plain").max(1).register().unwrap();
    CircuitBreaker::builder("plain").register().unwrap();
    let layer = ResilienceLayer::builder;
    let fair = || layer().fair(|id: &u8| *id);

    for (error, expected) in [
        (layer().bulkhead("fair").build().err(), "`fair` has `fair`, but the layer has none"),
        (fair().bulkhead("plain").build().err(), "no bulkhead that has it"),
        (fair().circuit_breaker("plain").build().err(), "no bulkhead that has it"),
    ] {
        let message = error.expect(expected).to_string();
        assert!(message.contains(expected), "{message}");
    }
}

/// One client's requests queue for a lock of their own, which looks like an overload and brings a low limit.
#[tokio::test(start_paused = true)]
async fn with_fair_a_flood_that_brings_a_limit_can_neither_starve_another_client_nor_pin_the_limit()
{
    const GAP: Duration = Duration::from_millis(10);

    let _isolation = testing::isolate();
    let bulkhead = Bulkhead::builder("shop").adaptive(true).fair().register().unwrap();
    let arrived = Arc::new(AtomicUsize::new(0));
    let arrivals = Arc::clone(&arrived);
    let layer = ResilienceLayer::builder().bulkhead("shop").for_axum().fair(move |it: &Request| {
        arrivals.fetch_add(1, Relaxed);
        it.uri().path() == "/flood"
    });
    let lock = Arc::new(Semaphore::new(1));
    let flood = async move || {
        let _lock = lock.acquire().await;
        sleep(2 * GAP).await;
    };
    let app = Router::new().route("/flood", get(flood)).fallback(async || sleep(40 * GAP).await);
    let url = serve(app.layer(layer.build().unwrap())).await;

    // For so many steps of 10 ms, the flood and the other client each send a request in every so many.
    let phases = [
        (600, 4, None),
        (600, 1, None),
        (600, 1, Some(100)),
        (1500, 1, Some(4)),
        (300, 1, Some(4)),
    ];
    let (client, mut calls, mut limits) = (client(), Vec::new(), Vec::new());
    for (phase, (steps, flood, other)) in phases.into_iter().enumerate() {
        for step in 0..steps {
            for (path, every) in [("flood", Some(flood)), ("other", other)] {
                if every.is_some_and(|every| step % every == 0) {
                    let request = client.get(format!("{url}/{path}")).send();
                    calls.push((
                        phase,
                        path,
                        tokio::spawn(async { request.await.unwrap().status() }),
                    ));
                    spin_until(|| arrived.load(Relaxed) == calls.len()).await;
                }
            }
            advance(GAP).await;
        }
        limits.push(bulkhead.snapshot().limit);
    }
    while bulkhead.snapshot().in_flight > 0 {
        advance(GAP).await;
    }
    spin_until(|| calls.iter().all(|(.., call)| call.is_finished())).await;

    let mut refused = [0; 5];
    for (phase, _, call) in calls.into_iter().filter(|(_, path, _)| *path == "other") {
        refused[phase] += usize::from(call.await.unwrap() != 200);
    }
    // The other client needs ten permits once it is busy.
    assert!(limits[1] < 10 && limits[3] > 10, "{limits:?}");
    assert_eq!([refused[2], refused[4]], [0, 0], "{refused:?}");
}
