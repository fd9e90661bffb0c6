//! The rule of `wait = "auto"`: how long a call waits, and where it stands among its equals.
//!
//! A burst ends by itself, so its calls should wait. A lasting overload does not, so its calls should be
//! refused soon. The two differ only in whether the backlog keeps growing.
//!
//! 1. A call starts out patient. It waits on for as long as the backlog does not keep growing.
//! 2. If a call leaves unserved while it does, there is an overload. Calls that are no more deserving then
//!    wait only for the usual latency.
//! 3. While the backlog grows, the newest call goes first, which keeps the wait of the served calls short.
//!    Otherwise the oldest does, so that none of a fixed number of callers starves.
//! 4. A limit on trial may itself be why the backlog grows. So until a caller gives up, its calls wait on,
//!    and after a while the oldest goes first.
//! 5. No call waits longer than [`LONGEST_WAIT`].
//!
//! Nothing here reads a clock or takes a lock: the caller passes in the time.

use std::ops::Range;

use crate::call::context::Priority;
use crate::util::clock::{Nanos, SECOND};

/// No call waits longer than this. The docs promise it.
pub(super) const LONGEST_WAIT: Nanos = 30 * SECOND;
/// A patient call waits this many times the usual latency, and at least [`LEAST_PATIENCE`].
const PATIENCE_FACTOR: u64 = 3;
/// It covers most of the simulator's "bursts of seconds", and ends before a caller gives up in "surge".
const LEAST_PATIENCE: Nanos = 1400 * (SECOND / 1000);
/// The usual latency is the mean of about this many samples.
const MEMORY: u64 = 16;

/// What the queue looks like to one call.
#[derive(Clone, Copy)]
pub(super) struct Situation {
    pub(super) priority: Priority,
    /// The calls that its tenant has running. It is zero without `fair`.
    pub(super) running: u64,
    /// Whether it waits because of a limit that has not yet been seen to help.
    pub(super) is_on_trial: bool,
    pub(super) now: Nanos,
}

/// How a call joins the queue.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Terms {
    pub(super) wait: Nanos,
    /// Whether it is served before the equals that are waiting already.
    pub(super) goes_first: bool,
}

#[derive(Default)]
pub(super) struct AutoWait {
    samples: u64,
    /// The samples since a call last joined the queue.
    fresh_samples: u64,
    usual_latency: Nanos,
    /// One for each priority, since an overload of low priority is none for the calls above it.
    backlogs: [Backlog; 3],
}

#[derive(Default)]
struct Backlog {
    /// The most calls that have run or waited at once, since none waited. The running calls are
    /// included so that a cut of the limit is no growth.
    peak: u64,
    /// The first and the last moment of the latest series of new peaks.
    growth: Range<Nanos>,
    /// The last call that waited in vain.
    unserved: Option<Situation>,
}

impl AutoWait {
    /// Whether calls must be timed. They are at first and after a call has waited, so that a bulkhead
    /// with room for all does not pay for it.
    pub(super) fn needs_samples(&self) -> bool {
        self.fresh_samples < MEMORY
    }

    /// Records how long a timed call has held its permit.
    pub(super) fn learn(&mut self, took: Nanos) {
        self.fresh_samples += 1;
        self.samples = (self.samples + 1).min(MEMORY);
        self.usual_latency -= self.usual_latency / self.samples;
        self.usual_latency += took / self.samples;
    }

    /// Decides how a new call waits. With it, `waiting` calls of its priority wait.
    pub(super) fn join(&mut self, call: Situation, waiting: u64, in_flight: u64) -> Terms {
        self.fresh_samples = 0;
        let (patience, is_overloaded) = (self.patience(), self.is_overloaded(call));
        let Backlog { peak, growth, .. } = &mut self.backlogs[call.priority as usize];
        if waiting == 1 || waiting + in_flight > *peak {
            let goes_on = waiting > 1 && call.now < growth.end + patience;
            *growth = if goes_on { growth.start } else { call.now }..call.now;
            *peak = waiting + in_flight;
        }
        let is_growing = call.now < growth.end + patience / 2;
        let is_long_trial = call.is_on_trial && growth.end > growth.start + patience;
        Terms {
            wait: if is_overloaded { self.usual_latency.min(LONGEST_WAIT) } else { patience },
            goes_first: is_overloaded || is_growing && !is_long_trial,
        }
    }

