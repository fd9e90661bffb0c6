//! The library's `util`, with loom's locks, atomics and threads.

#[path = "../../../resilience-core/src/util/clock.rs"]
pub(crate) mod clock;
#[path = "../../../resilience-core/src/util/counters.rs"]
pub(crate) mod counters;
pub(crate) mod per_thread;
pub(crate) mod sync;
