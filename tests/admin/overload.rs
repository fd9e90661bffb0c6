//! A bulkhead whose dependency has more calls than it can serve.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use resilience_core::{Bulkhead, Priority};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::sleep;

use crate::support::{Ask, Server, isolate, pass, still_clock};

/// Ten workers that serve 100 calls a second get half of that for 10 s, and then twice that for 10 s.
/// Time must be paused.
pub async fn overload(name: &str) -> Bulkhead {
    let bulkhead =
        Bulkhead::builder(name).adaptive(true).max(1000).wait(Duration::ZERO).register().unwrap();
    let workers = Arc::new(Semaphore::new(10));
    for (calls, gap) in [(500, 20), (2000, 5)] {
        for _ in 0..calls {
            let (bulkhead, workers) = (bulkhead.clone(), Arc::clone(&workers));
            let work = async move {
                let _worker = workers.acquire().await;
                sleep(Duration::from_millis(100)).await;
                io::Result::Ok(())
            };
            tokio::spawn(async move { bulkhead.call(work).await });
            sleep(Duration::from_millis(gap)).await;
        }
    }
    // Between two events, so that nothing is left to run at this instant.
    sleep(Duration::from_millis(1)).await;
    bulkhead
}

#[tokio::test(start_paused = true)]
async fn a_lowered_limit_is_in_the_status_the_history_and_the_metrics_until_it_lets_go() {
    let _isolation = isolate();
    let server = Server::start().await;
    let limit = overload("search").await.snapshot().limit;
    let _clock = still_clock();
    assert!((10..100).contains(&limit), "{limit}");

    let search = server.instance("bulkhead", "search").await;
    assert_eq!([&search["stats"]["limit"], &search["own_limit"]["calls"]], [limit, limit]);
    assert_eq!(search["own_limit"]["word"], "Limiting");
    let metrics = server.get("/metrics").response().await.text().await.unwrap();
    assert!(metrics.contains(&format!("bulkhead_limit{{name=\"search\"}} {limit}\n")), "{metrics}");
    let history = server.get("/history").ok().await;
    let limits = history["instances"][0]["own_limit"].as_array().unwrap();
    assert_eq!(
        limits.iter().map(|limit| limit != 0).collect::<Vec<_>>(),
        [false, false, true, true]
    );

    pass(120).await;
    let search = server.instance("bulkhead", "search").await;
    assert_eq!([&search["stats"]["limit"], &search["own_limit"]], [&json!(1000), &json!(null)]);
}

#[tokio::test(start_paused = true)]
async fn refusals_are_split_by_priority_only_where_priorities_are_used() {
    let _isolation = isolate();
    let _clock = still_clock();
    let server = Server::start().await;
    let bulkhead = Bulkhead::builder("search").max(1).register().unwrap();
    let _permit = bulkhead.try_acquire().unwrap();
    let refuse = |priority| bulkhead.with_priority(priority).try_acquire().unwrap_err();
    let page = async || server.get("/view").ok().await.to_string();
    let counts = async || {
        server.instance("bulkhead", "search").await["stats"]["rejected_by_priority"].take()
    };

    refuse(Priority::Normal);
    assert!(page().await.contains("Refused 1 of") && !page().await.contains("priority"));
    assert_eq!(counts().await, json!(null));

    refuse(Priority::Low);
    refuse(Priority::Low);
    assert!(page().await.contains("By priority: 2 low, 1 normal, 0 high."), "{}", page().await);
    assert_eq!(counts().await, json!({ "low": 2, "normal": 1, "high": 0 }));

    pass(120).await;
    refuse(Priority::Normal);
    assert!(!page().await.contains("priority"), "the page tells of the last minute");
}
