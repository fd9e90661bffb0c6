//! A thread that frees expired values, and lives only while there are any to wait for.
//!
//! A task would end with its runtime, panic in one without timers, and make a test's paused clock
//! leap ahead.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError, Weak};
use std::thread;
use std::time::Duration;

pub(super) const PERIOD: Duration = Duration::from_secs(1);

pub(super) trait Sweep: Send + Sync {
    /// Frees what has expired, and tells whether to come again.
    fn sweep(&self) -> bool;
}

struct Sweeper {
    newcomers: Vec<Weak<dyn Sweep>>,
    is_running: bool,
}

/// The standard mutex, as the loom models' cannot be in a static.
static SWEEPER: Mutex<Sweeper> = Mutex::new(Sweeper { newcomers: Vec::new(), is_running: false });

/// Sweeps `cache` once in each period, until it declines or is gone.
pub(super) fn watch(cache: Weak<dyn Sweep>) {
    let mut sweeper = SWEEPER.lock().unwrap_or_else(PoisonError::into_inner);
    sweeper.newcomers.push(cache);
    if !sweeper.is_running {
        // Where there are no threads, the function's own calls sweep.
        let thread = thread::Builder::new().name("resilience-stale".into());
        sweeper.is_running = thread.spawn(run).is_ok();
    }
}

fn run() {
    let mut caches = Vec::new();
    loop {
        {
            let mut sweeper = SWEEPER.lock().unwrap_or_else(PoisonError::into_inner);
            caches.append(&mut sweeper.newcomers);
            if caches.is_empty() {
                sweeper.is_running = false;
                return;
            }
        }
        thread::sleep(PERIOD);
        caches.retain(|cache| {
            // One value whose `Drop` panics must not end the sweeping of all others.
            let sweep = || cache.upgrade().is_some_and(|cache| cache.sweep());
            catch_unwind(AssertUnwindSafe(sweep)).unwrap_or(true)
        });
    }
}
