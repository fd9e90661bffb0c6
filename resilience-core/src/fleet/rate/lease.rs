//! Decides how many tokens a replica wants at hand, and for how long.
//!
//! A leased token is lost to the others until it is spent or given back. So a lease is short, and has only
//! the tokens that the calls will need in that time at their present pace. At a slow pace that is none, and
//! each call fetches its own.

use std::time::Duration;

use crate::policy::rate_limit::share::Usage;
use crate::util::clock::{Nanos, SECOND, nanos};

/// A lease lasts one such part of `per`, within these bounds.
const PART_OF_PER: u64 = 32;
const SHORTEST: Nanos = SECOND / 500;
pub(super) const LONGEST: Nanos = SECOND;
/// It has at most one such part of the rate.
const PART_OF_RATE: u64 = 16;
/// For this long after the latest call, tokens are kept at hand for a call that cannot wait.
const STANDBY: Nanos = 30 * SECOND;

#[derive(Default)]
pub(super) struct Planner {
    /// The calls since the last plan, admitted or not, and their tokens.
    calls: u64,
    tokens: u64,
    /// The highest cost of those that were refused because they could not wait for an exchange.
    missed: u64,
    /// Tokens in a second.
    pace: f64,
    planned_at: Nanos,
    called_at: Nanos,
    /// The tokens to keep at hand for such calls.
    standby: u64,
    /// How long its exchanges take, at the worst of late.
    pub(super) round_trip: Nanos,
    /// Whether a replica lacked tokens just before the latest exchange.
    pub(super) is_scarce: bool,
}

pub(super) struct Lease {
    /// The tokens to have at hand, with those that calls hold or wait for.
    pub(super) tokens: u64,
    /// The cost of a usual call.
    pub(super) cost: u64,
    /// More are asked for when so few are left.
    pub(super) low: u64,
    /// It is renewed or given back after this long, and lapses a little later.
    pub(super) length: Nanos,
    pub(super) until: Nanos,
}

pub(super) fn usual_length(per: Duration) -> Nanos {
    (nanos(per) / PART_OF_PER).clamp(SHORTEST, LONGEST)
}

impl Planner {
    pub(super) fn note_call(&mut self, cost: u64, now: Nanos) {
        (self.calls, self.tokens, self.called_at) = (self.calls + 1, self.tokens + cost, now);
    }

    pub(super) fn note_miss(&mut self, cost: u64) {
        self.missed = self.missed.max(cost);
    }

    /// The cost of a usual call since the last plan, if any has come.
    pub(super) fn cost(&self) -> Option<u64> {
        self.tokens.checked_div(self.calls).map(|cost| cost.max(self.missed))
    }

    #[allow(
        clippy::cast_precision_loss,
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "an estimate"
    )]
    pub(super) fn plan(&mut self, usage: &Usage<'_>, now: Nanos) -> Lease {
        let (rate, usual) = (u64::from(usage.rate), usual_length(usage.settings.per));
        // The longer the time that a count spans, the more it is believed.
        let span = (now - std::mem::replace(&mut self.planned_at, now)).max(1) as f64;
        let weight = (span / (8 * usual).min(LONGEST) as f64).min(1.0);
        self.pace += (self.tokens as f64 * SECOND as f64 / span - self.pace) * weight;
        let (has_calls, cost) = (self.calls > 0, self.cost().unwrap_or(1));

        // A request can find an exchange under way, so it takes up to two round trips.
        let (delay, most) = (2 * self.round_trip, (rate / PART_OF_RATE).max(1));
        let expected = |time: Nanos| (self.pace * time as f64 / SECOND as f64) as u64;
        let ahead = Some(expected(usual + delay).min(most)).filter(|&it| has_calls && it >= cost);
        let ahead = ahead.unwrap_or(0);
        let low = (ahead / 8).max(expected(delay).min(ahead));

        // An idle replica keeps no tokens that another one lacks.
        let is_wanted = has_calls || !self.is_scarce && now - self.called_at < STANDBY;
        self.standby =
            self.missed.max(if is_wanted && self.standby <= most { self.standby } else { 0 });
        (self.calls, self.tokens, self.missed) = (0, 0, 0);

        // Tokens that only lie at hand, or wait at a later gate, need not be renewed as often.
        let is_resting = self.standby > ahead || !has_calls && usage.queued == 0;
        let length = if is_resting { LONGEST } else { usual };
        let tokens = (usage.claimed + usage.queued + ahead.max(self.standby)).min(rate);
        Lease { tokens, cost, low, length, until: now + delay + length * 3 / 2 }
    }

    pub(super) fn stands_by(&self) -> bool {
        self.standby > 0
    }
}
