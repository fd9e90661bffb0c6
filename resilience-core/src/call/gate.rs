//! The contract of a policy that stands in each attempt's way.
//!
//! A value of a [`Gate`] type is one attempt's standing with one instance: it holds nothing, waits in
//! a queue, or holds a permit. The driver knows only this trait. An attempt goes through these steps:
//!
//! ```text
//! try_acquire ─▶ (wait)… ─▶ start ─▶ (resume, poll the body, suspend)… ─▶ record ─▶ release
//! ```
//!
//! `record` and `release` follow however far it came. After them, the gate can serve the next attempt.
//! Only three methods are required. The others serve gates that learn from their calls.

use std::ops::Deref;
use std::task::Waker;
use std::time::Duration;

use tokio::time::Instant;

use crate::algorithm::waiters::Wait;
use crate::observe::event::GiveUp;
use crate::observe::reporter::trace::Queue;
use crate::outcome::OutcomeKind;
use crate::outcome::error::Unavailable;
use crate::outcome::failure_text::Remarks;

/// One gate, or several as pairs and lists.
#[allow(unused_variables, reason = "the defaults do nothing")]
pub trait Gate {
    /// Takes a permit if that needs no waiting, and tells whether it holds one. With `is_last`, no
    /// later gate can keep the body from starting.
    fn try_acquire(&mut self, is_last: bool) -> bool;

    /// After [`Self::try_acquire`]: queues for the permit, or asks whether it has come. With no waker it
    /// refuses instead. A gate that holds its permit is asked again after a wait at a later gate.
    fn wait(&mut self, is_last: bool, waker: Option<&Waker>) -> Wait;

    /// Gives back the permit, or the place in the queue, if it has one.
    fn release(&mut self);

    /// A later gate makes the attempt wait. Gives the moment at which it wants to be asked again.
    fn stand_by(&mut self) -> Option<Instant> {
        None
    }

    /// All gates are passed.
    #[inline]
    fn start(&mut self) {}

    /// The trouble that a drill puts in the body's place, if any.
    #[inline]
    fn fault(&self, can_wait: bool) -> Option<Fault> {
        None
    }

    /// One poll of the body or of its stream begins. A gate that times every call sets `started`.
    #[inline]
    fn resume(&mut self, started: &mut Option<Instant>) {}

    /// That poll is over.
    #[inline]
    fn suspend(&mut self) {}

    /// The attempt is pending, and `waker` would have it polled again.
    #[inline]
    fn note_pending(&mut self, waker: &Waker) {}

    /// The body is pending for the first time. A gate that times this call sets `started`.
    #[inline]
    fn watch(&mut self, started: &mut Option<Instant>, watch: Watch) {}

    /// Before a success is recorded: the tokens that it has `used` of the rate limit at this position.
    fn settle(&mut self, position: usize, used: u32) {}

    /// Whether a success needs no sample, and so no [`Self::record`]. The first gate is asked last, and
    /// only if all others need none. So that one alone may count the success here.
    #[inline]
    fn try_succeed(&mut self) -> bool {
        true
    }

    /// Records how the attempt, or its stream, has ended. Only the first outcome counts.
    fn record(&mut self, sample: &Sample<'_>) {}

    /// The body has given a stream, which keeps the permit.
    fn open_stream(&mut self, sample: &Sample<'_>) {
        self.record(sample);
    }

    /// That stream has given its first good item.
    fn note_first_item(&mut self) {}

    /// False for what only looks like a gate, such as an empty list.
    #[inline]
    fn can_refuse(&self) -> bool {
        true
    }

    /// Whether no success of this dependency may be faked.
    fn is_critical(&self) -> bool {
        false
    }

    /// Whether the dependency is in trouble, and should get no extra attempts.
    fn is_strained(&self) -> bool {
        false
    }

    /// The key of its instance, for logs and spans.
    fn key(&self) -> Option<&str> {
        None
    }

    /// After [`Self::wait`]: the queue that it stands in or was refused by, if any.
    fn queue(&self) -> Option<Queue<'_>> {
        None
    }

    /// Why no attempt should follow after this delay, if none should.
    fn forbids_retry(&self, delay: Duration) -> Option<GiveUp> {
        None
    }
}

/// A gate of one instance, and what it lends to a *sibling*: a call further in, under the same `impl`
/// block. A loan is a number in the gate's own terms, and zero is none.
#[allow(unused_variables, reason = "the defaults lend nothing")]
pub trait Lender: Gate {
    /// The instance's address.
    fn instance(&self) -> usize;

    /// As the body starts: what its siblings can borrow.
    fn lend(&mut self) -> u64 {
        0
    }

    /// Before each try, if it is a sibling: takes what it can use of its caller's loan.
    fn borrow(&mut self, from: &mut u64) {}

    /// As an attempt that has had siblings ends: what they have left of its loan.
    fn note_siblings(&mut self, left: u64) {}

    /// As the attempt ends or opens a stream: gives back what it has borrowed, and may have lent on.
    fn repay(&mut self, own: &mut u64, to: &mut u64) {}

    /// Whether it is a sibling that can go on when the loan comes back.
    fn awaits_loan(&self) -> bool {
        false
    }

    /// Whether it has a loan that other siblings may wait for.
    fn is_borrower(&self) -> bool {
        false
    }

    /// Nobody polls the borrower, so this waiter borrows a new loan. One of the two is repaid.
    fn replace_loan(&mut self) {}

    /// Whether it has reserved something for a body that has not started, which a running call may need.
    fn has_reserved(&self) -> bool {
        false
    }

    /// Whether its stream has repaid, and runs on what its caller holds.
    fn is_guest(&self) -> bool {
        false
    }

    /// That stream is now read outside its caller.
    fn stand_alone(&mut self, own: &mut u64) {}

    /// Before the release: takes back what its siblings have left.
    fn take_back(&mut self, own: u64) {}

    /// Whether a call that has had a sibling must not be repeated.
    fn leaves_retry_to_siblings(&self) -> bool {
        false
    }
}

/// The state of a policy that is a gate.
pub trait Gated {
    /// Its gate, which keeps hold of it through `P`.
    type Gate<P: Deref<Target = Self>>: Lender;

    /// A gate that holds nothing yet.
    fn gate<P: Deref<Target = Self>>(policy: P) -> Self::Gate<P>;
}

/// The gate of `policy`, for one attempt at a time.
#[inline]
pub fn gate<P: Deref<Target: Gated>>(policy: P) -> <P::Target as Gated>::Gate<P> {
    Gated::gate(policy)
}

/// How an attempt has ended.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub(crate) outcome: OutcomeKind,
    /// When the body started, if a gate or a timeout has asked.
    pub(crate) started: Option<Instant>,
    /// The same, but later by the time that a client took to upload its request.
    pub(crate) own_start: Option<Instant>,
    pub(crate) watch: Watch,
    pub(crate) remarks: Remarks<'a>,
    /// For the end of a stream.
    pub(crate) reading: Option<Reading>,
}

/// How a pending call may count as hung.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watch {
    /// While it runs, or when it is dropped.
    Closely,
    /// Only when it is dropped, as it has a timeout of its own.
    WhenDropped,
    /// Not at all, as a remote client decides how long it takes.
    Never,
}

/// How far the consumer of a stream has come.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reading {
    NotBegun,
    Waiting,
    GotItem,
}

/// What a drill does to an attempt.
#[allow(dead_code, reason = "drills are a feature")]
pub enum Fault {
    /// It fails, and its body does not start.
    Fail(Unavailable),
    /// Its body starts this much later, and that time counts as the body's.
    Delay(Duration),
}
