//! One replica's part of a shared rate. It lives inside the rate limit, and does no I/O.
//!
//! While the server is reachable, that part is the *stock* of tokens that the replica has leased. Otherwise
//! it is a `fraction`. An *exchange* is one round trip in which the fleet's task renews the stock.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::fraction::Fraction;
use super::lease::Planner;
use super::ledger::{Ledger, Summary};
use crate::fleet::link::Link;
use crate::policy::link::Asker;
use crate::policy::rate_limit::share::{Event, Share, Usage};
use crate::util::clock::{Nanos, SECOND, nanos};

/// How long a call waits for an exchange, beyond its `wait`. It outlasts one that fails, so that the
/// call can then take from the fraction.
const EXCHANGE: Nanos = SECOND + SECOND / 4;
/// The longest `retry_after` under a fraction, as the whole rate may be back at any moment.
const LOOK_AGAIN: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(in crate::fleet) struct Quota {
    pub(super) link: Arc<Link>,
    /// `None` if it serves keys that have no room. Other replicas mix those differently, so it cannot lease.
    asker: Option<Asker>,
    /// The tokens at hand, claimed ones included, and when those that are not claimed lapse.
    pub(super) stock: u64,
    pub(super) until: Nanos,
    /// More are asked for when so few are left.
    pub(super) low: u64,
    /// After a refusal: when it may ask again, and when the fleet is likely to have so many tokens more.
    pub(super) next_exchange: Nanos,
    pub(super) free_at: Nanos,
    pub(super) short_of: u64,
    /// Since when the first call in the queue has been refused its tokens.
    pub(super) short_since: Option<Nanos>,
    pub(super) planner: Planner,
    /// What the server counts for this replica.
    pub(super) ledger: Ledger,
    /// Whether that is wrong by enough to be worth an exchange.
    pub(super) is_outdated: bool,
    /// The tokens by which calls have corrected their costs since the last exchange began.
    pub(super) settled: u64,
    /// A token that is spent so much sooner than the server thinks is worth an exchange.
    tolerance: Nanos,
    /// What the server counts for all, and when that was heard. `None` before the first exchange.
    pub(super) summary: Option<(Summary, Nanos)>,
    /// Whether the server has lost that.
    pub(super) is_lost: bool,
    /// Its key is corrupt, so it is alone until then although the fleet is there.
    pub(super) alone_until: Nanos,
    /// The time in which it was alone, until the server knows of that.
    pub(super) alone: Option<Range<Nanos>>,
    /// While it is alone.
    fraction: Option<Fraction>,
    /// Whether the fleet's task has yet to answer a request.
    pub(super) has_asked: bool,
}

impl Quota {
    /// What it spent before it joined counts as spent alone.
    pub(in crate::fleet) fn new(link: Arc<Link>, asker: Option<Asker>) -> Self {
        Self { link, asker, alone: Some(0..0), ..Self::default() }
    }

    pub(super) fn is_alone(&self) -> bool {
        self.fraction.is_some()
    }

    /// Whether the last exchange found no more tokens, and no corrected cost has outdated that.
    pub(super) fn is_known_to_be_spent(&self, now: Nanos) -> bool {
        now < self.next_exchange && self.settled == 0
    }

    fn lacks(&self, tokens: u64) -> bool {
        !self.is_alone() && self.stock < tokens
    }

    fn go_alone(&mut self, usage: &Usage<'_>, now: Nanos) {
        let replicas = self.link.replicas();
        let alone = self.alone.get_or_insert(now..now);
        alone.end = now;
        self.fraction.take_if(|it| it.terms != (usage.rate, usage.settings.per, replicas));
        let fraction = self.fraction.get_or_insert_with(|| {
            let known = self.summary.iter().flat_map(|(Summary { seen, tokens, .. }, heard_at)| {
                tokens.iter().map(move |&(back, tokens)| (heard_at + nanos(back - *seen), tokens))
            });
            Fraction::new(usage, replicas, &known.collect::<Vec<_>>(), alone.start)
        });
        fraction.advance(now);
    }
}

impl Share for Quota {
    /// Claimed tokens outlast their lease: the next exchange dates them anew, while the server still counts them.
    fn advance(&mut self, usage: &Usage<'_>, now: Nanos) -> bool {
        self.tolerance = nanos(usage.settings.per) / 16;
        if self.asker.is_none() || !self.link.is_connected() || now < self.alone_until {
            self.go_alone(usage, now);
        } else if self.fraction.take().is_some() {
            self.has_asked = false;
        }
        if (now >= self.until || self.is_alone()) && self.stock != usage.claimed {
            (self.stock, self.is_outdated) = (usage.claimed, true);
        }
        !self.link.has_left()
    }

    fn supply(&self) -> u64 {
        self.fraction.as_ref().map_or(self.stock, Fraction::unspent)
    }

    fn ready_at(&self, tokens: u64, cost: u64, now: Nanos) -> Nanos {
        match &self.fraction {
            Some(fraction) => fraction.ready_at(tokens, cost, now),
            None if self.lacks(tokens) && self.is_known_to_be_spent(now) => self.free_at,
            None => now,
        }
    }

    fn extra_wait(&self, tokens: u64, now: Nanos) -> Nanos {
        if self.lacks(tokens) && !self.is_known_to_be_spent(now) { EXCHANGE } else { 0 }
    }

    fn longest_retry_after(&self) -> Duration {
        if self.is_alone() && self.link.replicas() > 1 { LOOK_AGAIN } else { Duration::MAX }
    }

    fn record(&mut self, event: Event, now: Nanos) {
        match event {
            Event::Arrived(cost) => {
                self.planner.note_call(cost, now);
                // The refusal of an expensive call says nothing about a cheaper one.
                if cost < self.short_of {
                    (self.short_of, self.next_exchange, self.has_asked) = (0, 0, false);
                }
            }
            Event::Refused(cost) if self.lacks(cost) => self.planner.note_miss(cost),
            Event::Refused(_) => {}
            Event::Spent(cost) => {
                let is_dated_rightly = (now..=now + self.tolerance).contains(&self.until);
                self.is_outdated |= cost > self.stock || !is_dated_rightly;
                self.stock = self.stock.saturating_sub(cost);
                self.fraction.iter_mut().for_each(|fraction| fraction.spend(cost, now));
            }
            Event::Settled(change) => {
                (self.settled, self.is_outdated) = (self.settled + change, true);
                // It is worked out again from the corrected log.
                self.fraction = None;
            }
        }
    }

    /// Alone it asks too, so that what it spends is reported later.
    fn ask(&mut self, claimed: u64, queued: u64) {
        let margin = self.planner.cost().map(|cost| cost.max(self.low));
        let is_low = margin.is_some_and(|margin| self.is_alone() || self.lacks(claimed + margin));
        // While tokens are at hand, the end of their lease brings an exchange. Small corrections wait for it.
        if (queued > 0 || is_low || self.settled > self.stock)
            && let Some(asker) = &self.asker
            && !std::mem::replace(&mut self.has_asked, true)
        {
            self.link.rate_limits.add(asker.clone());
        }
    }
}
