//! The methods that the fleet's task calls on a shared rate limit.
//!
//! The task reads the limit's usage, asks the server for tokens, and hands back the grant.

use std::time::Duration;

use tokio::time::Instant;

use super::limiter::Limiter;
use super::settings::RateLimitSettings;
use super::share::{Demand, Grant};

/// What a limit has spent and what it needs, as an exchange begins.
pub(crate) struct LocalUsage {
    pub(crate) settings: RateLimitSettings,
    /// The tokens of the last `per`, oldest first.
    pub(crate) spent: Vec<(Instant, u64)>,
    /// The tokens that it has leased and not spent. `None` while it does not lease.
    pub(crate) stock: Option<u64>,
    /// The tokens that calls hold or wait for.
    pub(crate) wanted: u64,
    /// The calls since the last exchange began.
    pub(crate) demand: Demand,
}

impl Limiter {
    /// `None` if it is not shared.
    pub(crate) fn usage(&self) -> Option<LocalUsage> {
        self.update(|schedule, now| {
            schedule.advance(now);
            let (wanted, rate) = (schedule.wanted(), schedule.rate());
            let share = schedule.share.as_mut()?;
            share.unreported = 0;
            let spent = schedule.log.entries().map(|(at, tokens)| (self.clock.instant(at), tokens));
            Some(LocalUsage {
                settings: RateLimitSettings { rate, ..schedule.settings },
                spent: spent.collect(),
                stock: share.stock(),
                wanted,
                demand: std::mem::take(&mut share.demand),
            })
        })
    }

    pub(crate) fn receive(&self, grant: Grant<Instant>) {
        let Grant { tokens, until, low, next_exchange, free_at } = grant;
        let [until, next_exchange, free_at] =
            [until, next_exchange, free_at].map(|at| self.clock.moment(at));
        self.update(|schedule, now| {
            if let Some(share) = &mut schedule.share {
                share.receive(Grant { tokens, until, low, next_exchange, free_at });
            }
            // A grant that is late has lapsed already.
            schedule.follow(self.standing(), now);
            schedule.review(now);
        });
    }

    /// Has it use its fraction for a while, as its exchange has failed.
    pub(crate) fn go_alone(&self, pause: Duration) {
        let until = self.clock.moment(crate::util::clock::now() + pause);
        self.update(|schedule, now| {
            if let Some(share) = &mut schedule.share {
                (share.alone_until, share.has_asked) = (until, false);
            }
            schedule.follow(self.standing(), now);
            schedule.review(now);
        });
    }

    /// Lets the fleet forget it, unless tokens that it spent still count or calls wait. Tells
    /// whether it did. It asks again with its next call.
    pub(crate) fn dismiss(&self, even_if_in_use: bool) -> bool {
        self.update(|schedule, now| {
            schedule.advance(now);
            let is_in_use = schedule.wanted() > 0 || schedule.log.spent().is_some();
            let Some(share) = &mut schedule.share else { return true };
            let is_dismissed = even_if_in_use || !is_in_use;
            if is_dismissed {
                (share.has_asked, share.demand) = (false, Demand::default());
            }
            is_dismissed
        })
    }
}
