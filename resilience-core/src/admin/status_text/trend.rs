//! Tells whether one kind of trouble from the last minute is still going on. It is over once enough calls
//! have gone well that, at its earlier rate, it would have come back several times.

use std::time::Duration;

use super::words;

/// Trouble is over once it would have struck this often again, had it gone on as it was.
const MISSED_STRIKES: u64 = 3;
/// Trouble comes in bursts, so a shorter lull says nothing.
const SHORTEST_LULL: Duration = Duration::from_secs(1);
/// A limit that has room, and has refused nothing for this long, needs no calls to prove it.
const LULL_OF_A_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Default)]
pub(crate) struct Trend {
    /// How often it struck.
    pub(crate) count: u64,
    /// All calls of the minute.
    pub(crate) calls: u64,
    /// The calls of those stretches in which it struck.
    pub(crate) calls_alongside: u64,
    /// The calls since it was last seen.
    pub(crate) calls_since: u64,
    /// The time since it was last seen.
    pub(crate) lull: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Course {
    /// There was none to speak of.
    Calm,
    Ongoing,
    Over,
}

impl Trend {
    /// Time alone ends nothing: with no call since, a failure is still the last that is known.
    pub(crate) fn is_ongoing(self) -> bool {
        let is_disproved = self.calls_since.saturating_mul(self.count)
            >= MISSED_STRIKES.saturating_mul(self.calls_alongside.max(self.count));
        self.count > 0 && !(is_disproved && self.lull >= SHORTEST_LULL)
    }

    /// A stray timeout or retry is everyday life. From one call in a hundred, it is trouble.
    pub(crate) fn course(self) -> Course {
        if self.count == 0 || self.count.saturating_mul(100) < self.calls {
            Course::Calm
        } else if self.is_ongoing() {
            Course::Ongoing
        } else {
            Course::Over
        }
    }

    /// For the refusals of a limit, each of which is worth telling.
    pub(crate) fn course_of_refusals(self, is_full: bool) -> Course {
        if self.count == 0 {
            Course::Calm
        } else if self.is_ongoing() && (is_full || self.lull < LULL_OF_A_LIMIT) {
            Course::Ongoing
        } else {
            Course::Over
        }
    }

    /// Such as "Refused 3 of 20 calls in the last minute.", unless there were none.
    pub(crate) fn told(self, verb: &str) -> Option<String> {
        (self.count > 0).then(|| format!("{verb} {} in the last minute.", self.share()))
    }

    /// Such as "3 of 20 calls".
    pub(crate) fn share(self) -> String {
        let calls = words::plural(self.calls.max(self.count), "call");
        format!("{} of {calls}", words::count(self.count))
    }

    /// The evidence that it is over.
    pub(crate) fn ending(self) -> String {
        match self.calls_since {
            0 => format!("None for {}.", words::span(self.lull)),
            calls => format!("None in the {} since.", words::plural(calls, "call")),
        }
    }
}
