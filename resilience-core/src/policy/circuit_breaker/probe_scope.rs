//! Which probes' bodies this thread is inside right now.
//!
//! A call made from inside a probe of the same breaker rides on that probe. Without that, `a()`
//! calling `b()` would be refused for want of the slot that `a()` holds, and never close the breaker.

use std::cell::RefCell;

use super::permit::Permit;

thread_local! {
    /// Each with its breaker's address. Out of reach only in a thread-local's destructor, where a
    /// call simply cannot ride.
    static PROBES: RefCell<Vec<(usize, Permit)>> = const { RefCell::new(Vec::new()) };
}

/// Begins one uninterrupted piece of a probe's body, which never spans an `await`.
pub(super) fn enter(breaker: usize, probe: Permit) {
    let _ = PROBES.try_with(|probes| probes.borrow_mut().push((breaker, probe)));
}

pub(super) fn leave() {
    let _ = PROBES.try_with(|probes| probes.borrow_mut().pop());
}

pub(super) fn innermost(breaker: usize) -> Permit {
    let find = |probes: &RefCell<Vec<(usize, Permit)>>| {
        probes.borrow().iter().rfind(|(other, _)| *other == breaker).copied()
    };
    PROBES.try_with(find).ok().flatten().map_or(Permit::NONE, |(_, probe)| probe)
}
