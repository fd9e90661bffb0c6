//! Follows one outage, from its first opening to the closing that lasts, and sets its cooldowns.
//!
//! An outage that has lasted long is likely to last longer. So the automatic cooldown is a fixed part of
//! the outage's age. A written cooldown doubles each time that the probes fail.

use super::tuning;
use crate::policy::circuit_breaker::settings::CircuitBreakerSettings;
use crate::settings::Timing;
use crate::util::clock::{Nanos, nanos};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outage {
    pub(crate) began: Nanos,
    /// The part of its age that spells of good health have made up for.
    forgiven: Nanos,
    closed: Option<Nanos>,
    failed_probings: u16,
    /// Whether the breaker has closed lately, and has not stayed closed.
    pub(crate) has_recurred: bool,
    /// The calls that were refused in it, or at least enough of them to call for a slow start.
    pub(crate) refused: u32,
}

impl Outage {
    /// The breaker leaves the closed state.
    pub(crate) fn trip(&mut self, now: Nanos, settings: &CircuitBreakerSettings) {
        let spell = self.closed.take().map(|closed| now.saturating_sub(closed));
        match spell.filter(|&spell| spell <= tuning::RELAPSE && settings.cooldown == Timing::Auto) {
            // A dependency that flaps is soon back, and long cooldowns would miss its good spells.
            Some(spell) => {
                self.forgiven =
                    (self.forgiven + tuning::FORGIVEN_FACTOR * spell).min(now - self.began);
            }
            None => *self = Self { began: now, ..Self::default() },
        }
        self.has_recurred = spell.is_some_and(|spell| spell <= tuning::RECURRENCE);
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
        (self.age(now).saturating_sub(grace) / tuning::PART_OF_AGE)
            .min(nanos(settings.max_cooldown))
            / tuning::PROBING_PART_OF_COOLDOWN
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
            return requested.max(tuning::FIRST_COOLDOWN).min(longest);
        }
        let full = (self.age(now) / tuning::PART_OF_AGE).min(longest);
        // Replicas that tripped together must not probe together.
        let jittered = full - fastrand::u64(0..=full / tuning::JITTER_PART);
        jittered.saturating_sub(rested).max(tuning::FIRST_COOLDOWN.min(longest))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::util::clock::SECOND;

    const MS: Nanos = SECOND / 1000;
    const AUTO: &CircuitBreakerSettings = &CircuitBreakerSettings::AUTOMATIC;

    #[test]
    fn the_cooldown_is_a_sixteenth_of_the_age_with_jitter_and_within_bounds() {
        for (age, least, most) in [(5, 500, 500), (160, 8000, 10_000), (3600, 24_000, 30_000)] {
            let draw = || Outage::default().cooldown(age * SECOND, 0, None, AUTO);
            let cooldowns = [(); 20].map(|()| draw());
            assert!(cooldowns.iter().all(|it| (least * MS..=most * MS).contains(it)), "{age}");
            assert_eq!(cooldowns.iter().all(|&it| it == cooldowns[0]), least == most);
        }
    }

    #[test]
    fn a_low_max_cooldown_lowers_the_floor() {
        let settings = CircuitBreakerSettings { max_cooldown: Duration::from_millis(50), ..*AUTO };
        for (age, requested) in [(0, None), (10 * SECOND, None), (0, Some(MS))] {
            assert_eq!(Outage::default().cooldown(age, 0, requested, &settings), 50 * MS);
        }
    }

    #[test]
    fn time_spent_closed_makes_a_continued_outage_younger() {
        for (closed_for, age) in [(5 * SECOND, 85 * SECOND), (5 * SECOND + 1, 0)] {
            let (mut outage, now) = (Outage::default(), 100 * SECOND + closed_for);
            outage.close(100 * SECOND);
            outage.trip(now, AUTO);
            assert_eq!(outage.age(now), age);
        }
    }

    #[test]
    fn probing_grows_with_the_outage_up_to_half_of_the_longest_cooldown() {
        let length = |age| Outage::default().shortest_probing(age * SECOND, 0, AUTO);
        assert_eq!([0, 160, 3600].map(length), [0, 5 * SECOND, 15 * SECOND]);
    }
}
