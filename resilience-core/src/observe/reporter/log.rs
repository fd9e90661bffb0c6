//! Events as `tracing` lines, throttled so that an outage does not flood the log.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use tracing::Level;

use crate::observe::event::{EventKind, GiveUp, Withheld};
use crate::observe::throttle::LogThrottle;
use crate::outcome::error::UnavailableKind;
use crate::policy::circuit_breaker::state::{Reason, State, Trouble};
use crate::policy::kind::{FallbackForm, PolicyKind};
use crate::util::clock::Clock;

/// Gives the text of the failure behind an event. It is asked only if the line is written.
pub(super) type FailureText<'a> = &'a dyn Fn() -> Option<Arc<str>>;

/// The setting of a timeout that has fired.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub(super) name: &'static str,
    pub(super) length: Option<Duration>,
}

/// Writes the lines of one name.
pub(super) struct Logger {
    pub(super) policy: PolicyKind,
    pub(super) name: &'static str,
    clock: Clock,
    throttles: [LogThrottle; Topic::COUNT],
}

impl Logger {
    pub(super) fn new(policy: PolicyKind, name: &'static str) -> Self {
        Self { policy, name, clock: Clock::start(), throttles: Default::default() }
    }

    /// Whether such an event can make a line. `enabled!` is blind to a logger of the `log` crate, so
    /// it decides only on what is for debugging.
    #[inline]
    pub(super) fn tells_of(kind: &EventKind) -> bool {
        !is_everyday(kind) || tracing::enabled!(target: "resilience", Level::DEBUG)
    }

    pub(super) fn warn_of_overflow(&self) {
        let throttle = &self.throttles[Topic::KeysOverflowed as usize];
        let Some(suppressed) = throttle.take_token(self.clock.now(), 1) else { return };
        tracing::warn!(
            target: "resilience",
            policy = self.policy.as_str(),
            name = self.name,
            suppressed = Some(suppressed).filter(|&count| count > 0),
            "there is no room for a new key, so it has no lasting state of its own; raise `max_keys`"
        );
    }

    pub(super) fn log_limit(&self, key: Option<&str>, limit: u64, cause: &'static str) {
        let logging = Logging::enter();
        if !logging.is_nested {
            let (policy, name) = (self.policy.as_str(), self.name);
            tracing::debug!(target: "resilience", policy, name, key, cause, "the limit is now {limit}");
        }
    }

    pub(super) fn log(
        &self,
        key: Option<&str>,
        kind: &EventKind,
        error: FailureText<'_>,
        limit: Option<Limit>,
    ) {
        let trouble = match kind {
            EventKind::StateChanged { trouble, .. } => *trouble,
            _ => None,
        };
        let (who, why, duration) = by_hand(kind).unwrap_or_default();
        macro_rules! log {
            ($level:expr, $suppressed:expr) => {
                tracing::event!(
                    target: "resilience",
                    $level,
                    policy = self.policy.as_str(),
                    name = self.name,
                    key,
                    cause = (trouble.map(Trouble::as_str))
                        .or_else(|| kind.give_up(self.policy).map(GiveUp::as_str)),
                    who,
                    why,
                    limit = limit.map(|limit| limit.name),
                    duration = limit.map_or(duration, |limit| limit.length).map(tracing::field::debug),
                    error = error().as_deref(),
                    suppressed = Some::<u64>($suppressed).filter(|&count| count > 0),
                    "{kind}"
                )
            };
        }
        // A subscriber that ships its lines through an open breaker would hear of each refusal,
        // ship that too, and overflow the stack.
        let logging = Logging::enter();
        if logging.is_nested && !kind.is_change() {
            return;
        }
        if is_everyday(kind) {
            return log!(Level::DEBUG, 0);
        }
        let is_alarming = match kind {
            EventKind::StateChanged { to, .. } => trouble.is_some() || *to == State::ForcedOpen,
            EventKind::ControlChanged { .. }
            | EventKind::SettingChanged { .. }
            | EventKind::Hedging { .. }
            | EventKind::FailingOver { .. }
            | EventKind::Retrying { .. } => false,
            EventKind::Refused(_)
            | EventKind::GaveUp { .. }
            | EventKind::BudgetExhausted
            | EventKind::FallbackServed(_)
            | EventKind::FallbackFailed
            | EventKind::Withheld(_) => true,
            // A log that shows a drill's failures must show its start and its end.
            #[cfg(feature = "chaos")]
            EventKind::DrillStarted(_) | EventKind::DrillEnded(_) => true,
        };
        let token = Topic::of(kind).map_or(Some(0), |topic| {
            self.throttles[topic as usize].take_token(self.clock.now(), topic.burst())
        });
        match token {
            None => log!(Level::DEBUG, 0),
            Some(suppressed) if is_alarming => log!(Level::WARN, suppressed),
            Some(suppressed) => log!(Level::INFO, suppressed),
        }
    }
}

