//! Settings change while every thread is calling.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use resilience_core::{
    UnavailableKind, bulkhead, circuit_breaker, rate_limit, registry, testing::isolate,
};

use crate::{Error, configure};

const TASKS: u64 = 16;
const CHANGES: u64 = 150;
const LARGEST_POOL: u64 = 6;

#[derive(Default)]
struct Tally {
    changes: AtomicU64,
    running: AtomicU64,
    most_running: AtomicU64,
    successes: AtomicU64,
    failures: AtomicU64,
    /// By the breaker, the rate limit and the bulkhead.
    refusals: [AtomicU64; 3],
}

#[circuit_breaker(name = "busy")]
#[rate_limit(name = "busy", rate = 1_000_000)]
#[bulkhead(name = "busy", max = 2)]
async fn work(tally: &Tally, succeeds: bool) -> Result<(), Error> {
    tally.most_running.fetch_max(tally.running.fetch_add(1, SeqCst) + 1, SeqCst);
    tokio::task::yield_now().await;
    tally.running.fetch_sub(1, SeqCst);
    if succeeds { Ok(()) } else { Err(Error::Down) }
}

async fn keep_calling(tally: &Tally, mut random: fastrand::Rng) {
    while tally.changes.load(SeqCst) < CHANGES {
        let counter = match work(tally, random.u8(..10) > 0).await {
            Ok(()) => &tally.successes,
            Err(Error::Unavailable(refusal)) => match refusal.kind() {
                UnavailableKind::CircuitOpen => &tally.refusals[0],
                UnavailableKind::RateLimited => &tally.refusals[1],
                _ => &tally.refusals[2],
            },
            Err(_) => &tally.failures,
        };
        counter.fetch_add(1, SeqCst);
        tokio::task::yield_now().await;
    }
}

fn change_settings(random: &mut fastrand::Rng) {
    configure(&format!(
        "bulkhead.busy = {{ max = {}, wait = '{}ms' }}\n\
         rate_limit.busy = {{ rate = {}, per = '1ms' }}\n\
         circuit_breaker.busy = {{ window = {}, failure_rate = {}, cooldown = '50us', mode = '{}' }}",
        random.u64(1..=LARGEST_POOL),
        random.u8(..3),
        random.u32(5..500),
        random.choice(["5", "50", "'1s'"]).unwrap(),
        random.u8(10..=100),
        random.choice(["auto", "auto", "metrics_only"]).unwrap(),
    ));
}

#[test]
fn changing_settings_under_load_loses_no_permit_and_no_count() {
    let isolation = isolate();
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = isolation.extend_to(&mut builder).worker_threads(4).enable_all().build().unwrap();
    let tally = std::sync::Arc::new(Tally::default());
    let mut random = fastrand::Rng::with_seed(4);

    let mut tasks = tokio::task::JoinSet::new();
    for _ in 0..TASKS {
        let (tally, random) = (tally.clone(), random.fork());
        tasks.spawn_on(async move { keep_calling(&tally, random).await }, runtime.handle());
    }
    let deadline = std::time::Instant::now() + crate::seconds(120);
    for change in 1..=CHANGES {
        // Calls succeed between any two changes, however the threads are scheduled.
        let goal = tally.successes.load(SeqCst) + 10;
        while tally.successes.load(SeqCst) < goal {
            assert!(std::time::Instant::now() < deadline, "calls have stopped succeeding");
            std::thread::yield_now();
        }
        change_settings(&mut random);
        tally.changes.store(change, SeqCst);
    }
    runtime.block_on(tasks.join_all());

    let (successes, failures) = (tally.successes.load(SeqCst), tally.failures.load(SeqCst));
    let breaker = registry().circuit_breaker("busy").unwrap().snapshot();
    let limit = registry().rate_limit("busy").unwrap().snapshot();
    let pool = registry().bulkhead("busy").unwrap().snapshot();
    assert_eq!((breaker.successes, breaker.failures), (successes, failures));
    assert_eq!(
        [breaker.rejected, limit.rejected, pool.rejected],
        tally.refusals.each_ref().map(|count| count.load(SeqCst))
    );
    // The breaker is asked again after a wait, so it may have refused a call that a gate admitted.
    let ran = successes + failures;
    assert!((ran..=ran + breaker.rejected).contains(&pool.admitted), "{} for {ran}", pool.admitted);
    assert_eq!(limit.admitted, ran);
    assert_eq!((pool.in_flight, pool.queued, pool.available), (0, 0, pool.settings.max.into()));
    assert!(tally.most_running.load(SeqCst) <= LARGEST_POOL);
}
