//! What the fleet sees of a shared breaker, and what it can make it do.

use std::mem::take;
use std::time::Duration;

use super::states::Machine;
use crate::policy::circuit_breaker::settings::CircuitBreakerSettings;
use crate::policy::circuit_breaker::state::{Reason, State};
use crate::util::clock::{Nanos, SECOND, nanos};

/// Calls that nobody has collected for this long cannot be dated any more.
const STALE: Nanos = 2 * SECOND;
/// Probing is under way for this long after its latest probe began.
const PROBING_PAUSE: Nanos = 2 * SECOND;

/// A breaker now, and its calls since the last look.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Observation {
    pub(crate) settings: CircuitBreakerSettings,
    pub(crate) phase: Phase,
    pub(crate) calls: u64,
    pub(crate) failures: u64,
    /// Whether successes come as usual, so that its failures are no sign of an outage.
    pub(crate) is_succeeding: bool,
    pub(crate) was_wanted: bool,
    /// Since the latest call in its window, which may be from before the first look.
    pub(crate) idle_for: Option<Duration>,
    /// Since a reset for the whole fleet was given.
    pub(crate) reset_ago: Option<Duration>,
    /// Whether it has tripped on its own calls, and not on the fleet's word alone.
    pub(crate) has_own_evidence: bool,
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
    /// Open if closed, for an outage of this age, and then hold.
    Open { reason: Reason, age: Duration, hold: Duration },
    /// Stay open for this long at least.
    Hold(Duration),
    /// Begin probing now.
    Probe,
    /// Stop counting for the fleet, until the next failure.
    Dismiss,
}

impl Machine {
    /// `None` if it is not shared.
    pub(crate) fn observe(&mut self, now: Nanos) -> Option<Observation> {
        if !self.settings.shared {
            self.following = None;
            return None;
        }
        self.advance(now);
        let phase = self.phase(now);
        let has_tripped = self.has_tripped();
        let latest_call = self.window.latest_call(now);
        let is_succeeding = self.needs_missing_successes() && !self.successes.is_late(now);
        let following = self.follow(now);
        let counts = (take(&mut following.calls), take(&mut following.failures));
        let is_fresh = now.saturating_sub(following.counted_from) <= STALE;
        let (calls, failures) = if is_fresh { counts } else { (0, 0) };
        (following.counted_from, following.has_asked) = (now, true);
        let was_wanted = take(&mut following.was_wanted);
        let has_own_evidence = has_tripped && following.has_own_evidence;
        let reset_at = following.reset_at;
        let ago = |at| Duration::from_nanos(now.saturating_sub(at));
        Some(Observation {
            settings: *self.settings,
            phase,
            calls,
            failures,
            is_succeeding,
            was_wanted,
            idle_for: latest_call.map(ago),
            reset_ago: reset_at.map(ago),
            has_own_evidence,
        })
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

    pub(crate) fn direct(&mut self, directive: Directive, now: Nanos) {
        match directive {
            Directive::Open { reason, age, hold } => {
                if self.state == State::Closed && self.may_trip {
                    self.open(reason, now);
                    self.outage.began = self.outage.began.min(now.saturating_sub(nanos(age)));
                    self.follow(now).has_own_evidence = false;
                }
                self.direct(Directive::Hold(hold), now);
            }
            Directive::Hold(hold) if self.state == State::Open => {
                self.follow(now).held_until = now + nanos(hold);
            }
            Directive::Hold(_) => {}
            Directive::Probe => {
                let following = self.follow(now);
                (following.held_until, following.has_own_evidence) = (0, false);
                self.open_until = self.open_until.min(now);
                self.advance(now);
            }
            Directive::Dismiss => self.following = None,
        }
    }
}
