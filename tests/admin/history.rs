//! The samples behind the charts.

use axum::Router;
use serde_json::json;
use tokio::runtime::Handle;

use crate::support::{
    Ask, Server, admin, be_refused, breaker, crowd, isolate, pass, ramping, still_clock, succeed,
    trip,
};

#[tokio::test(start_paused = true)]
async fn the_first_reader_finds_the_history_recorded() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let db = breaker("db");
    succeed(&db, 1000);
    let server = Server::start().await;
    succeed(&db, 7);
    pass(10).await;
    trip(&db);
    be_refused(&db, 3);
    succeed(&breaker("late"), 2);
    pass(5).await;

    let history = server.get("/history").ok().await;
    assert_eq!([&history["step_ms"], &history["steps"], &history["last_step"]], [5000, 3, 3]);
    let expected = json!([
        {
            "policy": "circuit_breaker", "name": "db",
            "calls": [7, 0, 5], "failed": [0, 0, 1], "intervened": [0, 0, 4],
        },
        {
            "policy": "circuit_breaker", "name": "late",
            "calls": [0, 0, 2], "failed": [0, 0, 0], "intervened": [0, 0, 0],
        },
    ]);
    assert_eq!(history["instances"], expected);

    let news = server.get("/history?after=2").ok().await;
    assert_eq!(news["instances"][0]["calls"], json!([5]));
    assert_eq!(server.get("/history?after=99").ok().await["instances"], json!([]));
    assert!(server.get("/history?after=soon").refused(400).await.contains("after"));
}

#[tokio::test(start_paused = true)]
async fn only_fifteen_minutes_are_kept() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let (server, db) = (Server::start().await, breaker("db"));
    for step in 1..=200 {
        succeed(&db, step);
        pass(5).await;
    }
    let history = server.get("/history").ok().await;
    assert_eq!(history["instances"][0]["calls"], json!((21..=200).collect::<Vec<_>>()));
}

#[tokio::test(start_paused = true)]
async fn calls_count_for_the_last_minute_at_once_and_then_age_out() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let (server, db) = (Server::start().await, breaker("db"));
    succeed(&db, 4);
    for (seconds, calls) in [(0, 4), (60, 4), (5, 0)] {
        pass(seconds).await;
        assert_eq!(server.instance("circuit_breaker", "db").await["last_minute"]["calls"], calls);
    }
}

#[tokio::test(start_paused = true)]
async fn sampling_stops_with_the_last_clone_of_the_router() {
    let _isolation = isolate();
    let tasks = || Handle::current().metrics().num_alive_tasks();
    let router: Router = admin().shutdown_on(std::future::pending()).router();
    let clone = router.clone();
    drop(router);
    pass(1).await;
    assert_eq!(tasks(), 2);

    drop(clone);
    pass(1).await;
    assert_eq!(tasks(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_limit_of_its_own_is_charted_in_the_steps_that_had_it() {
    let (_isolation, _clock) = (isolate(), still_clock());
    let server = Server::start().await;
    pass(5).await;
    let db = ramping("db").await;
    for _ in 0..9 {
        crowd(&db).await;
    }
    pass(10).await;

    let instances = async |path| server.get(path).ok().await["instances"].take();
    assert_eq!(instances("/history").await[0]["own_limit"], json!([0, 6, 6, 0, 0]));
    assert_eq!(instances("/history?after=2").await[0]["own_limit"], json!([6, 0, 0]));
    assert_eq!(instances("/history?after=3").await[0].get("own_limit"), None);
    pass(15 * 60).await;
    assert_eq!(instances("/history").await, json!([]));
}
