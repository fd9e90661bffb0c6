//! Decides how many tokens one replica asks for, for how long, and when it asks again.
//!
//! A leased token is lost to the others until it is spent or given back, and each exchange costs I/O. So a
//! lease is just long enough for a small batch of calls at the present pace.

use std::time::Duration;

use tokio::time::Instant;

use super::ledger::{Ledger, Others};
use crate::fleet::time::{ClockReading, Time};
use crate::policy::rate_limit::{Demand, Grant, LocalUsage};

/// The calls that a lease should serve.
const BATCH: f64 = 16.0;
const SHORTEST: Duration = Duration::from_millis(20);
const LONGEST: Duration = Duration::from_secs(1);
/// How long tokens are kept at hand for a call that cannot wait.
const STANDBY: Duration = Duration::from_secs(30);
/// All replicas together keep at most one such part of the rate for that.
const STANDBY_PART: u64 = 10;

#[derive(Debug, Default)]
pub(super) struct LeaseClient {
    /// Calls and tokens in a second.
    pace: (f64, f64),
    last_request: Option<Instant>,
    /// The other replicas that use this rate, as last seen.
    peers: u64,
    /// How long its exchanges take, at the worst of late.
    round_trip: Duration,
    /// The cost of the calls that cannot wait for an exchange, for as long as calls keep coming.
    standby: u64,
    last_call: Option<Instant>,
}

/// One request for tokens.
pub(super) struct LeaseRequest {
    usage: LocalUsage,
    clock: ClockReading,
    /// Beyond those at hand.
    tokens: u64,
    /// More are asked for when so few are left.
    low: u64,
    made: Instant,
    length: Duration,
    until: Instant,
}

#[allow(
    clippy::cast_precision_loss,
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "an estimate"
)]
impl LeaseClient {
    pub(super) fn request(
        &mut self,
        usage: LocalUsage,
        clock: ClockReading,
        now: Instant,
    ) -> LeaseRequest {
        let (rate, per) = (u64::from(usage.settings.rate), usage.settings.per);
        let [shortest, longest] = [per / 20, per / 2].map(|length| length.clamp(SHORTEST, LONGEST));
        let Demand { calls, tokens, missed } = usage.demand;
        if let Some(last) = self.last_request.replace(now) {
            // The longer the time that a count spans, the more it is believed.
            let seconds = (now - last).max(Duration::from_millis(1)).as_secs_f64();
            let weight = (seconds / longest.as_secs_f64()).min(1.0);
            let toward = |pace: f64, count: u64| pace + (count as f64 / seconds - pace) * weight;
            self.pace = (toward(self.pace.0, calls), toward(self.pace.1, tokens));
        }
        let length =
            Duration::from_secs_f64((BATCH / self.pace.0).min(longest.as_secs_f64())).max(shortest);
        // A request can find an exchange under way, which has two trips.
        let delay = self.round_trip * 2;
        let expected =
            |time: Duration| if calls == 0 { 0 } else { (self.pace.1 * time.as_secs_f64()) as u64 };
        let fraction = rate / (self.peers + 1);
        let ahead = expected(length + delay).min(fraction / 2);
        let low = (ahead / 8).max(expected(delay).min(ahead));

        // Where tokens are scarce, one is fetched for the call that missed it, and none is kept.
        let most = fraction / STANDBY_PART;
        self.last_call = if calls > 0 { Some(now) } else { self.last_call };
        let keeps_standby =
            self.standby <= most && self.last_call.is_some_and(|last| now - last < STANDBY);
        self.standby = missed.max(if keeps_standby { self.standby } else { 0 });
        let stands_by = (ahead + 1..=most).contains(&self.standby);
        let goal = (usage.wanted + ahead.max(self.standby)).min(rate);
        let tokens = usage.stock.map_or(0, |stock| goal.saturating_sub(stock));
        // Half as long again, so that chance rarely lets it lapse unspent.
        let until = now + delay + if stands_by { STANDBY } else { length * 3 / 2 };
        LeaseRequest { usage, clock, tokens, low, made: now, length, until }
    }

    /// The grant for a request, when the fleet's rate is `rate` and the server's clock read `time`.
    pub(super) fn settle(
        &mut self,
        request: &LeaseRequest,
        others: &Others,
        rate: u64,
        time: Time,
        now: Instant,
    ) -> Grant<Instant> {
        self.peers = others.replicas;
        self.round_trip = (now - request.made).max(self.round_trip * 7 / 8);
        let tokens = request.tokens.min(others.free(&request.ledger(0), rate, time));
        let mut grant = Grant {
            tokens,
            until: request.until,
            low: request.low,
            next_exchange: now,
            free_at: now,
        };
        let leaves_calls_waiting = request.usage.stock.unwrap_or(0) + tokens < request.usage.wanted;
        if tokens < request.tokens || leaves_calls_waiting {
            let cost = request.usage.demand.tokens / request.usage.demand.calls.max(1);
            let free_at =
                now + (others.free_at(&request.ledger(tokens), rate, cost.max(1), time) - time);
            // It looks again before long, as others may give tokens back.
            let pause = request.length.min(request.usage.settings.per / 4);
            grant.next_exchange = free_at.min(now + LONGEST).max(now + pause);
            grant.free_at = free_at.max(grant.next_exchange);
        }
        grant
    }
}

impl LeaseRequest {
    pub(super) fn tokens(&self) -> u64 {
        self.tokens
    }

    pub(super) fn usage(&self) -> &LocalUsage {
        &self.usage
    }

    /// The replica's ledger, if it gets so many more tokens.
    pub(super) fn ledger(&self, more: u64) -> Ledger {
        let LocalUsage { spent, stock, settings, .. } = &self.usage;
        let tokens = spent.iter().copied().chain([(self.until, stock.unwrap_or(0) + more)]);
        Ledger::of(tokens.map(|(at, tokens)| (self.clock.at(at), tokens)), settings.per)
    }

    /// When the last token of that ledger comes back, or a little later.
    pub(super) fn counts_until(&self) -> Time {
        let per = self.usage.settings.per;
        self.clock.at(self.until) + per + per / 16
    }

    /// Whether the ledger's times hold, now that the server's clock has been read again. If that has
    /// jumped ahead, its tokens would come back too soon.
    pub(super) fn is_dated_rightly(&self, time: Time, now: Instant) -> bool {
        time <= self.clock.at(now) + Duration::from_millis(5)
    }
}
