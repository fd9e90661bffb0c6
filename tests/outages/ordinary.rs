//! Ordinary traffic to a dependency that is well, where one caller makes many bad calls.
//!
//! Each case gives the percent served of the good calls. With no protection, all of them are.
//! Times are in seconds, and `pace` multiplies the rates.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};

pub type Call = Pin<Box<dyn Future<Output = io::Result<()>> + Send>>;

/// The callers of one case.
#[derive(Clone, Copy)]
pub struct Callers {
    /// Puts a call behind the protection.
    pub guard: fn(Call) -> Call,
    pub pace: f64,
}

pub struct Case {
    pub name: &'static str,
    pub play: fn(Callers) -> Pin<Box<dyn Future<Output = f64>>>,
}

const CALM: f64 = 300.0;
const NUISANCE: f64 = 1800.0;
const QUICK: f64 = 0.03;

macro_rules! cases {
    ($($name:literal: |$it:ident| $play:expr,)*) => {
        &[$(Case { name: $name, play: |$it| Box::pin(async move { $play }) }),*]
    };
}

pub const CASES: &[Case] = cases![
    "a poison job": |it| it.after_calm(2.0, it.poison()).await,
    "a poison job, quiet": |it| it.after_calm(0.2, it.poison()).await,
    "a poison job after an outage": |it| it.after_outage(2.0, it.poison()).await,
    "an impatient client": |it| it.after_calm(1.0, it.impatient_client()).await,
    "an impatient client, quiet": |it| it.after_calm(0.2, it.impatient_client()).await,
    "long polls in a select!": |it| {
        it.after_calm(0.1, async { tokio::join!(it.long_poll(), it.long_poll(), it.long_poll()) }).await
    },
    "the slower of two replicas": |it| it.offer(10.0, CALM, || it.race()).await.percent(),
    "a bad tenant that retries": |it| {
        it.after_calm(6.0, it.offer(4.0, NUISANCE, || it.fail_thrice())).await
    },
    "a server that sheds its excess": |it| it.overload_a_shedder().await,
    "a batch after an outage": |it| {
        for is_up in [true, true, false] {
            it.batch(1800.0, is_up).await;
        }
        it.batch(1800.0, true).await.percent()
    },
    "bursts beside a poison job": |it| {
        it.bursts(CALM).await;
        beside(it.bursts(NUISANCE), it.poison()).await
    },
    "bursts beside an impatient client": |it| {
        it.bursts(CALM).await;
        beside(it.bursts(NUISANCE), it.impatient_client()).await
    },
    "a poison job from start-up": |it| beside(it.good(2.0, NUISANCE), it.poison()).await,
    "a poison job from start-up, quiet": |it| beside(it.good(0.5, NUISANCE), it.poison()).await,
    "a poison job after a start in an outage": |it| {
        it.offer(0.5, CALM, || (it.guard)(answer(QUICK, false))).await;
        beside(it.good(0.5, NUISANCE), it.poison()).await
    },
    "a poison job as night falls": |it| {
        it.good(20.0, CALM).await;
        beside(it.good(0.5, NUISANCE), it.poison()).await
    },
    "an impatient client as night falls": |it| {
        it.good(20.0, CALM).await;
        beside(it.good(0.5, NUISANCE), it.impatient_client()).await
    },
    "an impatient client after an outage": |it| it.after_outage(2.0, it.impatient_client()).await,
    "busy long polls after an outage": |it| {
        let poll = || async {
            loop {
                let began = Instant::now();
                let _ = given_up(1.0, (it.guard)(answer(30.0, true))).await;
                sleep_until(began + seconds(0.1)).await;
            }
        };
        it.after_outage(2.0, async { tokio::join!(poll(), poll(), poll()) }).await
    },
    "eight slow poison jobs after an outage": |it| {
        let worker = |_| async move {
            loop {
                let _ = (it.guard)(answer(5.0, false)).await;
                sleep(seconds(0.1)).await;
            }
        };
        it.after_outage(2.0, async { (0..8).map(worker).collect::<JoinSet<()>>().join_all().await }).await
    },
    "three poison jobs beside slow calls": |it| {
        let slow = |length| it.offer(2.0, length, || (it.guard)(answer(5.0, true)));
        slow(CALM).await;
        beside(slow(NUISANCE), async { tokio::join!(it.poison(), it.poison(), it.poison()) }).await
    },
];

#[derive(Default)]
struct Served {
    good: u32,
    all: u32,
}

impl Served {
    async fn add(&mut self, calls: JoinSet<io::Result<()>>) {
        for result in calls.join_all().await {
            self.good += u32::from(result.is_ok());
            self.all += 1;
        }
    }

