//! One rate limit's part of an exchange: what it asks of the server, and what it does with the answer.

use std::time::Duration;

use serde::Serialize;
use tokio::time::Instant;

use super::lease::{self, LONGEST, Lease};
use super::ledger::{self, Ledger, Summary};
use super::quota::Quota;
use crate::fleet::time::{FleetClock, Time, millis};
use crate::policy::rate_limit::share::Usage;
use crate::util::clock::{Nanos, SECOND, nanos};

/// How long a limit whose key holds corrupt data goes on alone before it looks again.
const AFTER_CORRUPTION: Nanos = 5 * SECOND;
/// A rate with a longer period than this is read again now and then, though no call comes. So a replica
/// knows what is free when it is cut off, and notices when the server has lost the count.
const WATCHED_PER: Duration = Duration::from_secs(2);

/// What the script is asked. Durations are in milliseconds.
#[derive(Serialize)]
pub(super) struct Ask {
    rate: u32,
    part: u64,
    want: u64,
    need: u64,
    /// When the granted tokens come back.
    back: Time,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    changes: Vec<(Time, i64)>,
    /// The length of the lease, if that has tokens which no call has asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    lease: Option<u64>,
    /// How long a call may wait, and how long the first has.
    #[serde(skip_serializing_if = "Option::is_none")]
    wait: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waited: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seen: Option<(Time, u64)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    known: Option<Vec<(Time, u64)>>,
    /// The place among the script's keys of the rate's key in format 1. Only the first request has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) import: Option<usize>,
}

/// What a limit remembers until it has the answer.
pub(super) struct Sent {
    at: Nanos,
    lease: Lease,
    /// What the server will count for it, before the grant.
    ledger: Ledger,
}

/// How things stand when the fleet's task comes to a limit.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    pub(super) clock: Option<FleetClock>,
    /// The moment from which the limit counts its times.
    pub(super) start: Instant,
    /// How often a rate that is only watched is read.
    pub(super) watch_every: Nanos,
    pub(super) is_keyed: bool,
    /// Whether the replica is about to leave.
    pub(super) is_last: bool,
}

impl Quota {
    /// Gives its request, or else when to come back, if ever.
    pub(super) fn plan(
        &mut self,
        usage: &Usage<'_>,
        visit: Visit,
        now: Nanos,
    ) -> Result<(Ask, Sent), Option<Nanos>> {
        let Some(clock) = visit.clock.filter(|_| !self.is_alone()) else {
            let is_in_use =
                usage.claimed + usage.queued + self.settled > 0 || usage.log.spent().is_some();
            if !is_in_use {
                (self.has_asked, self.planner) = Default::default();
            }
            return Err((is_in_use || !visit.is_keyed).then_some(now + SECOND));
        };
        if self.is_known_to_be_spent(now) && !visit.is_last {
            return Err(Some(self.next_exchange));
        }
        let mut lease = self.planner.plan(usage, now);
        if visit.is_last {
            lease.tokens = usage.claimed;
        }
        // Tokens that are too few for the first call go back, or two such calls could block each other.
        let kept = if usage.queued > 0 { usage.claimed } else { self.stock.min(lease.tokens) };
        let watch_at = self.watch_at(usage, visit);
        if lease.tokens + self.stock == 0 && !self.is_outdated && watch_at.is_none_or(|at| now < at)
        {
            self.has_asked = false;
            return Err(watch_at);
        }
        (self.stock, self.is_outdated, self.settled) = (kept, false, 0);
        self.until = self.until.min(lease.until);

        let per = usage.settings.per;
        let back = |spent| {
            ledger::time_of_return(clock.at(visit.start + Duration::from_nanos(spent)), per)
        };
        let mut ledger = Ledger::default();
        let own = usage.log.entries().filter(|&(spent, _)| Some(spent) > usage.accounted_until);
        for (spent, tokens) in own.chain([(lease.until, kept)]) {
            ledger.add(back(spent), tokens);
        }
        let summary = self.summary.as_ref().map(|(summary, _)| summary);
        let summary = summary.filter(|summary| summary.counts_at(clock.now()));
        let lacking = lease.tokens.saturating_sub(kept);
        let in_millis = |time| millis(Duration::from_nanos(time));
        let wait = Some(millis(usage.settings.wait)).filter(|&wait| wait > 0 && usage.queued > 0);
        let ask = Ask {
            rate: usage.rate,
            part: ledger::part(per),
            want: lacking,
            need: usage.first.unwrap_or(lease.cost).min(lacking),
            back: back(lease.until),
            changes: self.ledger.changes_to(&ledger, clock.now() + ledger::slice(per)),
            lease: (lease.tokens > usage.claimed + usage.queued)
                .then(|| in_millis(lease.until - now)),
            wait,
            waited: wait.and(self.short_since).map(|since| in_millis(now - since)),
            seen: summary.map(|summary| (summary.seen, summary.taken)),
            known: summary.filter(|_| self.is_lost).map(|summary| summary.tokens.clone()),
            import: self.summary.is_none().then_some(0),
        };
        Ok((ask, Sent { at: now, lease, ledger }))
    }

