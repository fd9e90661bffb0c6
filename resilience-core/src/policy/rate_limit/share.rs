//! One replica's part of a rate that a fleet shares: the turns that it has leased, or else a fixed
//! fraction. It is handed the time.
#![cfg_attr(not(feature = "fleet"), allow(dead_code, reason = "nothing can join a fleet"))]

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
    pub(crate) turns: u64,
    /// The highest cost of those that were refused because they could not wait for an exchange.
    pub(crate) missed: u64,
}

/// What an exchange has brought.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Grant<Time> {
    /// More turns.
    pub(crate) turns: u64,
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
    /// The latest grant. Its turns are those that are left, claimed ones included.
    lease: Grant<Nanos>,
    is_leasing: bool,
    /// Its own exchanges fail, though the fleet is there.
    pub(super) alone_until: Nanos,
    pub(super) demand: Demand,
    /// Whether the fleet has yet to answer a request.
    pub(super) has_asked: bool,
}

impl Share {
    /// Brings it up to `now`, and gives the number by which the rate must be divided here.
    ///
    /// Turns that calls have `claimed` outlast their lease: the next exchange dates them anew, while the
    /// server still counts them.
    pub(super) fn advance(&mut self, standing: Standing, claimed: u64, now: Nanos) -> u32 {
        self.is_leasing = standing.is_leasing && now >= self.alone_until;
        if now >= self.lease.until || !self.is_leasing {
            self.lease.turns = claimed;
        }
        if self.is_leasing { 1 } else { standing.replicas }
    }

    /// The turns at hand, if they come from leases.
    pub(super) fn stock(&self) -> Option<u64> {
        self.is_leasing.then_some(self.lease.turns)
    }

    pub(super) fn note_call(&mut self, cost: u64) {
        self.demand.calls += 1;
        self.demand.turns += cost;
    }

    /// Takes note of a refused call that could not wait.
    pub(super) fn note_miss(&mut self, cost: u64) {
        if self.lacks(cost) {
            self.demand.missed = self.demand.missed.max(cost);
        }
    }

    pub(super) fn spend(&mut self, cost: u64) {
        self.lease.turns = self.lease.turns.saturating_sub(cost);
    }

    pub(super) fn receive(&mut self, grant: Grant<Nanos>) {
        self.lease = Grant { turns: self.lease.turns + grant.turns, ..grant };
        self.has_asked = false;
    }

    /// Whether these turns depend on an exchange that is due or under way.
    pub(super) fn awaits_exchange(&self, turns: u64, now: Nanos) -> bool {
        self.lacks(turns) && now >= self.lease.next_exchange
    }

    /// The earliest moment at which it may have these turns.
    pub(super) fn turn(&self, turns: u64, now: Nanos) -> Nanos {
        if self.lacks(turns) && now < self.lease.next_exchange { self.lease.free_at } else { now }
    }

    /// Whether to ask for an exchange now. Alone it asks too, so that what it spends is reported later.
    pub(super) fn take_request(&mut self, claimed: u64, queued: u64) -> bool {
        let Demand { calls, turns, missed } = self.demand;
        let margin = self.lease.low.max(turns / calls.max(1));
        let is_low = calls > 0 && (!self.is_leasing || self.lacks(claimed + margin));
        (queued > 0 || missed > 0 || is_low) && !std::mem::replace(&mut self.has_asked, true)
    }

    fn lacks(&self, turns: u64) -> bool {
        self.stock().is_some_and(|stock| stock < turns)
    }
}
