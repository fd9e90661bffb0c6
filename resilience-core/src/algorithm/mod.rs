//! Algorithms and data structures that several policies share.

pub(crate) mod budget;
pub(crate) mod histogram;
pub(crate) mod latency;
pub(crate) mod waiters;
