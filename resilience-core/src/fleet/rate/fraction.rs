//! What a replica may spend of a shared rate without the server.
//!
//! It takes one part, for each replica, of what it last knew to be free. That part grows to its full
//! fraction of the rate as the tokens that the fleet had spent come back. So replicas that are cut off
//! together never get a fresh share of a quota that is spent.

use std::time::Duration;

use crate::policy::rate_limit::log::Log;
use crate::policy::rate_limit::share::Usage;
use crate::util::clock::{Nanos, nanos};

pub(super) struct Fraction {
    /// The rate, its period and the number of replicas that it was worked out for.
    pub(super) terms: (u32, Duration, u32),
    /// Its times are later by one `period`, as the fleet may have spent tokens before this replica began.
    log: Log,
    period: Nanos,
}

impl Fraction {
    /// `known` are the fleet's tokens and when they come back, earliest first. The replica has been alone `since`.
    pub(super) fn new(
        usage: &Usage<'_>,
        replicas: u32,
        known: &[(Nanos, u64)],
        since: Nanos,
    ) -> Self {
        let (rate, per) = (usage.rate, usage.settings.per);
        // A fraction of less than one token is one token in a longer time.
        let (whole, period) = match rate / replicas {
            0 if rate > 0 => (1, (nanos(per) / u64::from(rate)).saturating_mul(replicas.into())),
            whole => (whole, nanos(per)),
        };
        let mut fraction = Self { terms: (rate, per, replicas), log: Log::default(), period };
        fraction.log.set_limit(whole, period);

        let part_of_rest = |counted: u64| {
            let free = u64::from(rate).saturating_sub(counted);
            if rate < replicas { free.min(1) } else { free / u64::from(replicas) }
        };
        let mut counted = known.iter().map(|&(_, tokens)| tokens).sum();
        for &(back, tokens) in known {
            let gained = part_of_rest(counted - tokens) - part_of_rest(counted);
            counted -= tokens;
            fraction.log.spend(gained, back.min(since.saturating_add(period)));
        }
        for (at, tokens) in usage.log.entries().filter(|&(at, _)| at >= since) {
            fraction.spend(tokens, at);
        }
        fraction
    }

    pub(super) fn advance(&mut self, now: Nanos) {
        self.log.expire(now.saturating_add(self.period));
    }

    pub(super) fn spend(&mut self, tokens: u64, now: Nanos) {
        self.log.spend(tokens, now.saturating_add(self.period));
    }

    pub(super) fn unspent(&self) -> u64 {
        self.log.unspent()
    }

    /// When it will have had so many `tokens`, of which the last `cost` are for one call.
    pub(super) fn ready_at(&self, tokens: u64, cost: u64, now: Nanos) -> Nanos {
        if cost > self.log.rate() {
            return Nanos::MAX;
        }
        self.log.ready_at(tokens - 1, now.saturating_add(self.period)) - self.period
    }
}
