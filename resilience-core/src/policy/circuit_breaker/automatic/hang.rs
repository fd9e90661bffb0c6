//! Finds a hang: no call gets an answer, and several have waited far longer than usual.
//!
//! Only the calls since the latest answer matter, and of those only the first few. So it keeps a few
//! start times, however many calls are running.

use crate::algorithm::latency::Latency;
use crate::policy::circuit_breaker::settings::CircuitBreakerSettings;
use crate::settings::Timing;
use crate::util::clock::{Nanos, SECOND, nanos};

/// The running calls that make a silence. It takes twice as many dropped ones, as a single
/// impatient caller can make those.
const SEVERAL: usize = 5;

/// How a pending call may count as hung.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Watch {
    /// While it runs, or when it is dropped.
    Closely,
    /// Only when it is dropped, as it has a timeout of this length.
    Within(Nanos),
    /// Not at all, as a remote client decides how long it takes.
    Never,
}

/// How long calls must have waited to count as hung. `None` where they never do.
#[derive(Clone, Copy, Default)]
pub(crate) struct HangThreshold {
    pub(crate) running: Option<Nanos>,
    dropped: Option<Nanos>,
}

impl HangThreshold {
    /// `latency` is `None` before the first success.
    pub(crate) fn of(settings: &CircuitBreakerSettings, latency: Option<&Latency>) -> Self {
        match settings.hang {
            Timing::Off => Self::default(),
            Timing::Fixed(wait) => Self { running: Some(nanos(wait)), dropped: Some(nanos(wait)) },
            // A dropped call can be judged sooner: nobody has any use for its answer.
            Timing::Auto => Self {
                running: latency.map(Latency::hopeless),
                dropped: latency.map(|latency| latency.usual().saturating_mul(3).max(SECOND / 100)),
            },
        }
    }

    /// Whether a call that is dropped after this wait had hung.
    pub(crate) fn blames_drop(self, watch: Watch, waited: Nanos) -> bool {
        watch != Watch::Never && self.dropped.is_some_and(|limit| waited >= limit)
    }
}

/// The calls that have had no answer since any call last had one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HangDetector {
    /// When the oldest of those that are still running began.
    starts: [Nanos; SEVERAL],
    running: u8,
    /// Those that were dropped as hung.
    abandoned: u8,
}

impl HangDetector {
    pub(crate) fn begin(&mut self, began: Nanos) {
        if let Some(free) = self.starts.get_mut(usize::from(self.running)) {
            *free = began;
            self.running += 1;
        }
    }

    /// A call has ended without an answer.
    pub(crate) fn end(&mut self, began: Nanos) {
        let starts = &mut self.starts[..usize::from(self.running)];
        if let Some(index) = starts.iter().position(|&start| start == began) {
            starts[index..].rotate_left(1);
            self.running -= 1;
        }
    }

    pub(crate) fn abandon(&mut self) {
        self.abandoned = self.abandoned.saturating_add(1);
    }

    pub(crate) fn is_ailing(&self) -> bool {
        self.abandoned > 0
    }

    pub(crate) fn hear_answer(&mut self) {
        (self.running, self.abandoned) = (0, 0);
    }

    /// The calls that have hung, if they are enough to suspect the dependency.
    pub(crate) fn hung_calls(&self, now: Nanos, hang_threshold: HangThreshold) -> Option<u64> {
        let is_overdue = |start: &&Nanos| {
            hang_threshold.running.is_some_and(|limit| now.saturating_sub(**start) >= limit)
        };
        let overdue = self.starts[..usize::from(self.running)].iter().filter(is_overdue).count();
        let hung = overdue + usize::from(self.abandoned);
        (hung + overdue >= 2 * SEVERAL).then_some(hung as u64)
    }
}
