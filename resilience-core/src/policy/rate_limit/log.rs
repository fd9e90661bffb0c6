//! A sliding-window log: when each of the recent tokens was spent.
//!
//! A token bucket would admit up to twice `rate` in one stretch: a full bucket, and its refill. Only
//! a log keeps the promise for every stretch.
//!
//! Each entry holds a time and the running total of tokens spent by then, and both grow from entry to
//! entry. So a binary search finds when any token comes back. An entry is never dated before its tokens
//! were spent.

use std::collections::VecDeque;

use crate::policy::LogEntry as Entry;
use crate::util::clock::Nanos;

/// Up to this rate each moment has its own entry. Above it, the tokens of each such fraction of
/// `per`, a *slice*, share one, dated by the last of them: memory is bounded, and no token is early.
const ENTRIES: u32 = 1024;

/// A log of up to this many entries can be packed, so it grows by one entry at a time.
const FEW: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Log {
    rate: u64,
    per: Nanos,
    /// The length of a slice, or zero if the rate needs none.
    slice: Nanos,
    /// The last moment whose tokens go into the newest entry.
    slice_end: Nanos,
    /// Oldest first.
    entries: VecDeque<Entry>,
    /// All tokens ever spent, and those of them that have come back.
    total: u64,
    returned: u64,
    /// All tokens that were spent before this moment have come back.
    counts_from: Nanos,
}

impl Log {
    pub(crate) fn set_limit(&mut self, rate: u32, per: Nanos) {
        (self.rate, self.per) = (rate.into(), per);
        let slice = if rate > ENTRIES { per / Nanos::from(ENTRIES) } else { 0 };
        if slice != self.slice {
            (self.slice, self.slice_end) = (slice, 0);
        }
    }

    /// Makes room for a full stretch, so that no call allocates.
    pub(super) fn reserve(&mut self) {
        let capacity = usize::try_from(self.rate.min(u64::from(ENTRIES) + 2)).unwrap_or_default();
        self.entries.reserve_exact(capacity.saturating_sub(self.entries.len()));
    }

    /// Takes back the tokens that are `per` old. The answers below are as of the last such moment.
    pub(crate) fn expire(&mut self, now: Nanos) {
        while let Some(entry) = self.entries.front()
            && entry.time.saturating_add(self.per) <= now
        {
            (self.returned, self.counts_from) = (entry.total, entry.time + 1);
            self.entries.pop_front();
        }
    }

    pub(crate) fn rate(&self) -> u64 {
        self.rate
    }

    pub(crate) fn unspent(&self) -> u64 {
        self.rate.saturating_sub(self.total - self.returned)
    }

    /// The earliest moment at which there is a token, after `ahead` others have been spent.
    pub(crate) fn ready_at(&self, ahead: u64, now: Nanos) -> Nanos {
        // Each of the `rate` tokens comes round again every `per`.
        let (rounds, place) = (ahead / self.rate, ahead % self.rate);
        let must_return = (self.total + place + 1).saturating_sub(self.rate);
        let first_round = if must_return <= self.returned {
            now
        } else {
            let index = self.entries.partition_point(|entry| entry.total < must_return);
            self.entries[index].time.saturating_add(self.per)
        };
        first_round.saturating_add(rounds.saturating_mul(self.per))
    }

    pub(crate) fn spend(&mut self, tokens: u64, time: Nanos) {
        self.total += tokens;
        match self.entries.back_mut() {
            Some(newest) if time <= self.slice_end.max(newest.time) => {
                *newest = Entry { time: time.max(newest.time), total: self.total };
            }
            _ => {
                if self.entries.len() < FEW {
                    self.entries.reserve_exact(1);
                }
                self.entries.push_back(Entry { time, total: self.total });
                self.slice_end = time.saturating_add(self.slice);
            }
        }
    }

    /// Takes out tokens that were spent at `time`, unless they have come back already.
    pub(super) fn refund(&mut self, tokens: u64, time: Nanos) {
        if time < self.counts_from {
            return;
        }
        let index = self.entries.partition_point(|entry| entry.time < time);
        self.entries.range_mut(index..).for_each(|entry| entry.total -= tokens);
        self.total -= tokens;
        // Empty entries must go, as the rate does not bound their number.
        let before = index.checked_sub(1).map_or(self.returned, |index| self.entries[index].total);
        if self.entries[index].total == before {
            self.entries.remove(index);
            if index == self.entries.len() {
                self.slice_end = 0;
            }
        }
    }

