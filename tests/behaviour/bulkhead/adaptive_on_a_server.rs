//! An adaptive bulkhead in a server's layer, where clients decide how long requests take.

use std::cell::Cell;

use axum::Router;
use axum::body::Body;
use axum::extract::{Path, Request};
use axum::routing::get;
use resilience_core::tower::ResilienceLayer;
use resilience_core::{Bulkhead, Priority};
use tower::ServiceExt;

use crate::load::{HEAVY, LIGHT, Workers, send};
use crate::support::{Error, Result, Test, ms, pool, start, wait};

const NAME: &str = "adaptive server";

/// One that has learnt its latency.
async fn server() -> Router {
    Bulkhead::builder(NAME).adaptive(true).max(1000).register().unwrap();
    let workers = Workers::new();
    let priority = |request: &Request| match request.uri().query() {
        Some("urgent") => Priority::High,
        _ => Priority::Normal,
    };
    let app = Router::new()
        .route("/work", get(async move || _ = workers.work().await))
        .route("/slow/{millis}", get(async |Path(millis)| wait(millis).await))
        .layer(
            ResilienceLayer::builder()
                .bulkhead(NAME)
                .priority(priority)
                .for_axum()
                .build()
                .unwrap(),
        );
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

#[tokio::test(start_paused = true)]
async fn under_five_times_its_capacity_it_serves_the_urgent_requests_through_the_end_of_a_term() {
    let _test = Test::begin();
    let app = server().await;
    let urgent = || {
        let request = request(&app, "/work?urgent");
        async { tokio::time::timeout(ms(2000), request).await.unwrap_or(Err(Error::Down)) }
    };
    let (tally, _) = tokio::join!(send(20, 40, urgent), send(1, 40, || request(&app, "/work")));
    assert!(tally.served >= 1900, "of 2,000: {tally:?}");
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
    assert_eq!((snapshot.limit, snapshot.rejected), (1000, 0));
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
    assert_eq!(pool(NAME).snapshot().limit, 1000);
    assert_eq!(others.pop().unwrap().await.unwrap(), Ok(1));
}
