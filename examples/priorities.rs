//! A batch job and interactive calls share one dependency, first as equals and then with priorities.
//!
//! It checks what it claims, and fails if a claim does not hold.

use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use resilience_core::{Priority, Unavailable, bulkhead, priority};
use tokio::time::{Instant, sleep};

const QUERY_TIME: Duration = Duration::from_millis(50);
const SEARCHES: u32 = 200;
const DOCUMENTS: usize = 3000;

/// The database runs 10 queries at once, which is 200 a second.
#[bulkhead(name = "database", max = 10, wait = "5s", queue = 1000)]
async fn query() -> Result<(), Unavailable> {
    sleep(QUERY_TIME).await;
    Ok(())
}

/// The batch job keeps 300 queries going. Gives the time that it took.
async fn reindex() -> Duration {
    let start = Instant::now();
    let queries = stream::iter(0..DOCUMENTS).map(|_| query()).buffer_unordered(300);
    queries.for_each(async |result| result.expect("the batch job is not refused")).await;
    start.elapsed()
}

/// Users search 20 times a second. Gives the time that the slowest search took.
async fn searches() -> Duration {
    let search = async |number| {
        sleep(Duration::from_millis(50) * number).await;
        let start = Instant::now();
        query().await.expect("no search is refused");
        start.elapsed()
    };
    join_all((1..=SEARCHES).map(search)).await.into_iter().max().unwrap_or_default()
}

fn claim(holds: bool, text: &str) {
    assert!(holds, "it is not true that {text}");
    println!("ok  {text}");
}

// Time is paused, so the sleeps take none.
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() {
    let (job_before, search_before) = tokio::join!(reindex(), searches());
    println!("as equals:       the slowest search took {search_before:?}, the job {job_before:?}");

    // This is the only change.
    let (job, search) = tokio::join!(priority::with(Priority::Low, reindex()), searches());
    println!("with priorities: the slowest search took {search:?}, the job {job:?}");

    claim(search_before > Duration::from_secs(1), "as equals, a search takes over a second");
    claim(search <= 2 * QUERY_TIME, "with priorities, a search waits for one query at most");
    claim(job <= job_before.mul_f64(1.01), "the batch job takes at most 1% longer");
}
