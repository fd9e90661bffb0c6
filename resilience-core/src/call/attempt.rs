//! One attempt on its healthy path: through the gates, and into its body under the timeout.
//!
//! `queueing` has the steps of an attempt that must wait, and `exit` those of its end.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::Instant;

use super::alarm::Alarm;
use super::context::{self, Deadline, Facts, Listener};
use super::gate::{Fault, Gate, Reading};
use super::policies::PolicySet;
use crate::observe::reporter::trace::Trace;
use crate::outcome::error::Unavailable;
use crate::policy::timeout::{TimeLimit, Timer};
use crate::util::clock;

/// The current attempt of a call. The next one uses it again.
///
/// Much of a healthy call's time goes into writing this. The fields that begin as zero lie side by side,
/// with no padding between, so that two stores clear them.
#[repr(C)]
pub(crate) struct Attempt {
    pub(super) stage: Stage,
    /// When the body started, if a timeout or a gate needs to know.
    pub(super) started: Option<Instant>,
    /// From the call's own `total`, as of its first poll. Once a stream has opened, the earliest that the opening had.
    pub(super) deadline: Option<Deadline>,
    /// Its span is entered for as long as the listener is open.
    pub(super) trace: Trace,
    /// Whether another attempt of this call runs beside it, or has come before it.
    pub(super) is_repeated: bool,
    /// Whether the body of an earlier attempt has started.
    pub(super) has_run: bool,
    pub(super) has_been_pending: bool,
    /// A fallback with two forms asks twice, and is announced once.
    pub(super) has_withheld: bool,
    /// How often it has given the owner of a deadline the chance to drop it.
    pub(super) deferrals: u32,
    /// It is open exactly while the stage is [`Stage::Executing`].
    pub(super) listener: Listener,
}

#[repr(u8)]
pub(super) enum Stage {
    /// The call has not begun, or is over.
    Outside,
    /// It holds nothing, and enters after this delay.
    Delayed(Duration),
    /// It has passed some of its gates.
    Queued,
    /// It is through, and a drill keeps its body from starting until then.
    Stalled(Instant),
    /// The body or a rule is executing, so a drop now is its panic. Asking `thread::panicking` would
    /// blame this dependency for a panic elsewhere in the task.
    Executing,
    Suspended,
    /// The call is over, but for its stream.
    Streaming(StreamState),
    /// Its body will not start. If a gate has refused it, it holds nothing any more.
    Stopped {
        // First, where it fits beside the tag.
        is_drill: bool,
        error: Unavailable,
    },
}

#[derive(Clone, Copy)]
pub(super) struct StreamState {
    pub(super) reading: Reading,
    /// A drop now is the stream's panic.
    pub(super) is_polling: bool,
}

impl Attempt {
    #[inline]
    pub(super) fn new() -> Self {
        Self {
            stage: Stage::Outside,
            started: None,
            deadline: None,
            listener: Listener::default(),
            trace: Trace::default(),
            is_repeated: false,
            has_run: false,
            has_been_pending: false,
            has_withheld: false,
            deferrals: 0,
        }
    }

