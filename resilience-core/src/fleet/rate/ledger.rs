//! The tokens that the server counts for one replica, and those that it counts for the whole fleet.
//!
//! A replica reports only the difference between what the server counts for it and what is true. That one
//! rule gives back unspent tokens, corrects costs and dates, and reports what was spent alone.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::fleet::time::{Time, millis};

/// Tokens that come back within the same such part of `per` share an entry on the server.
const SLICES: u32 = 128;
/// The server sums them up in so many parts of `per`.
const PARTS: u32 = 8;

/// So many tokens come back at each time.
#[derive(Default)]
pub(super) struct Ledger(BTreeMap<Time, i64>);

/// When a token comes back that is spent at this time.
pub(super) fn time_of_return(spent: Time, per: Duration) -> Time {
    (spent + per).round_up(slice(per))
}

pub(super) fn slice(per: Duration) -> Duration {
    per / SLICES
}

pub(super) fn part(per: Duration) -> u64 {
    millis(per / PARTS)
}

impl Ledger {
    pub(super) fn add(&mut self, back: Time, tokens: u64) {
        *self.0.entry(back).or_default() += i64::try_from(tokens).unwrap_or(i64::MAX);
    }

    /// What turns this into the `other`. Those that come back by the time `after` are not worth taking out.
    pub(super) fn changes_to(&self, other: &Self, after: Time) -> Vec<(Time, i64)> {
        let mut changes = other.0.clone();
        self.0.iter().for_each(|(&back, tokens)| *changes.entry(back).or_default() -= tokens);
        changes
            .into_iter()
            .filter(|&(back, tokens)| tokens > 0 || tokens < 0 && back > after)
            .collect()
    }
}

/// The whole fleet's tokens, as of the latest exchange.
pub(super) struct Summary {
    pub(super) seen: Time,
    /// All that had ever been taken by then. A server that knows of fewer has lost data.
    pub(super) taken: u64,
    /// So many come back at each time, earliest first.
    pub(super) tokens: Vec<(Time, u64)>,
}

impl Summary {
    /// `counts` are for the parts that follow the time `seen`.
    pub(super) fn new(seen: Time, taken: u64, part: u64, counts: &[i64]) -> Self {
        let ends = (seen.0 / part + 1..).map(|number| Time(number * part));
        let tokens =
            ends.zip(counts).filter_map(|(end, &count)| Some((end, count.try_into().ok()?)));
        Self { seen, taken, tokens: tokens.filter(|&(_, count)| count > 0).collect() }
    }

    pub(super) fn counts_at(&self, time: Time) -> bool {
        self.tokens.last().is_some_and(|&(back, _)| back > time)
    }
}

#[cfg(test)]
mod tests {
    use super::{Ledger, Time};

    #[test]
    fn a_token_that_is_dated_anew_just_before_it_comes_back_still_counts() {
        let [mut old, mut new] = [(); 2].map(|()| Ledger::default());
        old.add(Time(992), 5);
        old.add(Time(1008), 1);
        new.add(Time(1000), 1);
        assert_eq!(old.changes_to(&new, Time(1001)), [(Time(1000), 1), (Time(1008), -1)]);
    }
}
