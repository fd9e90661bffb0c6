//! A circuit breaker's states, and why it moves between them.

use std::fmt;

/// What a circuit breaker does with calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    /// Calls pass, and their outcomes are evaluated.
    Closed,
    /// Calls are refused until the cooldown ends.
    Open,
    /// A few probes pass, and their outcomes decide.
    HalfOpen,
    /// Calls are refused until someone says otherwise.
    ForcedOpen,
    /// Calls pass, and nothing is recorded.
    Disabled,
    /// Calls pass and are recorded, but the breaker never opens.
    MetricsOnly,
}

impl State {
    /// The name used in logs, metrics and JSON, such as `half_open`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Closed => "closed",
            Self::Open => "open",
            Self::HalfOpen => "half_open",
            Self::ForcedOpen => "forced_open",
            Self::Disabled => "disabled",
            Self::MetricsOnly => "metrics_only",
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Whether a circuit breaker follows its calls or is held in one state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// It opens and closes by itself.
    Auto,
    /// It is held in [`State::ForcedOpen`].
    ForcedOpen,
    /// It is held in [`State::Disabled`].
    Disabled,
    /// It is held in [`State::MetricsOnly`].
    MetricsOnly,
}

impl Mode {
    /// The name used in settings, such as `metrics_only`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::ForcedOpen => State::ForcedOpen.as_str(),
            Self::Disabled => State::Disabled.as_str(),
            Self::MetricsOnly => State::MetricsOnly.as_str(),
        }
    }
}

/// Why a circuit breaker changed state. It displays as a phrase: "6 of 10 calls failed".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// Failures reached `failure_rate`, in the window or among the probes.
    #[non_exhaustive]
    FailureRate {
        /// The calls that failed.
        failures: u64,
        /// The calls that were evaluated.
        calls: u64,
    },
    /// Slow calls reached `slow_call_rate`, in the window or among the probes.
    #[non_exhaustive]
    SlowCallRate {
        /// The calls that were slow.
        slow: u64,
        /// The calls that were evaluated.
        calls: u64,
    },
    /// This many calls failed in a row.
    ConsecutiveFailures(u32),
    /// No call got an answer, and several had waited far longer than usual.
    #[non_exhaustive]
    Silence {
        /// The calls that were seen to hang. In heavy traffic, only a few of them are.
        calls: u64,
    },
    /// The replicas of a fleet have found it failing.
    #[non_exhaustive]
    Fleet {
        /// Those whose recent calls reached `failure_rate`, or whose own breaker had opened.
        voters: u32,
        /// Those that had traffic.
        replicas: u32,
    },
    /// A call got an answer, which ended a hang.
    Answered,
    /// No call came to confirm the trouble: for a minute after a suspected hang, or for an
    /// hour after an automatic cooldown.
    Lapsed,
    /// The cooldown ended.
    CooldownOver,
    /// The probes stayed under both rates.
    ProbesPassed,
    /// Someone set a control, or reset it.
    ByHand,
    /// A control reached the end of its duration.
    ControlEnded,
    /// The `mode` setting changed.
    Configured,
}

/// What a circuit breaker holds against its dependency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Trouble {
    /// Calls fail.
    Errors,
    /// Calls fail, and most of them (of the last 32 at most) by running into their function's timeout.
    Timeouts,
    /// Calls take longer than `slow_call`.
    SlowCalls,
    /// Calls hang.
    Silence,
}

impl Trouble {
    /// The `cause` in logs and metrics, such as `slow_calls`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Errors => "errors",
            Self::Timeouts => "timeouts",
            Self::SlowCalls => "slow_calls",
            Self::Silence => "silence",
        }
    }
}

impl Reason {
    /// The failures that it speaks of.
    pub(crate) fn failures(self) -> u64 {
        match self {
            Self::FailureRate { failures, .. } => failures,
            Self::ConsecutiveFailures(failures) => failures.into(),
            _ => 0,
        }
    }

    /// It takes the breaker to tell timeouts from other errors.
    pub(crate) fn trouble(self) -> Option<Trouble> {
        match self {
            Self::FailureRate { .. } | Self::ConsecutiveFailures(_) | Self::Fleet { .. } => {
                Some(Trouble::Errors)
            }
            Self::SlowCallRate { .. } => Some(Trouble::SlowCalls),
            Self::Silence { .. } => Some(Trouble::Silence),
            Self::Answered
            | Self::Lapsed
            | Self::CooldownOver
            | Self::ProbesPassed
            | Self::ByHand
            | Self::ControlEnded
            | Self::Configured => None,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FailureRate { failures, calls } => {
                write!(f, "{failures} of {calls} calls failed")
            }
            Self::SlowCallRate { slow, calls } => write!(f, "{slow} of {calls} calls were slow"),
            Self::ConsecutiveFailures(count) => write!(f, "{count} calls failed in a row"),
            Self::Silence { calls } => {
                write!(f, "silence: {calls} calls hung, and none was answered")
            }
            Self::Fleet { voters, replicas } => {
                write!(f, "it is failing for {voters} of the {replicas} replicas with traffic")
            }
            Self::Answered => f.write_str("a call was answered"),
            Self::Lapsed => f.write_str("no call came to confirm the trouble"),
            Self::CooldownOver => f.write_str("the cooldown ended"),
            Self::ProbesPassed => f.write_str("the probes passed"),
            Self::ByHand => f.write_str("set by hand"),
            Self::ControlEnded => f.write_str("the control ended"),
            Self::Configured => f.write_str("set by the `mode` setting"),
        }
    }
}
