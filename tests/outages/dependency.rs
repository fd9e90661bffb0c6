//! A pool of workers behind a queue. Like a real server, it goes on with a request whose caller has
//! given up, which is what turns an overload into an outage.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use super::weather::{Trouble, Weather};

/// One call to the dependency, not yet sent.
#[derive(Clone)]
pub struct Request {
    pub dependency: Arc<Dependency>,
    pub replica: u32,
    /// Its work, as a multiple of the median.
    pub size: f64,
    /// It fails if this is below the share that do.
    pub luck: f64,
}

impl Request {
    pub async fn send(self) -> io::Result<()> {
        let weather = self.dependency.weather();
        self.dependency.state.lock().unwrap().wasted += u32::from(weather.serves_none());
        if weather.hanging {
            return std::future::pending().await;
        }
        if self.luck < weather.failing {
            sleep(Duration::from_millis(2)).await;
            return Err(io::Error::other("failed"));
        }
        let (reply, answer) = oneshot::channel();
        self.dependency.state.lock().unwrap().queue.push_back((self.size, reply));
        self.dependency.start_queued();
        answer.await.map_err(io::Error::other)
    }
}

pub struct Dependency {
    trouble: Trouble,
    trouble_starts: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    queue: VecDeque<(f64, oneshot::Sender<()>)>,
    busy: f64,
    /// Answers since the trouble that a caller was still waiting for.
    warmth: f64,
    wasted: u32,
}

impl Dependency {
    pub fn new(trouble: Trouble, trouble_starts: Instant) -> Arc<Self> {
        Arc::new(Self { trouble, trouble_starts, state: Mutex::default() })
    }

    /// Seconds since the trouble began; `None` before that.
    pub fn age(&self) -> Option<f64> {
        Instant::now().checked_duration_since(self.trouble_starts).map(|age| age.as_secs_f64())
    }

    pub fn weather(&self) -> Weather {
        let Trouble { calm, during, lasts, .. } = self.trouble;
        self.age().filter(|&age| age < lasts).map_or(calm, |age| during(calm, age))
    }

    /// The requests that reached it while it could serve none.
    pub fn wasted(&self) -> u32 {
        self.state.lock().unwrap().wasted
    }

    fn start_queued(self: &Arc<Self>) {
        let weather = self.weather();
        let has_restarted = self.age().is_some_and(|age| age >= self.trouble.lasts);
        let mut state = self.state.lock().unwrap();
        while state.busy < weather.workers {
            let Some((size, reply)) = state.queue.pop_front() else { break };
            state.busy += 1.0;
            let misses =
                if has_restarted { (-state.warmth / self.trouble.cache).exp() } else { 0.0 };
            let work = weather.work * size * (1.0 + (self.trouble.cold - 1.0) * misses);
            let this = Arc::clone(self);
            tokio::spawn(async move {
                sleep(Duration::from_secs_f64(work)).await;
                let mut state = this.state.lock().unwrap();
                state.busy -= 1.0;
                state.warmth += f64::from(reply.send(()).is_ok() && has_restarted);
                drop(state);
                this.start_queued();
            });
        }
    }
}
