//! Small tools that know nothing of resilience: the clock, locks, and counters for each thread.

pub(crate) mod clock;
pub(crate) mod counters;
pub(crate) mod per_thread;
pub(crate) mod sync;