    fn percent(&self) -> f64 {
        100.0 * f64::from(self.good) / f64::from(self.all)
    }
}

impl Callers {
    /// Starts calls at random moments.
    async fn offer(self, rate: f64, length: f64, call: impl Fn() -> Call) -> Served {
        let (mut next, mut calls) = (Instant::now(), JoinSet::new());
        let end = next + seconds(length);
        while next < end {
            sleep_until(next).await;
            calls.spawn(call());
            next += seconds(-(1.0 - fastrand::f64()).ln() / (rate * self.pace));
        }
        let mut served = Served::default();
        served.add(calls).await;
        served
    }

    async fn good(self, rate: f64, length: f64) -> Served {
        self.offer(rate, length, || (self.guard)(answer(QUICK, true))).await
    }

    async fn after_calm(self, rate: f64, nuisance: impl Future) -> f64 {
        self.good(rate, CALM).await;
        beside(self.good(rate, NUISANCE), nuisance).await
    }

    async fn after_outage(self, rate: f64, nuisance: impl Future) -> f64 {
        self.good(rate, CALM).await;
        self.offer(rate, 60.0, || (self.guard)(answer(QUICK, false))).await;
        beside(self.good(rate, NUISANCE), nuisance).await
    }

    /// A hundred calls at once, after a pause.
    async fn batch(self, pause: f64, is_up: bool) -> Served {
        sleep(seconds(pause / self.pace)).await;
        let mut served = Served::default();
        served.add((0..100).map(|_| (self.guard)(answer(0.1, is_up))).collect()).await;
        served
    }

    async fn bursts(self, length: f64) -> Served {
        let (end, mut served) = (Instant::now() + seconds(length), Served::default());
        while Instant::now() < end {
            let batch = self.batch(20.0 + 20.0 * fastrand::f64(), true).await;
            served = Served { good: served.good + batch.good, all: served.all + batch.all };
        }
        served
    }

    /// A worker that retries one job which always fails.
    async fn poison(self) {
        loop {
            let _ = (self.guard)(answer(QUICK, false)).await;
            sleep(seconds(0.1 / self.pace)).await;
        }
    }

    /// It gives up on reports that take three seconds.
    async fn impatient_client(self) {
        self.offer(10.0, NUISANCE, || given_up(1.0, (self.guard)(answer(3.0, true)))).await;
    }

    async fn long_poll(self) {
        loop {
            let poll = given_up(1.0, (self.guard)(answer(30.0, true)));
            let _ = tokio::join!(poll, sleep(seconds(1.0)));
        }
    }

    /// The protected replica always loses, unless it refuses.
    fn race(self) -> Call {
        let (faster, slower) = (answer(0.12, true), (self.guard)(answer(0.2, true)));
        Box::pin(async {
            tokio::select! { first = faster => first, first = slower => first }
        })
    }

    fn fail_thrice(self) -> Call {
        Box::pin(async move {
            for delay in [0.1, 0.2, 0.0] {
                let _ = (self.guard)(answer(QUICK, false)).await;
                sleep(seconds(delay)).await;
            }
            Ok(())
        })
    }

    /// The server rejects at once what it has no room for. The score is of what it serves unprotected.
    #[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "a small number")]
    async fn overload_a_shedder(self) -> f64 {
        let room = Arc::new(Semaphore::new((20.0 * self.pace) as usize));
        let send = || -> Call {
            let room = Arc::clone(&room);
            Box::pin(async move {
                let place = room.try_acquire();
                answer(if place.is_ok() { 0.1 } else { 0.002 }, place.is_ok()).await
            })
        };
        self.offer(100.0, 30.0, || (self.guard)(send())).await;
        let guarded = self.offer(1000.0, 60.0, || (self.guard)(send())).await.good;
        let unguarded = self.offer(1000.0, 60.0, send).await.good;
        Served { good: guarded.min(unguarded), all: unguarded }.percent()
    }
}

async fn beside(good: impl Future<Output = Served>, nuisance: impl Future) -> f64 {
    tokio::join!(good, timeout(seconds(NUISANCE), nuisance)).0.percent()
}

fn seconds(time: f64) -> Duration {
    Duration::from_secs_f64(time)
}

fn answer(after: f64, is_good: bool) -> Call {
    Box::pin(async move {
        sleep(seconds(after * (0.8 + 0.4 * fastrand::f64()))).await;
        if is_good { Ok(()) } else { Err(io::Error::other("failed")) }
    })
}

fn given_up(after: f64, call: Call) -> Call {
    Box::pin(async move { timeout(seconds(after), call).await? })
}
