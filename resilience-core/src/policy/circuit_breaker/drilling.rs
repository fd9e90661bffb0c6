//! The drill that runs on a name, and what it has in store for each call.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tokio::time::Instant;

use crate::call::gate::Fault;
use crate::observe::event::EventKind;
use crate::observe::reporter::Reporter;
use crate::outcome::error::UnavailableKind;
use crate::policy::circuit_breaker::drill::Drill;
use crate::policy::circuit_breaker::signature::Signature;
use crate::policy::circuit_breaker::stats::CircuitBreakerStats;
use crate::util::clock;
use crate::util::sync::Mutex;

#[derive(Default)]
pub(super) struct Drilling {
    /// So that calls take the lock only during a drill.
    is_on: AtomicBool,
    record: Mutex<Record>,
}

#[derive(Default)]
struct Record {
    /// With its end.
    running: Option<(Arc<Drill>, Instant)>,
    hits: u64,
}

impl Drilling {
    /// What the drill, if there is one, does to an admitted call.
    #[inline]
    pub(super) fn fault(
        &self,
        key: Option<&Arc<str>>,
        can_wait: bool,
        reporter: &Reporter,
    ) -> Option<Fault> {
        self.is_on.load(Relaxed).then(|| self.draw(key, can_wait, reporter))?
    }

    /// Ends the one that runs, if any, and starts `next`. `is_in_time` is asked under the lock, so
    /// that drills start in the order of their versions.
    pub(super) fn replace(
        &self,
        next: Option<Drill>,
        by: Signature,
        reporter: &Reporter,
        is_in_time: impl FnOnce() -> bool,
    ) -> bool {
        let is_done = self.as_of_now(reporter, |record, now| {
            if !is_in_time() {
                return false;
            }
            Self::end(record, Some(by), reporter);
            if let Some(drill) = next.map(Arc::new) {
                record.running = Some((Arc::clone(&drill), now + drill.duration()));
                reporter.post(drill.key.clone().as_ref(), EventKind::DrillStarted(drill), None);
            }
            self.is_on.store(record.running.is_some(), Relaxed);
            true
        });
        reporter.flush();
        is_done
    }

    /// Draws one call's lot. One that cannot wait is not made to.
    fn draw(&self, key: Option<&Arc<str>>, can_wait: bool, reporter: &Reporter) -> Option<Fault> {
        self.as_of_now(reporter, |record, now| {
            let (drill, end) = record.running.as_ref()?;
            if drill.key.is_some() && drill.key.as_ref() != key {
                return None;
            }
            let is_hit =
                fastrand::u32(0..100) < drill.percent() && (can_wait || drill.wait().is_none());
            record.hits += u64::from(is_hit);
            is_hit.then(|| match drill.wait() {
                Some(wait) => Fault::Delay(wait.min(*end - now)),
                None => Fault::Fail(reporter.origins.error(UnavailableKind::Drill, None)),
            })
        })
    }

    pub(super) fn add_to(&self, stats: &mut CircuitBreakerStats, reporter: &Reporter) {
        self.as_of_now(reporter, |record, now| {
            let running = record.running.as_ref();
            (stats.drill, stats.drill_left) =
                running.map(|(drill, end)| (Drill::clone(drill), *end - now)).unzip();
            stats.drilled = record.hits;
        });
    }

    fn as_of_now<R>(&self, reporter: &Reporter, read: impl FnOnce(&mut Record, Instant) -> R) -> R {
        let (mut record, now) = (self.record.lock(), clock::now());
        let is_over = record.running.as_ref().is_some_and(|&(_, end)| now >= end);
        if is_over {
            Self::end(&mut record, None, reporter);
            self.is_on.store(false, Relaxed);
        }
        let result = read(&mut record, now);
        drop(record);
        if is_over {
            reporter.flush();
        }
        result
    }

    fn end(record: &mut Record, stopped_by: Option<Signature>, reporter: &Reporter) {
        if let Some((mut drill, _)) = record.running.take() {
            Arc::make_mut(&mut drill).stopped_by = stopped_by;
            reporter.post(drill.key.clone().as_ref(), EventKind::DrillEnded(drill), None);
        }
    }
}
