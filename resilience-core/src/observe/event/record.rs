//! The public event types, and the text that each one displays.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::give_up::GiveUp;
use crate::outcome::error::UnavailableKind;
use crate::policy::circuit_breaker::control::Control;
use crate::policy::circuit_breaker::signature::Signature;
use crate::policy::circuit_breaker::state::{Reason, State, Trouble};
use crate::policy::kind::{FallbackForm, PolicyKind};
use crate::settings::SettingValue;

/// Something that happened to one instance.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// The instance's kind.
    pub policy: PolicyKind,
    /// The instance's name.
    pub name: &'static str,
    /// The key, when the event concerns one key of a keyed instance.
    pub key: Option<Arc<str>>,
    /// When it was reported, on the wall clock.
    pub time: SystemTime,
    /// What happened.
    pub kind: EventKind,
    /// The failure behind it: for an opening by errors or timeouts, a retry, a retry that gives up, a
    /// failover, and a fallback function that fails.
    ///
    /// It is the error's `Display` with its sources, or else the name of its variant, on one line and
    /// cut to 300 characters. Secrets that can be recognised are masked, and a URL keeps only its
    /// scheme, host and port. Other private data stays.
    /// A handle's `call` and a layer with `refuse_with` cannot see which traits the error has, and give
    /// the name of its type.
    pub error: Option<Arc<str>>,
}

impl Event {
    /// Why a retry gave up, if this event says that one did.
    pub fn give_up(&self) -> Option<GiveUp> {
        self.kind.give_up(self.policy)
    }
}

/// What an [`Event`] reports. It displays as a phrase.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// A circuit breaker changed state.
    #[non_exhaustive]
    StateChanged {
        /// The state it left.
        from: State,
        /// The state it entered.
        to: State,
        /// Why.
        reason: Reason,
        /// For an opening or a suspected hang, what is wrong with the dependency.
        trouble: Option<Trouble>,
        /// The control that was set or has ended, if that is why.
        control: Option<Arc<Control>>,
        /// For a reset through the admin router, who asked for it and why.
        reset_by: Option<Arc<Signature>>,
    },
    /// A control on a circuit breaker was set, reset or has ended, and left the state as it was.
    #[non_exhaustive]
    ControlChanged {
        /// The state that it stays in.
        state: State,
        /// [`Reason::ByHand`] or [`Reason::ControlEnded`].
        reason: Reason,
        /// The control that was set or has ended. `None` for a reset.
        control: Option<Arc<Control>>,
        /// For a reset through the admin router, who asked for it and why.
        reset_by: Option<Arc<Signature>>,
    },
    /// A drill began on a circuit breaker.
    #[cfg(feature = "chaos")]
    DrillStarted(Arc<crate::policy::circuit_breaker::drill::Drill>),
    /// A drill reached its end, or was stopped or replaced.
    #[cfg(feature = "chaos")]
    DrillEnded(Arc<crate::policy::circuit_breaker::drill::Drill>),
    /// A setting took a new effective value.
    #[non_exhaustive]
    SettingChanged {
        /// The setting's name.
        setting: &'static str,
        /// Its value before.
        from: SettingValue,
        /// Its value now.
        to: SettingValue,
    },
    /// A call was refused or timed out.
    Refused(UnavailableKind),
    /// An attempt failed, and another was scheduled.
    #[non_exhaustive]
    Retrying {
        /// The attempt that failed, counted from 1.
        attempt: u32,
        /// The wait before the next one.
        delay: Duration,
    },
    /// An attempt failed, and no other follows. For the budget there is [`Self::BudgetExhausted`] in its
    /// place, and for a retry that is not idempotent [`Self::Withheld`]; [`Event::give_up`] reads all
    /// three. A call whose first attempt is refused has only that refusal.
    #[non_exhaustive]
    GaveUp {
        /// The attempt that failed, counted from 1.
        attempt: u32,
        /// Why it is the last.
        why: GiveUp,
    },
    /// A target failed, and the call moves on to the next. A target that refuses has only that refusal.
    #[non_exhaustive]
    FailingOver {
        /// Which of the call's targets it was, counted from 1. A hedge's targets are not counted.
        target: u32,
    },
    /// An attempt was slow, and another started beside it.
    #[non_exhaustive]
    Hedging {
        /// The attempt that started, counted from 1.
        attempt: u32,
    },
    /// A retry or a hedge was due, and the budget had none left.
    BudgetExhausted,
    /// A fallback answered in place of the function.
    FallbackServed(FallbackForm),
    /// A fallback function was called, and returned an error of its own.
    FallbackFailed,
    /// A retry, a failover or a fallback was due, and could have done harm.
    Withheld(Withheld),
}

