//! One outage, from the first trip to the closing that lasts, and the cooldowns that follow from it.

use crate::policy::circuit_breaker::settings::CircuitBreakerSettings;
use crate::settings::Timing;
use crate::util::clock::{Nanos, SECOND, nanos};

/// A trip this soon after closing shows that the outage was not over.
const RELAPSE: Nanos = 5 * SECOND;
/// Short, so that a false trip costs little.
const FIRST_COOLDOWN: Nanos = SECOND / 2;
/// The cooldown is this part of the outage's age: so late, at most, is a recovery noticed.
const PART_OF_AGE: u64 = 16;
/// A trip this soon after closing may have the same cause as the one before.
const RECURRENCE: Nanos = 120 * SECOND;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outage {
    pub(crate) began: Nanos,
    /// The part of its age that spells of good health have made up for.
    forgiven: Nanos,
    closed: Option<Nanos>,
    failed_probings: u16,
    /// Whether the breaker has closed lately, and has not stayed closed.
    pub(crate) has_recurred: bool,
    /// The calls that were refused in it, or at least enough of them to call for a ramp.
    pub(crate) refused: u32,
}

impl Outage {
    /// The breaker leaves the closed state.
    pub(crate) fn trip(&mut self, now: Nanos, settings: &CircuitBreakerSettings) {
        let spell = self.closed.take().map(|closed| now.saturating_sub(closed));
        match spell.filter(|&spell| spell <= RELAPSE && settings.cooldown == Timing::Auto) {
            // A dependency that flaps is soon back, and long cooldowns would miss its good spells.
            Some(spell) => self.forgiven = (self.forgiven + 4 * spell).min(now - self.began),
            None => *self = Self { began: now, ..Self::default() },
        }
        self.has_recurred = spell.is_some_and(|spell| spell <= RECURRENCE);
    }

    pub(crate) fn fail_probing(&mut self) {
        self.failed_probings = self.failed_probings.saturating_add(1);
    }

    pub(crate) fn close(&mut self, now: Nanos) {
        self.closed = Some(now);
    }

    /// How long the half-open state lasts at least, so that one caller whose calls always fail cannot
    /// keep the breaker open. It is about half of a cooldown, as of an outage that is `grace` younger.
    pub(crate) fn shortest_probing(
        &self,
        now: Nanos,
        grace: Nanos,
        settings: &CircuitBreakerSettings,
    ) -> Nanos {
        (self.age(now).saturating_sub(grace) / PART_OF_AGE).min(nanos(settings.max_cooldown)) / 2
    }

    fn age(&self, now: Nanos) -> Nanos {
        now.saturating_sub(self.began + self.forgiven)
    }

    /// How long to stay open. The dependency has already been left alone for `rested`, and may have
    /// `requested` a delay.
    pub(crate) fn cooldown(
        &self,
        now: Nanos,
        rested: Nanos,
        requested: Option<Nanos>,
        settings: &CircuitBreakerSettings,
    ) -> Nanos {
        let longest = nanos(settings.max_cooldown);
        if let Timing::Fixed(first) = settings.cooldown {
            return nanos(first)
                .saturating_mul(2u64.saturating_pow(self.failed_probings.into()))
                .min(longest);
        }
        if let Some(requested) = requested {
            // A pushback of a millisecond, taken at its word, would let every call through.
            return requested.max(FIRST_COOLDOWN).min(longest);
        }
        let full = (self.age(now) / PART_OF_AGE).min(longest);
        // Replicas that tripped together must not probe together.
        let jittered = full - fastrand::u64(0..=full / 5);
        jittered.saturating_sub(rested).max(FIRST_COOLDOWN.min(longest))
    }
}
