//! An adaptive bulkhead in a server's layer, where clients decide how long requests take.

use std::cell::Cell;
use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::body::Body;
use axum::extract::{Path, Request};
use axum::routing::get;
use resilience_core::tower::ResilienceLayer;
use resilience_core::{Bulkhead, Priority};
use tokio::sync::Semaphore;
use tower::ServiceExt;

use crate::load::{HEAVY, LIGHT, Workers, send};
use crate::support::{Error, Result, Test, ms, pool, start, wait};

const NAME: &str = "adaptive server";
const MAX: u32 = 3000;

/// The requests to `/queue/{workers}/{millis}` share that many workers.
fn routes() -> Router {
    let (workers, queue) = (Workers::new(), Arc::new(OnceLock::new()));
    let queued = async move |Path((workers, millis))| {
        let _worker = queue.get_or_init(|| Semaphore::new(workers)).acquire().await;
        wait(millis).await;
    };
    Router::new()
        .route("/work", get(async move || _ = workers.work().await))
        .route("/slow/{millis}", get(async |Path(millis)| wait(millis).await))
        .route("/queue/{workers}/{millis}", get(queued))
}

fn app() -> Router {
    Bulkhead::builder(NAME).adaptive(true).max(MAX).register().unwrap();
    let priority = |request: &Request| match request.uri().query() {
        Some("urgent") => Priority::High,
        _ => Priority::Normal,
    };
    let layer = ResilienceLayer::builder().bulkhead(NAME).priority(priority).for_axum();
    routes().layer(layer.build().unwrap())
}

/// One that has learnt its latency.
async fn server() -> Router {
    let app = app();
    assert_eq!(send(LIGHT, 3, || request(&app, "/work")).await.failed, 0);
    app
}

fn request(app: &Router, path: &str) -> impl Future<Output = Result> + use<> {
    let response = app.clone().oneshot(Request::get(path).body(Body::empty()).unwrap());
    async { response.await.unwrap().status().is_success().then_some(1).ok_or(Error::Down) }
}

#[tokio::test(start_paused = true)]
async fn an_overloaded_server_keeps_its_queue_short() {
    let _test = Test::begin();
    let app = server().await;
    send(HEAVY, 7, || request(&app, "/work")).await;
    let tally = send(HEAVY, 3, || request(&app, "/work")).await;
    assert!(tally.served > 570 && tally.latency <= 100, "{tally:?}");
}

/// Ten workers serve 100 requests a second, and 520 come until after the end of a term. Gives the
/// percentage of the urgent ones that are served within two seconds.
async fn urgent_served_beside(others: impl AsyncFnOnce(&Router)) -> u64 {
    let app = app();
    send(20, 10, || request(&app, "/queue/10/100")).await;
    let urgent = || {
        let request = tokio::spawn(request(&app, "/queue/10/100?urgent"));
        async {
            tokio::time::timeout(ms(2000), request).await.map_or(Err(Error::Down), |it| it.unwrap())
        }
    };
    let plain = send(2, 40, || request(&app, "/queue/10/100"));
    let (tally, ..) = tokio::join!(send(50, 40, urgent), plain, others(&app));
    100 * tally.served / 800
}

#[tokio::test(start_paused = true)]
async fn under_five_times_its_capacity_it_serves_the_urgent_requests_through_the_end_of_a_term() {
    let _test = Test::begin();
    let served = urgent_served_beside(async |_| ()).await;
    assert!(served >= 95, "{served}%");
}

#[tokio::test(start_paused = true)]
async fn a_health_check_does_not_hide_the_overload() {
    let _test = Test::begin();
    let checks = async |app: &Router| _ = send(250, 40, || request(app, "/slow/1")).await;
    let served = urgent_served_beside(checks).await;
    assert!(served >= 95, "{served}%");
}

/// A client's requests of 2 ms wait for a lock of their own. They are first the most of the server's
/// requests, and then too many for the lock. The client gives up on them after two seconds.
async fn lower_the_usual_latency_and_then_queue(app: &Router, seconds: [u64; 2]) {
    let own = || {
        let request = request(app, "/queue/1/2");
        async { tokio::time::timeout(ms(2000), request).await.unwrap_or(Err(Error::Down)) }
    };
    wait(3000).await;
    send(3, seconds[0], own).await;
    send(1, seconds[1], own).await;
}

#[tokio::test(start_paused = true)]
async fn a_client_with_a_queue_of_its_own_brings_no_limit_on_slower_requests_that_have_none() {
    for (gap, path, first) in
        [(20, "/slow/100", 9), (20, "/slow/100", 1), (100, "/slow/1000", 15), (200, "/slow/20", 9)]
    {
        let _test = Test::begin();
        let app = app();
        let other = || {
            assert_eq!(pool(NAME).snapshot().limit, u64::from(MAX), "{path}");
            request(&app, path)
        };
        let (others, ()) = tokio::join!(
            send(gap, first + 9, other),
            lower_the_usual_latency_and_then_queue(&app, [first, 6])
        );
        assert_eq!(others.failed, 0, "{path}");
    }
}

