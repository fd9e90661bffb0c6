//! The flag `spread`: the same targets in the same order, from a random start.

use std::iter::{Chain, Skip, Take};

use super::settings::MOST_TARGETS;

/// An iterator that can be counted first, and then read from the middle.
#[diagnostic::on_unimplemented(
    message = "`spread` must count the targets, but their iterator is not `Clone`",
    label = "`spread` reads these more than once",
    note = "borrow a collection, as in `over = &hosts`, or remove `spread`"
)]
pub trait Countable: Iterator + Clone {}

#[diagnostic::do_not_recommend]
impl<I: Iterator + Clone> Countable for I {}

/// Each of the targets once: those from a random one to the end, and then those before it.
#[inline]
pub fn spread<I: Countable>(targets: I) -> Chain<Skip<Take<I>>, Take<I>> {
    let all = targets.clone().take(usize::try_from(MOST_TARGETS).unwrap_or(usize::MAX));
    let count = match all.size_hint() {
        (least, Some(most)) if least == most => least,
        _ => all.clone().count(),
    };
    let start = fastrand::usize(..count.max(1));
    all.skip(start).chain(targets.take(start))
}
