//! Makes the calls of a play through a guard, on tokio's paused clock.

use std::io;
use std::ops::Range;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::dependency::{Dependency, Model, Request};
use super::score::{Ending, Record, Score};
use super::traffic::{Call, Loop, Traffic};

/// A way to send a request.
pub type Guard = fn(Request) -> Pin<Box<dyn Future<Output = io::Result<()>> + Send>>;

/// A dependency, and the calls that are made to it.
pub struct Play {
    pub model: Model,
    pub traffic: Traffic,
    /// The calls that begin in these seconds are scored.
    pub scored: Range<f64>,
}

impl Play {
    pub fn has_replicas(&self) -> bool {
        self.traffic.calls.iter().any(|call| call.replica > 0)
    }

    /// Run it inside [`on_paused_time`].
    pub async fn through(self, guard: Guard) -> Score {
        let Traffic { mut calls, loops, mut random, .. } = self.traffic;
        let (dependency, start) = (Dependency::start(self.model), Instant::now());
        let player = Arc::new(Player { dependency, guard, start, records: Mutex::default() });
        let mut callers = JoinSet::new();
        for caller in loops {
            callers.spawn(Arc::clone(&player).repeat(caller, random.fork()));
        }
        calls.sort_by(|one, other| one.at.total_cmp(&other.at));
        for together in calls.chunk_by(|one, next| one.at >= next.at) {
            sleep_until(start + seconds(together[0].at)).await;
            for &call in together {
                let player = Arc::clone(&player);
                callers.spawn(async move { player.make(call).await });
            }
            while let Some(ended) = callers.try_join_next() {
                ended.unwrap();
            }
        }
        callers.join_all().await;
        let hedges = resilience_core::registry().snapshot().hedges.iter().map(|it| it.hedges).sum();
        Score::of(&player.records.lock().unwrap(), self.scored, player.dependency.wasted(), hedges)
    }
}

/// Runs a play with a registry of its own. The same seed gives the same result.
pub fn on_paused_time<T>(seed: u64, play: impl Future<Output = T>) -> T {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().unwrap().block_on(async {
        let _isolation = resilience_core::testing::isolate();
        // The library's jitter.
        fastrand::seed(seed);
        play.await
    })
}

struct Player {
    dependency: Arc<Dependency>,
    guard: Guard,
    start: Instant,
    records: Mutex<Vec<Record>>,
}

impl Player {
    async fn make(&self, call: Call) {
        let began = Instant::now();
        let mut ending = self.attempt(call).await;
        for &delay in call.retries {
            if ending == Ending::Served {
                break;
            }
            sleep(seconds(delay)).await;
            ending = self.attempt(call).await;
        }
        let record = Record { at: call.at, class: call.class.name, ending, took: began.elapsed() };
        self.records.lock().unwrap().push(record);
    }

    async fn attempt(&self, call: Call) -> Ending {
        let request = Request { dependency: Arc::clone(&self.dependency), call };
        match timeout(seconds(call.patience), (self.guard)(request)).await {
            Ok(Ok(())) => Ending::Served,
            Ok(Err(_)) => Ending::Failed,
            Err(_) => Ending::GivenUp,
        }
    }

    async fn repeat(self: Arc<Self>, caller: Loop, mut random: Rng) {
        let mut at = caller.first.at;
        while at < caller.until {
            sleep_until(self.start + seconds(at)).await;
            self.make(Call { at, size: caller.work.draw(&mut random), ..caller.first }).await;
            at = (self.dependency.age() + caller.pause).max(at + caller.period);
        }
    }
}

fn seconds(time: f64) -> Duration {
    Duration::from_secs_f64(time)
}
