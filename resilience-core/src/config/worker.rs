//! The watcher's own thread. Tokio's blocking pool can be full just when a change matters most.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;

use tokio::sync::oneshot;
use tokio::task::spawn_blocking;

/// The thread ends when this is dropped.
pub(super) struct Worker {
    jobs: mpsc::Sender<Box<dyn FnOnce() + Send>>,
    brake: Arc<ClockBrake>,
}

impl Worker {
    pub(super) fn start() -> io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
        let thread = thread::Builder::new().name("resilience-config".into());
        thread.spawn(move || queue.into_iter().for_each(|job| job()))?;
        Ok(Self { jobs, brake: Arc::default() })
    }

    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        const ALIVE: &str = "the thread runs every job, and catches their panics";
        let (answer, answered) = oneshot::channel();
        let brake = Arc::clone(&self.brake);
        brake.apply();
        let job = move || {
            // In this order, so that the task is awake before the clock may move.
            let _unheard = answer.send(catch_unwind(AssertUnwindSafe(work)));
            brake.release();
        };
        self.jobs.send(Box::new(job)).expect(ALIVE);
        answered.await.expect(ALIVE).unwrap_or_else(|panic| resume_unwind(panic))
    }
}

/// Keeps a test's paused clock from leaping ahead while the thread works.
///
/// Tokio holds it while any blocking task is queued or running, so one waits for the jobs to end.
/// Nothing waits for that task, and there is at most one, however long the pool stays full.
#[derive(Default)]
struct ClockBrake {
    state: Mutex<BrakeState>,
    released: Condvar,
}

#[derive(Default)]
struct BrakeState {
    jobs: usize,
    has_task: bool,
}

impl ClockBrake {
    fn apply(self: &Arc<Self>) {
        let mut state = self.lock();
        state.jobs += 1;
        let had_task = std::mem::replace(&mut state.has_task, true);
        drop(state);
        if !had_task {
            let brake = Arc::clone(self);
            spawn_blocking(move || {
                let idle = brake.released.wait_while(brake.lock(), |state| state.jobs > 0);
                idle.unwrap_or_else(PoisonError::into_inner).has_task = false;
            });
        }
    }

    fn release(&self) {
        self.lock().jobs -= 1;
        self.released.notify_one();
    }

    fn lock(&self) -> MutexGuard<'_, BrakeState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
