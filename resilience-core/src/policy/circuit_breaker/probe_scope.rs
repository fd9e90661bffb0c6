//! Which probes' bodies this thread is inside right now.
//!
//! A call made from inside a probe of the same breaker rides on that probe. Without that, `a()`
//! calling `b()` would be refused for want of the slot that `a()` holds, and never close the breaker.

use std::cell::RefCell;

use super::ticket::Ticket;

thread_local! {
    /// Each with its breaker's address. Out of reach only in a thread-local's destructor, where a
    /// call simply cannot ride.
    static PROBES: RefCell<Vec<(usize, Ticket)>> = const { RefCell::new(Vec::new()) };
}

/// Begins one uninterrupted piece of a probe's body, which never spans an `await`.
pub(super) fn enter(breaker: usize, probe: Ticket) {
    let _ = PROBES.try_with(|probes| probes.borrow_mut().push((breaker, probe)));
}

pub(super) fn leave() {
    let _ = PROBES.try_with(|probes| probes.borrow_mut().pop());
}

pub(super) fn innermost(breaker: usize) -> Ticket {
    let find = |probes: &RefCell<Vec<(usize, Ticket)>>| {
        probes.borrow().iter().rfind(|(other, _)| *other == breaker).copied()
    };
    PROBES.try_with(find).ok().flatten().map_or(Ticket::NONE, |(_, probe)| probe)
}
