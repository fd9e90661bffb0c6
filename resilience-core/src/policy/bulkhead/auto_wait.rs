//! The rule of `wait = "auto"`: how long a call waits, and where it stands among its equals.
//!
//! A burst ends by itself, so its calls should wait. A lasting overload does not, so its calls should be
//! refused soon. The two differ only in whether the backlog keeps growing. The backlog is watched for
//! each priority, and for each tenant's line within it.
//!
//! 1. A call starts out patient. It waits on for as long as the backlog does not keep growing, or its own
//!    line is being worked off.
//! 2. If a call leaves unserved while it does grow, there is an overload. Calls that are no more deserving
//!    then wait only for the usual latency. A caller that gives up much sooner than others does not count.
//! 3. While the backlog grows, the newest call goes first, which keeps the wait of the served calls short.
//!    Otherwise the oldest does, so that none of a fixed number of callers starves.
//! 4. A limit on trial may itself be why the backlog grows. So until a caller gives up, its calls wait on,
//!    and after a while the oldest goes first.
//! 5. No call waits longer than [`LONGEST_WAIT`].
//!
//! Nothing here reads a clock or takes a lock: the caller passes in the time.

use super::tenants::Tenant;
use crate::algorithm::latency::toward;
use crate::call::context::Priority;
use crate::util::clock::{Nanos, SECOND};

/// No call waits longer than this. The docs promise it.
pub(super) const LONGEST_WAIT: Nanos = 30 * SECOND;
/// A patient call waits this many times the usual latency, and at least [`LEAST_PATIENCE`].
const PATIENCE_FACTOR: u64 = 3;
/// It covers most of the simulator's "bursts of seconds", and ends before a caller gives up in "surge".
const LEAST_PATIENCE: Nanos = 1400 * (SECOND / 1000);
/// The patience divided by this is a *while*. Growth must last that long to be more than a burst.
const WHILES: u64 = 2;
/// The patience divided by this is a *moment*. Growth that pauses for longer refuses no call.
const MOMENTS: u64 = 8;
/// The waiting calls divided by this are a rise that may be chance.
const NOISE_DIVISOR: u64 = 16;
/// A caller is impatient if it has waited less than this percentage of the longest wait in its line.
const PATIENT_PERCENT: u64 = 80;
/// Until a call has waited this long, it waits on in short steps, so that it is refused before its caller
/// gives up. Each later step doubles its wait, so that it is woken only a few times.
const SHORT_STEPS_UNTIL: Nanos = 2 * SECOND;
/// A short step is the wait so far, or a second if that is more, divided by this.
const SHORT_STEP_DIVISOR: u64 = 3;
/// The usual latency is the mean of about this many samples.
const MEMORY: u32 = 16;

/// What the queue looks like to one call.
#[derive(Clone, Copy)]
pub(super) struct Situation {
    pub(super) priority: Priority,
    pub(super) tenant: Tenant,
    pub(super) line: History,
    /// The calls that its tenant has running. Without `fair`, these are all calls.
    pub(super) running: u64,
    /// Whether it waits because of a limit that has not yet been seen to help.
    pub(super) is_on_trial: bool,
    pub(super) now: Nanos,
}

/// What the queue remembers of a line for this rule, until the line is empty.
#[derive(Clone, Copy, Default)]
pub(super) struct History {
    growth: Growth,
    /// When it last got a permit.
    pub(super) served: Option<Nanos>,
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
    samples: u32,
    /// The samples since a call last joined the queue.
    fresh_samples: u32,
    usual_latency: Nanos,
    /// One for each priority, since an overload of low priority is none for the calls above it.
    backlogs: [Backlog; 3],
}

#[derive(Default)]
struct Backlog {
    growth: Growth,
    /// The last call that waited in vain.
    unserved: Option<Situation>,
}

/// How a line stands. The calls of a lower one are more deserving.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trend {
    WorkedOff,
    /// It gets no permits, but does not add much to the backlog either.
    Stuck,
    PilingUp,
}