/// Who is behind a control or a drill, why, and how long it lasts.
fn by_hand(kind: &EventKind) -> Option<(Option<&str>, Option<&str>, Option<Duration>)> {
    match kind {
        EventKind::StateChanged { reset_by: Some(by), .. }
        | EventKind::ControlChanged { reset_by: Some(by), .. } => Some((by.who(), by.why(), None)),
        EventKind::StateChanged { control, .. } | EventKind::ControlChanged { control, .. } => {
            control.as_ref().map(|control| (control.who(), control.why(), control.duration()))
        }
        #[cfg(feature = "chaos")]
        EventKind::DrillStarted(drill) | EventKind::DrillEnded(drill) => {
            Some((drill.who(), drill.why(), Some(drill.duration())))
        }
        _ => None,
    }
}

/// What is only for debugging. An open breaker's state change has told of its refusals already, and a
/// failure that was never to be retried is no news of the retry.
#[inline]
fn is_everyday(kind: &EventKind) -> bool {
    matches!(
        kind,
        EventKind::Refused(UnavailableKind::CircuitOpen)
            | EventKind::Hedging { .. }
            | EventKind::GaveUp { attempt: 1, why: GiveUp::Excluded | GiveUp::Attempts }
    )
}

/// Events that traffic can repeat without end. Each topic is throttled alone, so that a frequent
/// one cannot hide a rare one.
#[derive(Clone, Copy)]
enum Topic {
    Opened,
    HalfOpened,
    Reopened,
    Closed,
    /// A dependency that stalls now and then repeats these two, and must not hide an opening.
    Suspected,
    Cleared,
    OpenedByHang,
    Refused,
    KeysOverflowed,
    Retrying,
    OutOfAttempts,
    OutOfTime,
    StoppedByBreaker,
    StoppedByLimit,
    StoppedByServer,
    StoppedByRules,
    BudgetExhausted,
    FallbackFailed,
    WithheldAfterTimeout,
    WithheldInDoubt,
    WithheldAfterCritical,
    ServedStale,
    /// A function has at most one form besides `stale`.
    ServedOther,
}

impl Topic {
    const COUNT: usize = Self::ServedOther as usize + 1;

    /// `None` for what an operator did, which is always logged.
    fn of(kind: &EventKind) -> Option<Self> {
        Some(match kind {
            EventKind::SettingChanged { .. }
            | EventKind::ControlChanged { .. }
            | EventKind::StateChanged {
                reason: Reason::ByHand | Reason::ControlEnded | Reason::Configured,
                ..
            } => {
                return None;
            }
            EventKind::StateChanged { reason: Reason::Silence { .. }, to: State::Open, .. } => {
                Self::OpenedByHang
            }
            EventKind::StateChanged { reason: Reason::Silence { .. }, .. } => Self::Suspected,
            EventKind::StateChanged { reason: Reason::Answered | Reason::Lapsed, .. } => {
                Self::Cleared
            }
            EventKind::StateChanged { from: State::HalfOpen, to: State::Open, .. } => {
                Self::Reopened
            }
            EventKind::StateChanged { to: State::Open, .. } => Self::Opened,
            EventKind::StateChanged { to: State::HalfOpen, .. } => Self::HalfOpened,
            EventKind::StateChanged { .. } => Self::Closed,
            #[cfg(feature = "chaos")]
            EventKind::DrillStarted(_) | EventKind::DrillEnded(_) => return None,
            EventKind::Refused(_) => Self::Refused,
            EventKind::Retrying { .. }
            | EventKind::FailingOver { .. }
            | EventKind::Hedging { .. } => Self::Retrying,
            EventKind::GaveUp { why, .. } => match why {
                GiveUp::Attempts => Self::OutOfAttempts,
                GiveUp::Budget => Self::BudgetExhausted,
                GiveUp::Deadline => Self::OutOfTime,
                GiveUp::OpenBreaker => Self::StoppedByBreaker,
                GiveUp::Refused => Self::StoppedByLimit,
                GiveUp::ServerDelay => Self::StoppedByServer,
                GiveUp::NotIdempotent | GiveUp::Excluded => Self::StoppedByRules,
            },
            EventKind::BudgetExhausted => Self::BudgetExhausted,
            EventKind::FallbackFailed => Self::FallbackFailed,
            EventKind::Withheld(Withheld::RetryAfterTimeout) => Self::WithheldAfterTimeout,
            EventKind::Withheld(Withheld::RetryInDoubt | Withheld::Failover) => {
                Self::WithheldInDoubt
            }
            EventKind::Withheld(_) => Self::WithheldAfterCritical,
            EventKind::FallbackServed(FallbackForm::Stale) => Self::ServedStale,
            EventKind::FallbackServed(_) => Self::ServedOther,
        })
    }

    /// How many lines it may save up. Keys that open together each deserve one.
    fn burst(self) -> u64 {
        match self {
            Self::Opened
            | Self::HalfOpened
            | Self::Reopened
            | Self::Closed
            | Self::Suspected
            | Self::Cleared
            | Self::OpenedByHang => 10,
            _ => 1,
        }
    }
}

thread_local! {
    static IS_LOGGING: Cell<bool> = const { Cell::new(false) };
}

/// Marks this thread as inside the `tracing` subscriber, until that returns or panics.
pub(super) struct Logging {
    pub(super) is_nested: bool,
}

impl Logging {
    pub(super) fn enter() -> Self {
        Self { is_nested: IS_LOGGING.replace(true) }
    }
}

impl Drop for Logging {
    fn drop(&mut self) {
        IS_LOGGING.set(self.is_nested);
    }
}
