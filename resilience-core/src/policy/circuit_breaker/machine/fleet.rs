//! What a fleet sees of the machine, and how it opens that or lets it probe.

use std::time::Duration;

use super::states::Machine;
use crate::policy::circuit_breaker::follower::{Follower, Untold};
use crate::policy::circuit_breaker::settings::CircuitBreakerSettings;
use crate::policy::circuit_breaker::state::{Reason, State};
use crate::util::clock::{Nanos, SECOND, nanos};

/// Probing is under way for this long after its latest probe began.
const PROBING_PAUSE: Nanos = 2 * SECOND;

/// What the fleet sees of a breaker.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Observation {
    pub(crate) now: Nanos,
    pub(crate) settings: CircuitBreakerSettings,
    pub(crate) phase: Phase,
    /// Whether successes come as usual, so that its failures are no sign of an outage.
    pub(crate) is_succeeding: bool,
    /// The latest in its window, which may be from before it had a follower.
    pub(crate) latest_call: Option<Nanos>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Closed {
        by_answers: bool,
    },
    Open {
        cooldown_left: Duration,
    },
    HalfOpen {
        is_probing: bool,
    },
    /// By a control or its `mode`.
    Held,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Directive {
    /// Open if closed, for an outage of this age.
    Open { reason: Reason, age: Duration },
    /// Begin probing now.
    Probe,
}

impl Machine {
    pub(crate) fn attach(&mut self, mut follower: Box<dyn Follower>, untold: Untold) {
        match untold {
            Untold::Failure => follower.record(1, 1),
            Untold::Opening => follower.note_opening(),
        }
        self.follower = Some(follower);
    }

    /// Lets the fleet work with the follower, and does what it says. `None` if the breaker is not shared.
    pub(crate) fn consult<R>(
        &mut self,
        now: Nanos,
        act: impl FnOnce(&mut Option<Box<dyn Follower>>, &Observation) -> (R, Option<Directive>),
    ) -> Option<R> {
        if !self.settings.shared {
            self.follower = None;
            return None;
        }
        self.advance(now);
        let seen = Observation {
            now,
            settings: *self.settings,
            phase: self.phase(now),
            is_succeeding: self.needs_missing_successes() && !self.successes.is_late(now),
            latest_call: self.window.latest_call(now),
        };
        let (result, directive) = act(&mut self.follower, &seen);
        match directive {
            Some(Directive::Open { reason, age })
                if self.state == State::Closed && self.may_trip =>
            {
                self.open(reason, now);
                self.outage.began = self.outage.began.min(now.saturating_sub(nanos(age)));
            }
            Some(Directive::Probe) => {
                self.open_until = self.open_until.min(now);
                self.advance(now);
            }
            _ => {}
        }
        Some(result)
    }

    fn phase(&self, now: Nanos) -> Phase {
        match (self.state, &self.probing) {
            (State::Closed, _) => Phase::Closed {
                by_answers: matches!(
                    self.history.reason,
                    Some(Reason::ProbesPassed | Reason::Answered)
                ),
            },
            (State::Open, _) => Phase::Open {
                cooldown_left: Duration::from_nanos(self.open_until.saturating_sub(now)),
            },
            (_, Some(probing)) => Phase::HalfOpen {
                is_probing: probing.running() > 0
                    || now.saturating_sub(probing.last_start) < PROBING_PAUSE,
            },
            _ => Phase::Held,
        }
    }
}