    /// Takes the entries out, if they are few. Their buffer goes with them, so nothing is allocated.
    pub(super) fn pack(&mut self) -> Option<Vec<Entry>> {
        if self.entries.len() > FEW {
            return None;
        }
        let mut packed = Vec::from(std::mem::take(&mut self.entries));
        if packed.capacity() > FEW {
            packed.shrink_to_fit();
        }
        for entry in &mut packed {
            entry.total -= self.returned;
        }
        self.returned = self.total;
        Some(packed)
    }

    /// Fills a log that is new.
    pub(super) fn unpack(&mut self, packed: Vec<Entry>) {
        self.total = packed.last().map_or(0, |newest| newest.total);
        self.entries = packed.into();
    }

    /// The last moment of the slice in which `now` lies, if one has begun.
    pub(super) fn slice_end(&self, now: Nanos) -> Option<Nanos> {
        (now < self.slice_end).then_some(self.slice_end)
    }

    /// The tokens that have not come back, and when the newest was spent.
    pub(crate) fn spent(&self) -> Option<(u64, Nanos)> {
        self.entries.back().map(|newest| (self.total - self.returned, newest.time))
    }

    /// The same tokens, each with its time.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (Nanos, u64)> {
        let tokens = |before: &mut u64, entry: &Entry| {
            Some((entry.time, entry.total - std::mem::replace(before, entry.total)))
        };
        self.entries.iter().scan(self.returned, tokens)
    }

    /// When the newest token comes back.
    pub(crate) fn spent_until(&self) -> Option<Nanos> {
        self.entries.back().map(|entry| entry.time.saturating_add(self.per))
    }
}

#[cfg(test)]
mod tests {
    use super::{ENTRIES, Log};

    fn log(rate: u32, per: u64) -> Log {
        let mut log = Log::default();
        log.set_limit(rate, per);
        log
    }

    #[test]
    fn a_token_comes_back_exactly_one_period_after_it_was_spent() {
        let mut log = log(3, 100);
        log.spend(2, 10);
        log.spend(1, 50);
        let unspent = [109, 110, 149, 150].map(|now| {
            log.expire(now);
            log.unspent()
        });
        assert_eq!(unspent, [0, 2, 2, 3]);
    }

    #[test]
    fn waiters_get_the_tokens_in_the_order_that_they_come_back() {
        let mut log = log(3, 100);
        log.spend(1, 10);
        log.spend(1, 50);
        assert_eq!([0, 1, 2, 3, 4].map(|ahead| log.ready_at(ahead, 60)), [60, 110, 150, 160, 210]);
    }

    #[test]
    fn a_high_rate_needs_few_entries_and_returns_no_token_early() {
        let (mut log, per) = (log(100_000, 100_000), 100_000);
        (1..=per).for_each(|now| log.spend(1, now));
        assert!(log.entries.len() <= ENTRIES as usize + 2);
        for age in (0..per).step_by(37) {
            log.expire(per + age);
            assert!((age.saturating_sub(per / 1000)..=age).contains(&log.unspent()), "at {age}");
        }
    }

    #[test]
    fn refunded_tokens_leave_no_entry_and_delay_no_others() {
        let mut log = log(100_000, 102_400);
        log.spend(5, 0);
        for now in 1000..5000 {
            log.spend(7, now);
            log.refund(7, now);
        }
        log.spend(1, 5000);
        assert_eq!(log.entries().collect::<Vec<_>>(), [(0, 5), (5000, 1)]);
    }

    #[test]
    fn packing_keeps_the_tokens_that_still_count() {
        let (mut old, mut new) = (log(5, 100), log(5, 100));
        old.spend(3, 10);
        old.spend(2, 50);
        old.expire(120);
        new.unpack(old.pack().unwrap());
        assert_eq!((new.unspent(), new.spent_until()), (3, Some(150)));
    }
}
