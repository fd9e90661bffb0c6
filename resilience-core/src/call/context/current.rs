//! The context of the code that this thread is running now.
//!
//! A call's callers are polling it, so they are on this thread's stack. Each caller that has something
//! to add changes the context before it polls its body, and restores it afterwards. So siblings under
//! `join!` never see each other, and a call that has nothing to add does nothing.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::deadline::Deadline;
use super::facts::{Facts, Mailbox};
use super::priority::Priority;

/// It is empty whenever no call is being polled, so it needs no destructor.
type Slot = ManuallyDrop<Cell<Option<Arc<Mailbox>>>>;

/// It has no destructor, so it also works while the thread ends.
pub(super) struct Context {
    /// The earliest of the callers' deadlines.
    deadline: Cell<Option<Deadline>>,
    /// The innermost of the callers' priorities.
    priority: Cell<Priority>,
    /// What the innermost listener has been told in this poll.
    facts: Cell<Facts>,
    /// For the work that this listener's attempt carries elsewhere.
    pub(super) inbox: Slot,
    /// If this code is carried work, where it reports.
    pub(super) outbox: Slot,
}

thread_local! {
    static CONTEXT: Context = const {
        Context {
            deadline: Cell::new(None),
            priority: Cell::new(Priority::Normal),
            facts: Cell::new(Facts::NONE),
            inbox: ManuallyDrop::new(Cell::new(None)),
            outbox: ManuallyDrop::new(Cell::new(None)),
        }
    };
}

#[inline]
pub(super) fn with<R: Default>(use_it: impl FnOnce(&Context) -> R) -> R {
    CONTEXT.try_with(use_it).unwrap_or_default()
}

/// Changes the facts, and gives them as they were.
#[inline]
pub(super) fn swap_facts(change: impl FnOnce(Facts) -> Facts) -> Facts {
    with(|context| context.facts.replace(change(context.facts.get())))
}

pub(super) fn outbox() -> Option<Arc<Mailbox>> {
    with(|context| {
        let outbox = context.outbox.take();
        context.outbox.set(outbox.clone());
        outbox
    })
}

/// Tells the callers, if there are any.
pub(crate) fn tell(facts: Facts) {
    swap_facts(|known| known | facts);
    if facts.has(Facts::CRITICAL_RAN | Facts::CRITICAL_FAILED) {
        note_critical_call();
    }
}

/// If this is carried work, its caller must know of a critical call before that has ended.
pub(crate) fn note_critical_call() {
    if let Some(outbox) = outbox() {
        outbox.note_critical_call();
    }
}

/// Whether a caller has run its body before.
#[inline]
pub(crate) fn is_repeating() -> bool {
    with(|context| context.facts.get()).has(Facts::REPEATING)
}

/// The earliest deadline of the callers.
#[inline]
pub(crate) fn deadline() -> Option<Deadline> {
    with(|context| context.deadline.get())
}

#[inline]
pub(crate) fn has_deadline() -> bool {
    with(|context| context.deadline.get().is_some())
}

impl Deadline {
    /// Makes it known to the calls further in, until the scope is dropped.
    #[inline]
    pub(crate) fn enter(self) -> DeadlineScope {
        let outer = deadline();
        let earliest = outer.filter(|outer| outer.at <= self.at).unwrap_or(self);
        with(|context| context.deadline.set(Some(earliest)));
        DeadlineScope { outer }
    }
}

/// It must not span an `await`.
pub(crate) struct DeadlineScope {
    outer: Option<Deadline>,
}

impl Drop for DeadlineScope {
    #[inline]
    fn drop(&mut self) {
        with(|context| context.deadline.set(self.outer));
    }
}

/// The innermost priority of the callers.
pub(crate) fn priority() -> Priority {
    with(|context| context.priority.get())
}

impl Priority {
    /// Gives it to the calls further in, until the scope is dropped.
    #[inline]
    pub(crate) fn enter(self) -> PriorityScope {
        PriorityScope { outer: with(|context| context.priority.replace(self)) }
    }
}

/// It must not span an `await`.
pub(crate) struct PriorityScope {
    outer: Priority,
}

impl Drop for PriorityScope {
    #[inline]
    fn drop(&mut self) {
        with(|context| context.priority.set(self.outer));
    }
}