    /// Decides on a call whose wait has run out. Gives the time that it waits on, or `None` to refuse it.
    /// The first steps are short, so that a call is refused before its caller gives up. The later ones
    /// double the wait, so that it is woken only a few times.
    pub(super) fn extend(&self, call: Situation, waited: Nanos) -> Option<Nanos> {
        let is_in_vain =
            self.keeps_growing(call) && (!call.is_on_trial || self.is_overloaded(call));
        let step = if waited < 2 * SECOND { waited.max(SECOND) / 3 } else { waited };
        (!is_in_vain && waited < LONGEST_WAIT).then(|| step.min(LONGEST_WAIT - waited))
    }

    /// Records that a call has left unserved, because it was refused or its caller gave up.
    pub(super) fn leave(&mut self, call: Situation) {
        let keeps_growing = self.keeps_growing(call);
        let backlog = &mut self.backlogs[call.priority as usize];
        // The backlog has not been worked off, so the call that takes this place counts as growth.
        backlog.peak = backlog.peak.saturating_sub(1);
        if keeps_growing {
            backlog.unserved = Some(call);
        }
    }

    /// Whether the backlog has grown for a while, and has not stopped. That shows no overload before
    /// any call has ended.
    fn keeps_growing(&self, call: Situation) -> bool {
        let (growth, patience) = (&self.backlogs[call.priority as usize].growth, self.patience());
        self.samples > 0
            && growth.end >= growth.start + patience / 2
            && call.now < growth.end + patience / 8
    }

    /// Whether a call that was at least as deserving has just waited in vain.
    fn is_overloaded(&self, call: Situation) -> bool {
        self.backlogs[call.priority as usize].unserved.is_some_and(|unserved| {
            call.now < unserved.now + self.patience() && call.running >= unserved.running
        })
    }

    fn patience(&self) -> Nanos {
        self.usual_latency.saturating_mul(PATIENCE_FACTOR).clamp(LEAST_PATIENCE, LONGEST_WAIT)
    }
}

#[cfg(test)]
mod tests {
    use super::{AutoWait, LEAST_PATIENCE, LONGEST_WAIT, Priority, SECOND, Situation, Terms};

    const USUAL: u64 = SECOND / 10;

    fn at(now: u64) -> Situation {
        Situation { priority: Priority::Normal, running: 3, is_on_trial: false, now }
    }

    /// The backlog has grown for two seconds.
    fn growing() -> AutoWait {
        let mut rule = AutoWait::default();
        rule.learn(USUAL);
        (1..=20).for_each(|waiting| _ = rule.join(at(waiting * USUAL), waiting, 10));
        rule
    }

    #[test]
    fn a_call_waits_on_unless_the_backlog_keeps_growing() {
        let (rule, now) = (growing(), 2 * SECOND);
        assert_eq!(rule.extend(at(now), now), None);
        assert_eq!(rule.extend(Situation { is_on_trial: true, ..at(now) }, now), Some(now));
        assert_eq!(rule.extend(at(now + SECOND), now), Some(now));
        assert_eq!(rule.extend(at(now + SECOND), LONGEST_WAIT - 1), Some(1));
        assert_eq!(rule.extend(at(now + SECOND), LONGEST_WAIT), None);
    }

    #[test]
    fn an_overload_shortens_only_the_wait_of_calls_that_are_no_more_deserving() {
        let (mut rule, call) = (growing(), at(2 * SECOND));
        rule.leave(call);
        let calls = [
            call,
            Situation { running: 2, ..call },
            Situation { priority: Priority::High, ..call },
        ];
        assert_eq!(
            calls.map(|it| rule.join(it, 20, 10).wait),
            [USUAL, LEAST_PATIENCE, LEAST_PATIENCE]
        );
    }

    #[test]
    fn a_steady_backlog_is_served_in_order_even_if_the_limit_is_cut() {
        let terms = growing().join(at(4 * SECOND), 25, 5);
        assert_eq!(terms, Terms { wait: LEAST_PATIENCE, goes_first: false });
    }
}