    /// It is known to be `None` without a timeout, so that its steps are compiled away.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn own_deadline(&self, set: PolicySet<'_>) -> Option<Deadline> {
        if set.timeout.is_some() { self.deadline } else { None }
    }

    /// The earliest of its own deadline and its callers'.
    pub(super) fn earliest_deadline(&self) -> Option<Deadline> {
        self.deadline.into_iter().chain(context::deadline()).min_by_key(|it| it.at)
    }

    /// Passes all gates that need no waiting, and tells whether the body may start.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn enter(
        &mut self,
        set: PolicySet<'_>,
        gates: &mut impl Gate,
        can_wait: bool,
    ) -> bool {
        // The stage of an attempt that is through. A gate that says no, or a drill, replaces it.
        self.stage = Stage::Suspended;
        if !gates.try_acquire(true) {
            self.stage = Stage::Queued;
            return false;
        }
        self.start(set, gates, can_wait)
    }

    /// After the last gate: tells whether the body may start.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn start(
        &mut self,
        set: PolicySet<'_>,
        gates: &mut impl Gate,
        can_wait: bool,
    ) -> bool {
        gates.start();
        if set.timeout.is_some() {
            self.started = Some(clock::now());
        }
        let Some(fault) = gates.fault(can_wait) else { return true };
        self.apply_drill(fault, gates.is_critical());
        false
    }

    /// The policies take a drill for real, so it counts as the body.
    #[cold]
    fn apply_drill(&mut self, fault: Fault, is_critical: bool) {
        self.stage = match fault {
            Fault::Fail(error) => Stage::Stopped { error, is_drill: true },
            Fault::Delay(delay) => {
                Stage::Stalled(*self.started.get_or_insert_with(clock::now) + delay)
            }
        };
        if is_critical {
            self.listener.heard |= Facts::CRITICAL_RAN;
            context::tell(Facts::CRITICAL_RAN);
        }
    }

    /// Begins one uninterrupted piece of the body.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn resume(&mut self, set: PolicySet<'_>, gates: &mut impl Gate) {
        self.stage = Stage::Executing;
        gates.resume(&mut self.started);
        if set.listens {
            self.listener.open(self.is_repeated);
        }
        if self.has_span(set) {
            self.trace.enter();
        }
    }

    /// Ends that piece.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn suspend(&mut self, set: PolicySet<'_>, gates: &mut impl Gate) {
        self.stage = Stage::Suspended;
        self.end_poll(set, gates);
        if self.has_span(set) {
            self.trace.exit();
        }
    }

    /// The part of [`Self::suspend`] that runs none of the user's code.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn end_poll(&mut self, set: PolicySet<'_>, gates: &mut impl Gate) {
        if set.listens {
            self.listener.close();
        }
        gates.suspend();
    }

    /// For an attempt that is through its gates. It is known to be false for a call that cannot repeat.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn has_span(&self, set: PolicySet<'_>) -> bool {
        set.repeats && self.trace.is_open()
    }

    /// Lets the gates time a body that keeps its caller waiting.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn note_waiting(&mut self, set: PolicySet<'_>, gates: &mut impl Gate) {
        if !mem::replace(&mut self.has_been_pending, true) {
            gates.watch(&mut self.started, set.watch());
        }
    }

    /// For a body that is pending: ready if the attempt or the call has run out of time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn poll_timeout(
        &self,
        set: PolicySet<'_>,
        alarm: Pin<&mut Alarm>,
        context: &mut Context<'_>,
    ) -> Poll<()> {
        let is_due = self.due(set).is_some_and(|due| alarm.poll_until(context, due).is_ready());
        // By the clock, as the alarm can be a tick late.
        if self.own_deadline(set).is_some_and(Deadline::has_passed) || is_due {
            return Poll::Ready(());
        }
        Poll::Pending
    }

    /// When the attempt or the call runs out of time, if either does.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn due(&self, set: PolicySet<'_>) -> Option<Instant> {
        let earlier = |a: Option<Instant>, b| a.zip(b).map(|(a, b)| a.min(b)).or(a).or(b);
        let timer = set.timeout?;
        let after = timer.after().zip(self.started).map(|(after, started)| {
            set.upload().map_or(started + after, |upload| upload.deadline(started, after))
        });
        let due = earlier(after, self.deadline.map(|total| total.at));
        if !set.is_streaming {
            return due;
        }
        earlier(due, self.end_of_life(timer))
    }

    /// When its stream has lasted for the timer's `lifetime`.
    #[inline]
    pub(super) fn end_of_life(&self, timer: &Timer) -> Option<Instant> {
        Some(self.started? + timer.lifetime()?)
    }

    /// The setting by which it has run out of time.
    pub(super) fn limit_reached(&self, set: PolicySet<'_>, timer: &Timer) -> TimeLimit {
        match self.due(set).filter(|_| !timer.leaves_no_time()) {
            Some(due) if self.deadline.is_some_and(|total| total.at == due) => TimeLimit::Total,
            Some(due) if set.is_streaming && self.end_of_life(timer) == Some(due) => {
                TimeLimit::Lifetime
            }
            _ => TimeLimit::After,
        }
    }
}