/// What was [withheld](crate#calls-inside-calls). It displays as a phrase that says what lifts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Withheld {
    /// A retry without `idempotent`, of an attempt in which a critical body had started.
    RetryAfterCriticalCall,
    /// A retry without `idempotent`, of an attempt in which a timeout had fired.
    RetryAfterTimeout,
    /// A retry without `idempotent`, of an attempt with a failure that its rules call
    /// [in doubt](crate::Handling::in_doubt).
    RetryInDoubt,
    /// A fallback's value, after an attempt in which a critical call had not succeeded.
    FallbackValue,
    /// The next target of a failover without `idempotent`, after a failure that may have taken effect.
    Failover,
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LIFT: &str = "mark the retry `idempotent` if running twice does no harm";
        match self {
            Self::RetryAfterCriticalCall => {
                write!(f, "no retry: a `critical` call started in this attempt; {LIFT}")
            }
            Self::RetryAfterTimeout => {
                write!(f, "no retry: a call that timed out may have taken effect; {LIFT}")
            }
            Self::RetryInDoubt => {
                write!(f, "no retry: a call whose answer was lost may have taken effect; {LIFT}")
            }
            Self::Failover => f.write_str(
                "no failover: the call that failed may have taken effect; \
                 mark the failover `idempotent` if running twice does no harm",
            ),
            Self::FallbackValue => f.write_str(
                "no fallback: its value would hide that a `critical` call did not succeed; \
                 move the fallback to a function that makes no such call",
            ),
        }
    }
}

impl EventKind {
    pub(crate) fn give_up(&self, policy: PolicyKind) -> Option<GiveUp> {
        match self {
            _ if policy != PolicyKind::Retry => None,
            Self::GaveUp { why, .. } => Some(*why),
            Self::BudgetExhausted => Some(GiveUp::Budget),
            Self::Withheld(_) => Some(GiveUp::NotIdempotent),
            _ => None,
        }
    }

    /// Whether it changes the instance, and is not just the fate of one call.
    pub(crate) fn is_change(&self) -> bool {
        match self {
            Self::StateChanged { .. }
            | Self::ControlChanged { .. }
            | Self::SettingChanged { .. } => true,
            #[cfg(feature = "chaos")]
            Self::DrillStarted(_) | Self::DrillEnded(_) => true,
            _ => false,
        }
    }
}

impl fmt::Display for EventKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StateChanged { from, to, reason, .. } => write!(f, "{from} -> {to}: {reason}"),
            Self::ControlChanged { state, reason, .. } => write!(f, "still {state}: {reason}"),
            #[cfg(feature = "chaos")]
            Self::DrillStarted(drill) => write!(f, "a drill began: {drill} on purpose"),
            #[cfg(feature = "chaos")]
            Self::DrillEnded(_) => f.write_str("the drill ended"),
            Self::SettingChanged { setting, from, to } => write!(f, "{setting}: {from} -> {to}"),
            Self::Refused(UnavailableKind::TimedOut) => f.write_str("a call timed out"),
            Self::Refused(_) => f.write_str("refused a call"),
            Self::Retrying { attempt, delay } => {
                write!(f, "attempt {attempt} failed; retrying in {delay:.0?}")
            }
            Self::GaveUp { attempt, why } => {
                write!(f, "attempt {attempt} failed; giving up: {why}")
            }
            Self::FailingOver { target } => write!(f, "target {target} failed; trying the next"),
            Self::Hedging { attempt } => write!(f, "the call is slow; starting attempt {attempt}"),
            Self::BudgetExhausted => f.write_str("no further attempt: the budget is exhausted"),
            Self::FallbackServed(form) => write!(f, "served the `{}` fallback", form.as_str()),
            Self::FallbackFailed => f.write_str("the fallback failed too"),
            Self::Withheld(withheld) => withheld.fmt(f),
        }
    }
}