    /// Takes the answer of a script that ran at the time `seen`, and tells when to come back, if ever.
    pub(super) fn receive(
        &mut self,
        (ask, sent): (Ask, Sent),
        (answer, seen): (Option<&[i64]>, Time),
        usage: &Usage<'_>,
        visit: Visit,
        now: Nanos,
    ) -> Option<Nanos> {
        self.is_lost = answer == Some(&[]);
        let Some([granted, free_in, pause, is_scarce, taken, counts @ ..]) = answer else {
            self.alone_until = if self.is_lost { 0 } else { now + AFTER_CORRUPTION };
            self.is_outdated = true;
            return Some(now);
        };
        let (granted, per) = (granted.unsigned_abs(), nanos(usage.settings.per));
        let Sent { at, lease, ledger } = sent;
        self.ledger = ledger;
        self.ledger.add(ask.back, granted);
        self.summary = Some((Summary::new(seen, taken.unsigned_abs(), ask.part, counts), now));
        self.alone.take_if(|alone| alone.end <= at);
        self.has_asked = false;
        self.planner.is_scarce = *is_scarce != 0;

        // A grant that comes late can be used only if there is time to report that while the server counts it.
        let round_trip = (now - at).min(LONGEST);
        self.planner.round_trip = round_trip.max(self.planner.round_trip * 7 / 8);
        let is_usable = now + round_trip / 2 < lease.until.saturating_add(per);
        self.stock += if is_usable { granted } else { 0 };
        self.is_outdated |= !is_usable;
        (self.until, self.low) = (lease.until.max(now + 1), lease.low);

        if granted < ask.want {
            let [free_in, pause] =
                [free_in, pause].map(|it| nanos(Duration::from_millis(it.unsigned_abs())));
            let pause =
                pause.max(lease::usual_length(usage.settings.per)).min(per / 2).min(LONGEST);
            let free_at = now.saturating_add(free_in);
            self.next_exchange = free_at.clamp(now + pause, now + LONGEST);
            self.free_at = free_at.max(self.next_exchange);
            self.short_of = if granted == 0 { ask.need } else { 1 };
        }
        self.short_since =
            self.short_since.or(Some(at)).filter(|_| ask.wait.is_some() && granted == 0);
        if self.stock > 0 || self.is_outdated || self.planner.stands_by() {
            Some(now + lease.length)
        } else {
            self.watch_at(usage, visit)
        }
    }

    /// When to read the rate again though no call comes. A key is watched only while its tokens count here.
    fn watch_at(&self, usage: &Usage<'_>, visit: Visit) -> Option<Nanos> {
        let due = self.summary.as_ref().map_or(0, |(_, heard_at)| heard_at + visit.watch_every);
        let matters = !visit.is_keyed || usage.log.spent_until().is_some_and(|until| until > due);
        (matters && usage.settings.per > WATCHED_PER && !visit.is_last).then_some(due)
    }
}
