//! The sliding window: the recent calls over which the failure rate and the slow-call rate are evaluated.

mod last_calls;
mod last_slices;
mod sliding;
mod tally;

pub(super) use sliding::SlidingWindow;
pub(super) use tally::Tally;
