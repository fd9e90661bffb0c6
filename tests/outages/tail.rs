//! A dependency with a long tail: one attempt in a hundred takes a hundred times the median.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use resilience_core::hedge;
use tokio::task::{JoinSet, LocalSet};
use tokio::time::{Instant, sleep};

use super::player::on_paused_time;
use super::traffic::normal;

const CALLS: u32 = 50_000;
const MEDIAN: Duration = Duration::from_millis(20);
/// Of the logarithm of the other attempts' times.
const SPREAD: f64 = 0.4;

pub struct Tail {
    /// The median, the 99th and the 99.9th percentile of the calls' times.
    pub percentiles: [Duration; 3],
    /// Attempts beyond one for each call, in percent.
    pub extra: f64,
}

struct Dependency {
    random: RefCell<Rng>,
    attempts: Cell<u32>,
}

impl Dependency {
    async fn plain(&self) -> Result<(), Infallible> {
        self.attempts.set(self.attempts.get() + 1);
        let is_slow = self.random.borrow_mut().u8(..100) == 0;
        let takes =
            if is_slow { 100.0 } else { (SPREAD * normal(&mut self.random.borrow_mut())).exp() };
        sleep(MEDIAN.mul_f64(takes)).await;
        Ok(())
    }

    #[hedge(idempotent)]
    async fn hedged(&self) -> Result<(), Infallible> {
        self.plain().await
    }
}

/// Makes 200 calls a second, from a cold start.
pub fn play(is_hedged: bool, seed: u64) -> Tail {
    let dependency =
        Rc::new(Dependency { random: Rng::with_seed(seed).into(), attempts: 0.into() });
    let calls = async {
        let mut calls = JoinSet::new();
        for _ in 0..CALLS {
            let (dependency, began) = (Rc::clone(&dependency), Instant::now());
            calls.spawn_local(async move {
                let Ok(()) =
                    if is_hedged { dependency.hedged().await } else { dependency.plain().await };
                began.elapsed()
            });
            sleep(Duration::from_millis(5)).await;
        }
        calls.join_all().await
    };
    let mut times = on_paused_time(seed, LocalSet::new().run_until(calls));
    times.sort_unstable();
    Tail {
        percentiles: [500, 990, 999].map(|per_mille| times[times.len() * per_mille / 1000]),
        extra: 100.0 * f64::from(dependency.attempts.get() - CALLS) / f64::from(CALLS),
    }
}
