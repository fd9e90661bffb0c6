//! How long a call takes when the dependency has no queue.

use crate::algorithm::latency::Latency;
use crate::util::clock::{Nanos, SECOND};

/// Fewer samples tell nothing.
const FEWEST: u32 = 32;
/// Until there are this many, the baseline is simply their mean.
const SETTLED: u32 = 100;
/// How slowly it rises. A queue that builds over seconds must not pass for the new normal.
const RISE: Nanos = 60 * SECOND;
/// A shorter wait harms nobody.
const HARMLESS: Nanos = SECOND / 4;

/// Follows the usual latency down at once, and up slowly.
#[derive(Debug, Default)]
pub(super) struct Baseline {
    latency: Latency,
    unloaded: Option<Nanos>,
    last_sample: Nanos,
    held_until: Nanos,
}

impl Baseline {
    /// One that is known from a measurement.
    pub(super) fn of(unloaded: Nanos) -> Self {
        Self { unloaded: Some(unloaded), ..Self::default() }
    }

    pub(super) fn learn(&mut self, took: Nanos, now: Nanos) {
        self.latency.learn(took, now);
        let passed = now.saturating_sub(std::mem::replace(&mut self.last_sample, now));
        let usual = self.latency.usual();
        self.unloaded = match (self.latency.samples(), self.unloaded) {
            (..FEWEST, known) => known,
            (_, Some(unloaded)) if now < self.held_until => Some(unloaded.min(usual)),
            (SETTLED.., Some(unloaded)) if unloaded < usual => {
                Some(unloaded + (usual - unloaded) / (RISE / passed.max(1)).max(1))
            }
            _ => Some(usual),
        };
    }

    /// Keeps it from rising for a while. Its latest samples have met a queue, and so may the next.
    pub(super) fn hold(&mut self, now: Nanos) {
        self.held_until = now.saturating_add(RISE);
        self.last_sample = now;
    }

    pub(super) fn lower_to(&mut self, at_most: Nanos) {
        self.unloaded = self.unloaded.map(|unloaded| unloaded.min(at_most));
    }

    pub(super) fn is_known(&self) -> bool {
        self.unloaded.is_some()
    }

    /// The latency that a limit aims at: a short queue, which keeps the dependency busy.
    pub(super) fn target(&self) -> Nanos {
        // Timers and schedulers blur anything finer than a millisecond.
        self.unloaded.unwrap_or(0).max(SECOND / 1000).saturating_mul(5) / 2
    }

    /// A call that takes longer is late.
    pub(super) fn late(&self) -> Nanos {
        self.unloaded.unwrap_or(0).saturating_mul(4).max(HARMLESS)
    }
}
