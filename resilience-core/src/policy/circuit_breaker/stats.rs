//! A breaker's lifetime counters, and the snapshot that users read. A keyed breaker's snapshot sums up
//! its keys.

use std::sync::Arc;
use std::time::Duration;

use super::controls::{Target, held_state};
use super::machine::Machine;
use crate::outcome::OutcomeKind;
use crate::policy::circuit_breaker::control::{Control, Holder};
use crate::policy::circuit_breaker::state::{Mode, Reason, State, Trouble};
use crate::util::clock::Nanos;
use crate::util::counters::{Counter, Counters};

#[derive(Default)]
pub(super) struct BreakerCounts {
    pub(super) successes: Counter,
    failures: Counter,
    ignored: Counter,
    dropped: Counter,
    pub(super) rejected: Counter,
    slow: Counter,
    opened_by_errors: Counter,
    opened_by_timeouts: Counter,
    opened_by_slow_calls: Counter,
    opened_by_silence: Counter,
}

impl Counters<BreakerCounts> {
    pub(super) fn count_ending(&self, outcome: OutcomeKind, is_slow: bool) {
        match outcome {
            OutcomeKind::Success => self.count(|counts| &counts.successes),
            OutcomeKind::Failure | OutcomeKind::TimedOut => self.count(|counts| &counts.failures),
            OutcomeKind::Dropped => self.count(|counts| &counts.dropped),
            OutcomeKind::Ignored => self.count(|counts| &counts.ignored),
            OutcomeKind::Refused => {}
        }
        if is_slow {
            self.count(|counts| &counts.slow);
        }
    }

    pub(super) fn count_opening(&self, trouble: Trouble) {
        self.count(|counts| match trouble {
            Trouble::Errors => &counts.opened_by_errors,
            Trouble::Timeouts => &counts.opened_by_timeouts,
            Trouble::SlowCalls => &counts.opened_by_slow_calls,
            Trouble::Silence => &counts.opened_by_silence,
        });
    }
}

/// A circuit breaker's state and counters.
///
/// For a keyed name, the window and the counters are sums over its keys. It is open while any
/// key is, or else half-open; the reasons, the error and `since` are those of the key in trouble longest, and the
/// cooldown is the first to end. A key that is held by hand does not count. Nor does a half-open one that
/// is unused: ten minutes after it opened or had a probe, and five after it refused a call.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CircuitBreakerStats {
    /// The state.
    pub state: State,
    /// Why it last opened, closed or was held. `None` if it never has. While it alternates between
    /// open and half-open, this is the first opening.
    pub reason: Option<Reason>,
    /// How long ago that was. With an automatic cooldown, a trip within 5 s of closing goes on
    /// counting from the start of the outage.
    pub since: Duration,
    /// Why the latest round of probes since then failed, if one has.
    pub failed_trial: Option<Reason>,
    /// While it is open or half-open, what its latest opening or a suspected hang found wrong.
    pub trouble: Option<Trouble>,
    /// While failures have it open or half-open, the [text](crate::Event::error) of the one that opened
    /// it, or of the latest probe that failed. It may hold secrets.
    pub error: Option<Arc<str>>,
    /// What holds it in its mode, if anything does. A control on one key is not the name's.
    pub holder: Option<Holder>,
    /// The state that a reset would give.
    pub state_after_reset: State,
    /// For [`set_control_if`](crate::CircuitBreaker::set_control_if). It changes when someone acts:
    /// with every control and reset, the start or stop of a drill, and a change of `mode`. It does not
    /// change when the breaker opens or closes by itself, or when a control or a drill runs out.
    pub version: u64,
    /// The time until it turns half-open, while it is open.
    pub cooldown_left: Option<Duration>,
    /// During the slow start after an outage, the calls that it lets run at once; for a keyed name,
    /// the lowest of its keys' limits. The state is then closed.
    pub ramp_limit: Option<u64>,
    /// The number of keys that are open, or were each forced open.
    pub open_keys: u64,
    /// The number of keys whose own control has disabled them, or keeps them from opening.
    pub unprotected_keys: u64,
    /// The calls in the window. An open breaker keeps the window that opened it.
    pub window_calls: u64,
    /// The failures in the window.
    pub window_failures: u64,
    /// The slow calls in the window.
    pub window_slow_calls: u64,
    /// Failures as a percentage of the window. `None` below `min_calls`.
    pub failure_rate: Option<f64>,
    /// Slow calls as a percentage of the window. `None` below `min_calls`.
    pub slow_call_rate: Option<f64>,
    /// The median time of the calls that ended in the last minute, however they did, read up
    /// to an eighth high. It is from a sample of those whose body had to wait, so it is `None` if there
    /// were none. If all that there is are calls that hang, it is how long they have.
    pub latency_median: Option<Duration>,
    /// The 99th percentile of the same. While no call is answered, it is at least the wait of one that
    /// is still running.
    pub latency_p99: Option<Duration>,
    /// All calls that succeeded.
    pub successes: u64,
    /// All calls that failed, timed out or panicked.
    pub failures: u64,
    /// All calls that ended in an ignored error.
    pub ignored: u64,
    /// All admitted calls that their callers dropped.
    pub dropped: u64,
    /// All calls that the breaker refused.
    pub rejected: u64,
    /// All successes, failures and dropped calls that were slow.
    pub slow_calls: u64,
    /// All openings for failures, timeouts included. Like the next three, it includes openings by failed probes.
    pub opened_by_errors: u64,
    /// Those of them that were for [timeouts](Trouble::Timeouts).
    pub opened_by_timeouts: u64,
    /// All openings for slow calls.
    pub opened_by_slow_calls: u64,
    /// All openings for a hang that the probes confirmed.
    pub opened_by_silence: u64,
    /// The drill that is running.
    #[cfg(feature = "chaos")]
    pub drill: Option<crate::policy::circuit_breaker::drill::Drill>,
    /// The time until it ends.
    #[cfg(feature = "chaos")]
    pub drill_left: Option<Duration>,
    /// All calls that a drill made fail or wait. The other counters include them.
    #[cfg(feature = "chaos")]
    pub drilled: u64,
    /// Whether only unused keys make it open.
    pub(super) is_unused: bool,
    /// The control that applies again when the one in force ends.
    #[allow(dead_code, reason = "only the status page tells of it")]
    pub(super) beneath: Vec<Arc<Control>>,
}