/// The latest series of new peaks of a backlog.
#[derive(Clone, Copy, Default)]
struct Growth {
    /// The most calls that have run or waited at once, since none waited. The running calls are
    /// included so that a cut of the limit is no growth.
    peak: u64,
    first: Nanos,
    last: Nanos,
}

impl Growth {
    /// A call has joined. To make a burst into lasting growth, a new peak must be more than noise.
    fn note(&mut self, waiting: u64, running: u64, now: Nanos, patience: Nanos) {
        let is_burst = now < self.first + patience / MOMENTS;
        let is_lasting = self.holds(patience / WHILES, patience, now);
        let noise = if is_burst || is_lasting { 0 } else { (waiting / NOISE_DIVISOR).min(running) };
        if waiting == 1 || waiting + running > self.peak + noise {
            let goes_on = waiting > 1 && now < self.last + patience;
            let first = if goes_on { self.first } else { now };
            *self = Self { peak: waiting + running, first, last: now };
        }
    }

    /// Whether it has gone on for `lasted`, and has not paused for `pause`.
    fn holds(self, lasted: Nanos, pause: Nanos, now: Nanos) -> bool {
        self.last >= self.first + lasted && now < self.last + pause
    }
}

impl AutoWait {
    /// Whether calls must be timed. They are at first and after a call has waited, so that a bulkhead
    /// with room for all does not pay for it.
    pub(super) fn needs_samples(&self) -> bool {
        self.fresh_samples < MEMORY
    }

    /// Records how long a timed call has held its permit.
    pub(super) fn learn(&mut self, took: Nanos) {
        self.fresh_samples = (self.fresh_samples + 1).min(MEMORY);
        self.samples = (self.samples + 1).min(MEMORY);
        self.usual_latency = toward(self.usual_latency, took, self.samples);
    }

    /// Decides how a new call waits. With it, `waiting` calls of its priority wait, and `in_line` of those
    /// are its equals.
    pub(super) fn join(
        &mut self,
        call: &mut Situation,
        waiting: u64,
        in_line: u64,
        in_flight: u64,
    ) -> Terms {
        self.fresh_samples = 0;
        let (patience, now) = (self.patience(), call.now);
        self.backlogs[call.priority as usize].growth.note(waiting, in_flight, now, patience);
        call.line.growth.note(in_line, call.running, now, patience);

        let (all, own) = (self.backlogs[call.priority as usize].growth, call.line.growth);
        let is_growing = [all, own].iter().all(|it| it.holds(0, patience / WHILES, now));
        let is_long_trial = call.is_on_trial && all.last > all.first + patience;
        let is_overloaded = self.is_overloaded(call);
        Terms {
            wait: if is_overloaded { self.usual_latency.min(LONGEST_WAIT) } else { patience },
            goes_first: is_overloaded || is_growing && !is_long_trial,
        }
    }

    /// Decides on a call whose wait has run out. Gives the time that it waits on, or `None` to refuse it.
    pub(super) fn extend(&self, call: &Situation, waited: Nanos) -> Option<Nanos> {
        let is_in_vain = self.is_hopeless(call) && (!call.is_on_trial || self.is_overloaded(call));
        let short_step = waited.max(SECOND) / SHORT_STEP_DIVISOR;
        let step = if waited < SHORT_STEPS_UNTIL { short_step } else { waited };
        (!is_in_vain && waited < LONGEST_WAIT).then(|| step.min(LONGEST_WAIT - waited))
    }

    /// Whether a caller that gives up says more of itself than of the queue. The oldest call of its line
    /// has waited for `longest`.
    pub(super) fn is_impatient(&self, waited: Nanos, longest: Nanos) -> bool {
        waited < self.usual_latency.min(LEAST_PATIENCE).max(longest / 100 * PATIENT_PERCENT)
    }

    /// Records that a call has left unserved.
    pub(super) fn leave(&mut self, call: &mut Situation) {
        let unserved = self.is_hopeless(call).then_some(*call);
        let backlog = &mut self.backlogs[call.priority as usize];
        backlog.unserved = unserved.or(backlog.unserved);
        // The backlog has not been worked off, so the call that takes this place counts as growth.
        for growth in [&mut backlog.growth, &mut call.line.growth] {
            growth.peak = growth.peak.saturating_sub(1);
        }
    }