#[tokio::test(start_paused = true)]
async fn with_fair_a_client_that_comes_after_such_a_limit_soon_has_room() {
    let _test = Test::begin();
    Bulkhead::builder(NAME).adaptive(true).fair().register().unwrap();
    let layer = ResilienceLayer::builder().bulkhead(NAME).for_axum();
    let app = routes().layer(layer.fair_str(|it: &Request| it.uri().path()).build().unwrap());
    let late_comer = async {
        wait(25_000).await;
        assert!(pool(NAME).snapshot().limit < 10);
        send(20, 5, || request(&app, "/slow/100")).await;
        send(20, 10, || request(&app, "/slow/100")).await
    };
    let (tally, ()) =
        tokio::join!(late_comer, lower_the_usual_latency_and_then_queue(&app, [17, 20]));
    assert!(tally.failed == 0 && tally.served >= 490, "{tally:?}");
}

#[tokio::test(start_paused = true)]
async fn a_limit_that_is_still_needed_after_its_term_comes_back_before_the_queue_is_long() {
    let _test = Test::begin();
    let app = server().await;
    send(HEAVY, 27, || request(&app, "/work")).await;
    let most = Cell::new(0);
    send(HEAVY, 7, || {
        most.set(most.get().max(pool(NAME).snapshot().in_flight));
        request(&app, "/work")
    })
    .await;
    assert!((50..250).contains(&most.get()), "{most:?}");
}

#[tokio::test(start_paused = true)]
async fn a_lasting_overload_does_not_become_the_usual_latency() {
    let _test = Test::begin();
    let app = server().await;
    send(4, 60, || request(&app, "/work")).await;
    let mut quickest = u128::MAX;
    for _ in 0..10 {
        quickest = quickest.min(send(4, 1, || request(&app, "/work")).await.latency);
    }
    assert!((20..=80).contains(&quickest), "{quickest}");
}

#[tokio::test(start_paused = true)]
async fn requests_that_are_held_open_or_abandoned_bring_no_limit() {
    let _test = Test::begin();
    let app = server().await;
    send(LIGHT, 3, || request(&app, "/slow/3600000")).await;
    let abandoned = || {
        let request = request(&app, "/slow/3600000");
        async { tokio::time::timeout(ms(500), request).await.unwrap_or(Err(Error::Down)) }
    };
    send(HEAVY, 3, abandoned).await;
    let snapshot = pool(NAME).snapshot();
    assert_eq!((snapshot.limit, snapshot.rejected), (MAX.into(), 0));
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_slow_requests_brings_no_limit_while_others_are_answered_in_time() {
    let _test = Test::begin();
    let app = server().await;
    tokio::join!(
        send(HEAVY, 10, || request(&app, "/slow/1000")),
        send(200, 11, || request(&app, "/work")),
    );
    assert_eq!(pool(NAME).snapshot().rejected, 0);
}

#[tokio::test(start_paused = true)]
async fn a_server_whose_work_has_become_slower_refuses_nothing() {
    let _test = Test::begin();
    let app = server().await;
    send(LIGHT, 5, || request(&app, "/slow/400")).await;
    assert_eq!(pool(NAME).snapshot().rejected, 0);
}

#[tokio::test(start_paused = true)]
async fn a_rare_quick_answer_does_not_make_slower_work_look_like_a_queue() {
    let _test = Test::begin();
    let app = app();
    send(50, 10, || request(&app, "/slow/100")).await;
    let sent = Cell::new(0);
    send(50, 30, || {
        sent.set(sent.get() + 1);
        request(&app, if sent.get() % 12 == 0 { "/slow/100" } else { "/slow/600" })
    })
    .await;
    assert_eq!(pool(NAME).snapshot().rejected, 0);
}

#[tokio::test(start_paused = true)]
async fn a_limit_that_is_filled_with_requests_held_open_is_lifted() {
    let _test = Test::begin();
    let app = server().await;
    send(HEAVY, 7, || request(&app, "/work")).await;
    assert!(pool(NAME).snapshot().limit < 30);

    send(LIGHT, 2, || request(&app, "/slow/3600000")).await;
    let (_, others) = tokio::join!(
        send(LIGHT, 2, || request(&app, "/slow/3600000")),
        send(LIGHT, 2, || request(&app, "/work")),
    );
    assert_eq!(others.failed, 0);
}

#[tokio::test(start_paused = true)]
async fn a_client_that_mimics_a_queue_cannot_keep_a_limit_in_force() {
    let _test = Test::begin();
    let app = server().await;
    let mimic = || request(&app, &format!("/slow/{}", 5 * pool(NAME).snapshot().in_flight + 5));
    send(HEAVY, 7, mimic).await;
    assert!(pool(NAME).snapshot().limit < 30);

    // From now on it also takes each permit that comes free before the others can.
    let mut others = Vec::new();
    for _ in 0..320 {
        for _ in 0..100 {
            wait(1).await;
            tokio::task::yield_now().await;
            while (1..30).contains(&pool(NAME).snapshot().available) {
                start(mimic()).await;
            }
            if pool(NAME).snapshot().available == 0 {
                start(mimic()).await;
            }
        }
        others.push(start(request(&app, "/work")).await);
    }
    assert_eq!(pool(NAME).snapshot().limit, u64::from(MAX));
    assert_eq!(others.pop().unwrap().await.unwrap(), Ok(1));
}