impl CircuitBreakerStats {
    /// The state of one machine, with no rates or counters yet.
    pub(super) fn of(machine: &Machine, now: Nanos) -> Self {
        let tally = machine.tally();
        Self {
            state: machine.state,
            reason: machine.history.reason,
            failed_trial: machine.history.failed_trial(),
            since: Duration::from_nanos(now.saturating_sub(machine.history.since)),
            cooldown_left: machine.open_until().map(|end| Duration::from_nanos(end - now)),
            ramp_limit: machine.ramp_limit(),
            trouble: machine.history.trip.as_ref().and_then(|trip| trip.trouble),
            error: machine.failure_text().cloned(),
            holder: machine.controls.holder(machine.settings.mode, now),
            state_after_reset: held_state(machine.settings.mode),
            version: 0,
            #[cfg(feature = "chaos")]
            drill: None,
            #[cfg(feature = "chaos")]
            drill_left: None,
            #[cfg(feature = "chaos")]
            drilled: 0,
            is_unused: false,
            beneath: machine.controls.beneath().map(|held| Arc::clone(&held.control)).collect(),
            unprotected_keys: 0,
            open_keys: 0,
            window_calls: tally.calls,
            window_failures: tally.failures,
            window_slow_calls: tally.slow,
            failure_rate: None,
            slow_call_rate: None,
            latency_median: None,
            latency_p99: None,
            successes: 0,
            failures: 0,
            ignored: 0,
            dropped: 0,
            rejected: 0,
            slow_calls: 0,
            opened_by_errors: 0,
            opened_by_timeouts: 0,
            opened_by_slow_calls: 0,
            opened_by_silence: 0,
        }
    }

    /// A key that nobody calls stays half-open, and must not hold its name there for ever.
    pub(super) fn add_key(&mut self, machine: &Machine, now: Nanos) {
        let key = &Self::of(machine, now);
        self.window_calls += key.window_calls;
        self.window_failures += key.window_failures;
        self.window_slow_calls += key.window_slow_calls;
        self.ramp_limit = self.ramp_limit.into_iter().chain(key.ramp_limit).min();
        let held = machine.controls.on(Target::Key).map(|held| held.control.mode());
        self.open_keys += u64::from(key.state == State::Open || held == Some(Mode::ForcedOpen));
        self.unprotected_keys +=
            u64::from(matches!(held, Some(Mode::Disabled | Mode::MetricsOnly)));

        let is_in_trouble = |stats: &Self| matches!(stats.state, State::Open | State::HalfOpen);
        let is_unused = machine.is_unused(now);
        if !is_in_trouble(key) || is_unused && key.state != State::Open {
            return;
        }
        if !is_in_trouble(self) || (!is_unused, key.since) > (!self.is_unused, self.since) {
            (self.is_unused, self.trouble) = (is_unused, key.trouble);
            self.error.clone_from(&key.error);
            (self.since, self.reason, self.failed_trial) =
                (key.since, key.reason, key.failed_trial);
        }
        if self.state != State::Open {
            self.state = key.state;
        }
        self.cooldown_left = self.cooldown_left.into_iter().chain(key.cooldown_left).min();
    }

    #[allow(clippy::cast_precision_loss, reason = "a rate is for people to read")]
    pub(super) fn complete(
        self,
        min_calls: u32,
        counters: &Counters<BreakerCounts>,
        shard_successes: u64,
    ) -> Self {
        let is_evaluated = self.window_calls >= min_calls.into();
        let rate =
            |count: u64| is_evaluated.then(|| 100.0 * count as f64 / self.window_calls as f64);
        let opened_by_timeouts = counters.total(|counts| &counts.opened_by_timeouts);
        Self {
            failure_rate: rate(self.window_failures),
            slow_call_rate: rate(self.window_slow_calls),
            successes: counters.total(|counts| &counts.successes) + shard_successes,
            failures: counters.total(|counts| &counts.failures),
            ignored: counters.total(|counts| &counts.ignored),
            dropped: counters.total(|counts| &counts.dropped),
            rejected: counters.total(|counts| &counts.rejected),
            slow_calls: counters.total(|counts| &counts.slow),
            opened_by_errors: counters.total(|counts| &counts.opened_by_errors)
                + opened_by_timeouts,
            opened_by_timeouts,
            opened_by_slow_calls: counters.total(|counts| &counts.opened_by_slow_calls),
            opened_by_silence: counters.total(|counts| &counts.opened_by_silence),
            ..self
        }
    }
}
