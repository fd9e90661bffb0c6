//! One replica's part of a rate that a fleet shares.
//!
//! While the server is reachable, that part is the tokens that the replica has leased. Otherwise it is a
//! fixed fraction of the rate. An *exchange* is one round trip in which the fleet's task renews the lease.
//! This module does no I/O and reads no clock.

use std::time::Duration;

use crate::policy::link::Standing;
use crate::util::clock::{Nanos, SECOND};

/// How long a call waits for an exchange, beyond its `wait`. It outlasts one that fails, so that the
/// call can then take from the fraction.
pub(super) const EXCHANGE: Nanos = SECOND + SECOND / 4;
/// The longest `retry_after` under a fraction, as the whole rate may be back at any moment.
pub(super) const LOOK_AGAIN: Duration = Duration::from_secs(5);

/// The calls that have come, admitted or not.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Demand {
    pub(crate) calls: u64,
    pub(crate) tokens: u64,
    /// The highest cost of those that were refused because they could not wait for an exchange.
    pub(crate) missed: u64,
}

/// What an exchange has brought.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Grant<Time> {
    /// More tokens.
    pub(crate) tokens: u64,
    /// When they lapse, with those that were left.
    pub(crate) until: Time,
    /// More are asked for when so few are left.
    pub(crate) low: u64,
    /// No exchange begins sooner.
    pub(crate) next_exchange: Time,
    /// When the fleet is likely to have more.
    pub(crate) free_at: Time,
}

#[derive(Debug, Default)]
pub(super) struct Share {
    /// The latest grant. Its tokens are those that are left, claimed ones included.
    lease: Grant<Nanos>,
    is_leasing: bool,
    /// Its own exchanges fail, though the fleet is there.
    pub(super) alone_until: Nanos,
    pub(super) demand: Demand,
    /// The tokens by which calls have corrected their costs since the last exchange began.
    pub(super) unreported: u64,
    /// Whether the fleet has yet to answer a request.
    pub(super) has_asked: bool,
}

impl Share {
    /// Brings it up to `now`, and gives the number by which the rate must be divided here.
    ///
    /// Tokens that calls have `claimed` outlast their lease: the next exchange dates them anew, while the
    /// server still counts them.
    pub(super) fn advance(&mut self, standing: Standing, claimed: u64, now: Nanos) -> u32 {
        self.is_leasing = standing.is_leasing && now >= self.alone_until;
        if now >= self.lease.until || !self.is_leasing {
            self.lease.tokens = claimed;
        }
        if self.is_leasing { 1 } else { standing.replicas }
    }

    /// The tokens at hand, if they come from leases.
    pub(super) fn stock(&self) -> Option<u64> {
        self.is_leasing.then_some(self.lease.tokens)
    }

    pub(super) fn note_call(&mut self, cost: u64) {
        self.demand.calls += 1;
        self.demand.tokens += cost;
    }

    /// Takes note of a refused call that could not wait.
    pub(super) fn note_miss(&mut self, cost: u64) {
        if self.lacks(cost) {
            self.demand.missed = self.demand.missed.max(cost);
        }
    }

    pub(super) fn spend(&mut self, cost: u64) {
        self.lease.tokens = self.lease.tokens.saturating_sub(cost);
    }

    pub(super) fn receive(&mut self, grant: Grant<Nanos>) {
        self.lease = Grant { tokens: self.lease.tokens + grant.tokens, ..grant };
        self.has_asked = false;
    }

    /// Whether these tokens depend on an exchange that is due or under way.
    pub(super) fn awaits_exchange(&self, tokens: u64, now: Nanos) -> bool {
        self.lacks(tokens) && !self.is_known_to_be_spent(now)
    }

    /// The earliest moment at which it may have these tokens.
    pub(super) fn ready_at(&self, tokens: u64, now: Nanos) -> Nanos {
        if self.lacks(tokens) && self.is_known_to_be_spent(now) { self.lease.free_at } else { now }
    }

    /// Whether to ask for an exchange now. Alone it asks too, so that what it spends is reported later.
    pub(super) fn take_request(&mut self, claimed: u64, queued: u64) -> bool {
        let Demand { calls, tokens, missed } = self.demand;
        let margin = self.lease.low.max(tokens / calls.max(1));
        let is_low = calls > 0 && (!self.is_leasing || self.lacks(claimed + margin));
        // While tokens are at hand, the end of their lease brings an exchange. Small corrections wait for it.
        let is_outdated = self.unreported > self.stock().unwrap_or(0);
        (queued > 0 || missed > 0 || is_low || is_outdated)
            && !std::mem::replace(&mut self.has_asked, true)
    }

    /// Whether the last exchange found no more tokens, and no corrected cost has outdated that.
    fn is_known_to_be_spent(&self, now: Nanos) -> bool {
        now < self.lease.next_exchange && self.unreported == 0
    }

    fn lacks(&self, tokens: u64) -> bool {
        self.stock().is_some_and(|stock| stock < tokens)
    }
}

#[cfg(test)]
mod tests {
    use super::{Grant, Share};
    use crate::policy::link::Standing;

    const LEASING: Standing = Standing { replicas: 4, is_leasing: true };

    fn with_ten_tokens_until_100() -> Share {
        let mut share = Share::default();
        share.receive(Grant { tokens: 10, until: 100, low: 2, ..Grant::default() });
        share.advance(LEASING, 0, 0);
        share
    }

    #[test]
    fn only_claimed_tokens_outlast_their_lease() {
        let mut share = with_ten_tokens_until_100();
        assert_eq!((share.advance(LEASING, 3, 99), share.stock()), (1, Some(10)));
        assert_eq!((share.advance(LEASING, 3, 100), share.stock()), (1, Some(3)));
    }

    #[test]
    fn without_the_server_the_rate_is_divided_among_the_replicas() {
        let mut share = with_ten_tokens_until_100();
        let cut_off = Standing { is_leasing: false, ..LEASING };
        assert_eq!((share.advance(cut_off, 0, 1), share.stock()), (4, None));
    }

    #[test]
    fn it_asks_once_when_its_tokens_run_low() {
        let mut share = with_ten_tokens_until_100();
        let asked = [(); 10].map(|()| {
            share.note_call(1);
            share.spend(1);
            share.take_request(0, 0)
        });
        assert_eq!(asked, std::array::from_fn(|call| call == 8));
    }
}
