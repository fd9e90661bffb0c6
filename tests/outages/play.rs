//! Callers who play a trouble through a contender, on tokio's paused clock.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use resilience_core::HedgeStats;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};

use super::dependency::{Dependency, Request};
use super::weather::Trouble;

/// Seconds of calm before the trouble, and after it.
pub const CALM: f64 = 30.0;

/// A way to send a request.
pub type Guard = fn(Request) -> Pin<Box<dyn Future<Output = io::Result<()>> + Send>>;

/// Percentages, from the start of the trouble to the end of the calm after it.
#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    /// Calls served, of those that a caller who knew everything could have had served.
    pub served: f64,
    /// Calls that reached the dependency, of those made while it could serve none.
    pub wasted: Option<f64>,
    /// Hedges, of all calls of the whole play.
    pub hedged: f64,
    /// How many of the calls made in each second of the whole play were served.
    pub served_by_second: Vec<u32>,
}

/// The same seed gives the same score.
pub fn play(trouble: Trouble, seed: u64, guard: Guard) -> Score {
    on_paused_time(seed, call(trouble, Rng::with_seed(seed), guard))
}

pub fn on_paused_time<T>(seed: u64, play: impl Future<Output = T>) -> T {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().unwrap().block_on(async {
        let _isolation = resilience_core::testing::isolate();
        // The library's jitter.
        fastrand::seed(seed);
        play.await
    })
}

async fn call(trouble: Trouble, mut random: Rng, guard: Guard) -> Score {
    let seconds = Duration::from_secs_f64;
    let (start, patience) = (Instant::now(), trouble.patience);
    let length = seconds(CALM + trouble.lasts + CALM);
    let dependency = Dependency::new(trouble, start + seconds(CALM));
    let (mut next, mut calls) = (start, JoinSet::new());
    let (mut possible, mut hopeless) = (0.0, 0);
    while next < start + length {
        sleep_until(next).await;
        let (weather, counts) = (dependency.weather(), dependency.age().is_some());
        let second = usize::try_from((next - start).as_secs()).unwrap();
        for _ in 0..weather.burst {
            let (size, luck) = ((weather.spread * normal(&mut random)).exp(), random.f64());
            if weather.serves_none() {
                hopeless += 1;
            } else if counts && luck >= weather.failing && weather.work * size < patience {
                possible += (weather.capacity() / weather.rate).min(1.0);
            }
            let replica = if trouble.replicas > 1 { random.u32(..trouble.replicas) } else { 0 };
            let call = guard(Request { dependency: Arc::clone(&dependency), replica, size, luck });
            calls.spawn(async move {
                matches!(timeout(seconds(patience), call).await, Ok(Ok(())))
                    .then_some((second, counts))
            });
        }
        next += seconds(-(1.0 - random.f64()).ln() * f64::from(weather.burst) / weather.rate);
    }

    let mut served_by_second = vec![0; usize::try_from(length.as_secs()).unwrap() + 1];
    let mut served = 0.0;
    for (second, counts) in calls.join_all().await.into_iter().flatten() {
        served_by_second[second] += 1;
        served += f64::from(counts);
    }
    let hedges = resilience_core::registry().snapshot().hedges;
    let sum = |count: fn(&HedgeStats) -> u64| {
        f64::from(u32::try_from(hedges.iter().map(|hedge| count(hedge)).sum::<u64>()).unwrap())
    };
    Score {
        hedged: 100.0 * sum(|hedge| hedge.hedges) / sum(|hedge| hedge.calls).max(1.0),
        served: (100.0 * served / possible).min(100.0),
        wasted: (hopeless > 0)
            .then(|| 100.0 * f64::from(dependency.wasted()) / f64::from(hopeless)),
        served_by_second,
    }
}

pub fn normal(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}
