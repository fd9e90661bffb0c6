//! Runs a property once for each seed.

use std::fmt::Debug;
use std::time::Duration;

use fastrand::Rng;
use resilience_core::{Config, registry, testing};
use tokio::time::Instant;

const CASES: u64 = 200;

/// One history, with a registry and a paused clock of its own.
pub struct Case {
    pub rng: Rng,
    seed: u64,
    start: Instant,
    steps: Vec<String>,
}

pub fn for_each_case(property: impl AsyncFn(&mut Case) + Copy) {
    let number = |name| std::env::var(name).ok().map(|text| text.parse().expect(name));
    let seeds = match number("SEED") {
        Some(seed) => seed..seed + 1,
        None => 0..number("CASES").unwrap_or(CASES),
    };
    for seed in seeds {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_time().start_paused(true).build().unwrap().block_on(async {
            let _isolation = testing::isolate();
            // The library's own jitter, so that a seed always gives the same history.
            fastrand::seed(!seed);
            let (rng, start) = (Rng::with_seed(seed), Instant::now());
            property(&mut Case { rng, seed, start, steps: Vec::new() }).await;
        });
    }
}

impl Case {
    /// Milliseconds since the case began.
    pub fn now(&self) -> u64 {
        millis(self.start.elapsed())
    }

    pub fn millis_at(&self, moment: Instant) -> u64 {
        millis(moment - self.start)
    }

    /// Keeps a step for the report of a failure.
    pub fn note(&mut self, step: &impl Debug) {
        self.steps.push(format!("{:>6} ms  {step:?}", self.now()));
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }
}

impl Drop for Case {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}\nfailed with SEED={}", self.steps.join("\n"), self.seed);
        }
    }
}

pub fn millis(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap()
}

pub fn configure(toml: &str) {
    registry().configure(Config::from_toml(toml).unwrap()).unwrap();
}

/// Lets time pass. Each timer on the way fires at its own moment.
pub async fn pass(millis: u64) {
    tokio::time::sleep(Duration::from_millis(millis)).await;
    settle().await;
}

/// Lets the tasks that were woken run, and those that they wake. No time passes.
pub async fn settle() {
    for _ in 0..3 {
        tokio::task::yield_now().await;
    }
}