    /// Whether the backlog keeps growing, and the call's line is not being worked off. That shows no
    /// overload before any call has ended.
    fn is_hopeless(&self, call: &Situation) -> bool {
        let (growth, patience) = (self.backlogs[call.priority as usize].growth, self.patience());
        self.samples > 0
            && growth.holds(patience / WHILES, patience / MOMENTS, call.now)
            && self.trend(call) > Trend::WorkedOff
    }

    /// Whether a call of the same tenant, or one that was at least as deserving, has just waited in vain.
    fn is_overloaded(&self, call: &Situation) -> bool {
        self.backlogs[call.priority as usize].unserved.as_ref().is_some_and(|unserved| {
            call.now < unserved.now + self.patience()
                && (call.tenant == unserved.tenant || self.trend(call) >= self.trend(unserved))
        })
    }

    fn trend(&self, call: &Situation) -> Trend {
        let (History { growth, served }, patience) = (call.line, self.patience());
        if growth.holds(patience / WHILES, patience, call.now) {
            Trend::PilingUp
        } else if call.running > 0 || served.is_some_and(|at| call.now < at + patience) {
            Trend::WorkedOff
        } else {
            Trend::Stuck
        }
    }

    fn patience(&self) -> Nanos {
        self.usual_latency.saturating_mul(PATIENCE_FACTOR).clamp(LEAST_PATIENCE, LONGEST_WAIT)
    }
}

#[cfg(test)]
mod tests {
    use super::{
        AutoWait, History, LEAST_PATIENCE, LONGEST_WAIT, Priority, SECOND, Situation, Tenant, Terms,
    };

    const USUAL: u64 = SECOND / 10;

    /// The backlog of one line has grown for two seconds. Also gives its last call.
    fn growing() -> (AutoWait, Situation) {
        let (mut rule, priority, line) =
            (AutoWait::default(), Priority::Normal, History::default());
        let mut call = Situation {
            priority,
            tenant: Tenant::NONE,
            line,
            running: 10,
            is_on_trial: false,
            now: 0,
        };
        rule.learn(USUAL);
        for waiting in 1..=40 {
            call.now += USUAL / 2;
            rule.join(&mut call, waiting, waiting, 10);
        }
        (rule, call)
    }

    #[test]
    fn a_call_waits_on_unless_the_backlog_keeps_growing() {
        let ((rule, call), waited) = (growing(), 2 * SECOND);
        let later = Situation { now: 3 * SECOND, ..call };
        assert_eq!(rule.extend(&call, waited), None);
        assert_eq!(rule.extend(&Situation { is_on_trial: true, ..call }, waited), Some(waited));
        assert_eq!(rule.extend(&later, waited), Some(waited));
        assert_eq!(rule.extend(&later, LONGEST_WAIT - 1), Some(1));
        assert_eq!(rule.extend(&later, LONGEST_WAIT), None);
    }

    #[test]
    fn an_overload_shortens_only_the_wait_of_calls_that_are_no_more_deserving() {
        let (mut rule, mut call) = growing();
        rule.leave(&mut call);
        let calls = [
            call,
            Situation { tenant: Tenant::UNNAMED, line: History::default(), ..call },
            Situation { priority: Priority::High, ..call },
        ];
        assert_eq!(
            calls.map(|mut it| rule.join(&mut it, 40, 2, 10).wait),
            [USUAL, LEAST_PATIENCE, LEAST_PATIENCE]
        );
    }

    #[test]
    fn a_steady_backlog_is_served_in_order_even_if_the_limit_is_cut() {
        let (mut rule, call) = growing();
        let terms = rule.join(&mut Situation { now: 4 * SECOND, running: 5, ..call }, 45, 45, 5);
        assert_eq!(terms, Terms { wait: LEAST_PATIENCE, goes_first: false });
    }
}
