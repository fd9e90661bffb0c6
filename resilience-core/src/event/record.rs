//! What happened.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::error::UnavailableKind;
use crate::kind::{FallbackForm, PolicyKind};
use crate::settings::SettingValue;
use crate::state::{Reason, State};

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
    },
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
    /// A retry was due, and the budget had none left.
    BudgetExhausted,
    /// A fallback answered in place of the function.
    FallbackServed(FallbackForm),
}

impl fmt::Display for EventKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StateChanged { from, to, reason } => write!(f, "{from} -> {to}: {reason}"),
            Self::SettingChanged { setting, from, to } => write!(f, "{setting}: {from} -> {to}"),
            Self::Refused(UnavailableKind::TimedOut) => f.write_str("a call timed out"),
            Self::Refused(_) => f.write_str("refused a call"),
            Self::Retrying { attempt, delay } => {
                write!(f, "attempt {attempt} failed; retrying in {delay:.0?}")
            }
            Self::BudgetExhausted => f.write_str("no retry: the budget is exhausted"),
            Self::FallbackServed(form) => write!(f, "served the `{}` fallback", form.as_str()),
        }
    }
}
