//! The simulated dependency: a pool of workers, whose health changes over time. Times are in seconds.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use super::traffic::Call;

const TICK: Duration = Duration::from_millis(1);
/// How long it takes to turn a request away.
const QUICK_FAILURE: Duration = Duration::from_millis(2);

/// How a dependency behaves throughout a play.
#[derive(Clone)]
pub struct Model {
    pub excess: Excess,
    /// Its health so many seconds into the play.
    pub health: Arc<dyn Fn(f64) -> Health + Send + Sync>,
    pub restart: Option<ColdRestart>,
}

impl Model {
    pub fn new(excess: Excess, health: impl Fn(f64) -> Health + Send + Sync + 'static) -> Self {
        Self { excess, health: Arc::new(health), restart: None }
    }

    pub fn steady(excess: Excess, workers: f64) -> Self {
        Self::new(excess, move |_| Health::of(workers))
    }

    pub fn with_room_for_all() -> Self {
        Self::steady(Excess::Queues, f64::INFINITY)
    }
}

/// What happens to the requests that find every worker busy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Excess {
    /// They wait in order. A request is served even if its caller has given up, which is what turns
    /// an overload into an outage.
    Queues,
    /// All requests share the workers equally. A request is dropped when its caller gives up.
    Shares,
    /// They fail at once.
    Fails,
}

#[derive(Clone, Copy)]
pub struct Health {
    pub workers: f64,
    /// The time that a worker needs for a request of size 1.
    pub work: f64,
    /// The share of requests that fail at once.
    pub failing: f64,
    /// Requests are accepted and never answered.
    pub hanging: bool,
}

impl Health {
    pub fn of(workers: f64) -> Self {
        Self { workers, work: 1.0, failing: 0.0, hanging: false }
    }

    pub fn serves_none(self) -> bool {
        self.hanging || self.failing >= 1.0
    }
}

/// The dependency loses its cache. Each answer that a caller still waits for warms it a little.
#[derive(Clone, Copy)]
pub struct ColdRestart {
    pub at: f64,
    /// Work takes this many times longer at first.
    pub slowdown: f64,
    /// The answers that bring about two thirds of the warmth back.
    pub cache: f64,
}

/// One call to the dependency, not yet sent.
#[derive(Clone)]
pub struct Request {
    pub dependency: Arc<Dependency>,
    pub call: Call,
}

impl Request {
    pub async fn send(self) -> io::Result<()> {
        let Self { dependency, call } = self;
        let health = dependency.health();
        dependency.state.lock().unwrap().wasted += u32::from(health.serves_none());
        if health.hanging {
            return std::future::pending().await;
        }
        if call.luck < health.failing || dependency.turns_away(health) {
            sleep(QUICK_FAILURE).await;
            return Err(io::Error::other("turned away"));
        }
        match dependency.model.excess {
            Excess::Queues | Excess::Fails => dependency.queue(call.size).await,
            Excess::Shares => dependency.share(call.size * health.work).await,
        }
        if call.is_bad { Err(io::Error::other("failed")) } else { Ok(()) }
    }
}

pub struct Dependency {
    model: Model,
    start: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    queue: VecDeque<(f64, oneshot::Sender<()>)>,
    busy: f64,
    /// The requests that share the workers, by the `progress` at which each is done and its number.
    sharing: BTreeMap<(Duration, u64), oneshot::Sender<()>>,
    /// The work that a request would have received, had it shared the workers from the start.
    progress: Duration,
    requests: u64,
    /// Answers since the restart that a caller was still waiting for.
    warmth: f64,
    wasted: u32,
}

impl Dependency {
    pub fn start(model: Model) -> Arc<Self> {
        let this = Arc::new(Self { model, start: Instant::now(), state: Mutex::default() });
        if this.model.excess == Excess::Shares {
            tokio::spawn(Arc::clone(&this).divide_the_workers());
        }
        this
    }

    /// Seconds since the play began.
    pub fn age(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    /// The requests that reached it while it could serve none.
    pub fn wasted(&self) -> u32 {
        self.state.lock().unwrap().wasted
    }

    fn health(&self) -> Health {
        (self.model.health)(self.age())
    }

    fn turns_away(&self, health: Health) -> bool {
        self.model.excess == Excess::Fails && self.state.lock().unwrap().busy >= health.workers
    }

    async fn queue(self: &Arc<Self>, size: f64) {
        let (reply, answer) = oneshot::channel();
        self.state.lock().unwrap().queue.push_back((size, reply));
        self.start_queued();
        answer.await.unwrap();
    }

    fn start_queued(self: &Arc<Self>) {
        let health = self.health();
        let restart = self.model.restart.filter(|restart| self.age() >= restart.at);
        let mut state = self.state.lock().unwrap();
        while state.busy < health.workers {
            let Some((size, reply)) = state.queue.pop_front() else { break };
            state.busy += 1.0;
            let cold =
                restart.map_or(0.0, |it| (it.slowdown - 1.0) * (-state.warmth / it.cache).exp());
            let work = health.work * size * (1.0 + cold);
            let this = Arc::clone(self);
            tokio::spawn(async move {
                sleep(Duration::from_secs_f64(work)).await;
                let mut state = this.state.lock().unwrap();
                state.busy -= 1.0;
                state.warmth += f64::from(reply.send(()).is_ok() && restart.is_some());
                drop(state);
                this.start_queued();
            });
        }
    }

    async fn share(&self, work: f64) {
        /// Withdraws a request whose caller gives up.
        struct Withdrawal<'a>(&'a Dependency, (Duration, u64));

        impl Drop for Withdrawal<'_> {
            fn drop(&mut self) {
                self.0.state.lock().unwrap().sharing.remove(&self.1);
            }
        }

        let (reply, answer) = oneshot::channel();
        let _withdrawal = {
            let mut state = self.state.lock().unwrap();
            state.requests += 1;
            let key = (state.progress + Duration::from_secs_f64(work), state.requests);
            state.sharing.insert(key, reply);
            Withdrawal(self, key)
        };
        answer.await.unwrap();
    }

    async fn divide_the_workers(self: Arc<Self>) {
        loop {
            sleep(TICK).await;
            let state = &mut *self.state.lock().unwrap();
            let requests = f64::from(u32::try_from(state.sharing.len()).unwrap());
            state.progress += TICK.mul_f64((self.health().workers / requests).min(1.0));
            while let Some(done) =
                state.sharing.first_entry().filter(|it| it.key().0 <= state.progress)
            {
                _ = done.remove().send(());
            }
        }
    }
}
