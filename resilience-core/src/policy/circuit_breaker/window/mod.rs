//! The recent calls over which rates are judged.

mod last_calls;
mod last_slices;
mod sliding;
mod tally;

pub(super) use sliding::SlidingWindow;
pub(super) use tally::Tally;
