//! 100,000 waiters from 10,000 tenants are polled a few times each, and leave no memory behind.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use allocation_counter::measure;
use resilience_core::{Builder, Bulkhead, BulkheadSettings, Priority};
use tokio::task::JoinSet;

use crate::{Result, paused_runtime};

const CALLS: u64 = 100_000;
const TENANTS: u64 = 10_000;
const MAX: u32 = 1000;

/// Makes all calls at once, each of which takes `latency`. Gives how many were served, and the polls
/// for each call.
fn flood(builder: Builder<BulkheadSettings>, latency: Duration) -> (u64, u64) {
    let pool = builder.max(MAX).fair().register().unwrap();
    let polls = Arc::new(AtomicU64::new(0));
    let call = |number: u64| {
        let priority = [Priority::Low, Priority::Normal, Priority::High][(number % 3) as usize];
        let (pool, polls) =
            (pool.for_tenant(number % TENANTS).with_priority(priority), Arc::clone(&polls));
        async move {
            let mut call = pin!(pool.call(async {
                tokio::time::sleep(latency).await;
                Result::Ok(())
            }));
            let counted = poll_fn(|context| {
                polls.fetch_add(1, Relaxed);
                call.as_mut().poll(context)
            });
            counted.await
        }
    };
    let memory = measure(|| {
        paused_runtime()
            .block_on(async { (0..CALLS).map(call).collect::<JoinSet<_>>().join_all().await });
    });

    let stats = pool.snapshot();
    assert_eq!((stats.in_flight, stats.queued, stats.admitted + stats.rejected), (0, 0, CALLS));
    assert!(memory.bytes_current < 32_000, "{} bytes are left", memory.bytes_current);
    (stats.admitted, polls.load(Relaxed).div_ceil(CALLS))
}

#[test]
fn with_a_written_wait_a_waiter_is_woken_only_for_its_permit() {
    let builder = Bulkhead::builder("waiters.written").wait(Duration::from_secs(3600));
    assert_eq!(flood(builder.queue(100_000), Duration::from_secs(1)), (CALLS, 3));
}

#[test]
fn an_adaptive_bulkhead_does_not_wake_every_waiter_to_review_its_limit() {
    let builder = Bulkhead::builder("waiters.adaptive").adaptive(true).queue(100_000);
    let (served, polls) = flood(builder.wait(Duration::from_secs(36_000)), Duration::from_secs(1));
    assert!(served == CALLS && polls <= 4, "{served} were served, with {polls} polls each");
}

#[test]
fn an_automatic_wait_behind_hung_calls_wakes_each_waiter_a_few_times() {
    let builder = Bulkhead::builder("waiters.hung").adaptive(true);
    let (_, polls) = flood(builder, Duration::from_secs(3600));
    assert!(polls <= 10, "{polls} polls each");
}
